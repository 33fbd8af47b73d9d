import type { Event, EventOf } from '../model/events.ts';
import type { Policy } from '../model/policy.ts';
import { isForgettable } from '../model/resource.ts';
import type { Silence } from '../model/silence.ts';
import { DAY } from '../util/time.ts';
import { Edit, type Change } from './edit.ts';
import {
  applyHeartbeats,
  extendUptime,
  forgetSilentAgents,
  releaseAgents,
  reportQuietGateways,
  type HeartbeatsWanted,
} from './heartbeats/heartbeats.ts';
import { applyFailedPoll, applyPoll, applyProgress } from './polls/polls.ts';
import { applySilences } from './silences.ts';
import type { Site } from './site.ts';
import {
  ensureSource,
  reportCoverage,
  reportStatus,
  reportQuietSources,
} from './polls/sourceStatus.ts';
import { noteStageTimes } from './polls/stageTimes.ts';
import type { ClockStep } from './time/wallClock.ts';

/** What one event did to a site. */
export interface Step {
  /** The event as history keeps it. */
  event: Event;
  /** False for a poll that was ignored, and for a part of one. */
  applied: boolean;
  /** The poll was ignored because the one before it is missing. A full poll is needed. */
  outOfStep?: boolean;
  heartbeatsWanted?: HeartbeatsWanted;
  changes: Change[];
  /** The silences that it set or moved. */
  silences: Silence[];
  clockStep?: ClockStep;
}

export const isDuplicate = (site: Site, { writer, seq }: Event): boolean =>
  seq <= (site.writers.get(writer)?.seq ?? 0);

/** The projection: folds one event into the site. Gives nothing for an event it has seen before. */
export function project(site: Site, event: Event): Step | undefined {
  if (isDuplicate(site, event)) return undefined;
  site.dropMemos();
  const before = site.now;
  const timed = site.clock.advance(event);
  const { time, clockStep } = timed;
  const writer = site.writers.get(event.writer);
  const staged = writer?.parts ?? [];
  const parts = event.type === 'poll-part' ? [...staged, event] : [];
  const since = writer ? writer.since : site.now;
  site.writers.set(event.writer, { seq: event.seq, since, at: site.now, parts });

  const edit = new Edit(site);
  const outcome = apply(edit, event, { staged, time });
  const silences = applySilences(site, event, timed);
  forgetSilentAgents(edit, before);
  releaseAgents(edit, edit.settle());
  const changes = edit.settle();
  noteStageTimes(site, changes);
  for (const change of changes)
    if (!repeatsLowerLayer(site, change)) site.memory.note(change, site.now);
  if (event.type === 'poll') site.memory.expire(site.now);
  return { event, applied: true, clockStep, silences, ...outcome, changes };
}

/** A cloud's server fails because the bare-metal node under it does, and that is one failure. */
const repeatsLowerLayer = (site: Site, { after }: Change): boolean =>
  after?.witness === 'provider' &&
  after.subject !== after.id &&
  site.get(after.subject)?.witness === 'provider';

function apply(
  edit: Edit,
  event: Event,
  { staged, time }: { staged: EventOf<'poll-part'>[]; time: number },
): Partial<Step> {
  const { site } = edit;
  // `upSince` is by the producer's clock, so only its distance from the stamp means anything.
  const upFor = 'upSince' in event ? Math.max(0, event.at - event.upSince) : 0;
  const up = { since: time - upFor, until: time };
  switch (event.type) {
    case 'poll-part':
      return { applied: false };
    case 'poll':
      return applyPoll(edit, event, staged);
    case 'poll-progress':
      return { applied: applyProgress(edit, event) };
    case 'poll-failed':
      return { applied: applyFailedPoll(edit, event) };
    case 'heartbeats':
      return applyHeartbeats(edit, event, up);
    case 'tick':
      site.services.alerter = extendUptime(site.services.alerter, up);
      reportQuietSources(edit, site.services.alerter.since);
      reportQuietGateways(edit, site.services.alerter.since);
      // A collector may poll a source that the configuration does not name yet, so it is dropped only once polls stop.
      retireSources(edit, (name) => site.sourceRecord(name)?.phase === 'lost');
      for (const [id, { at }] of site.writers) if (site.now - at > DAY) site.writers.delete(id);
      return {};
    case 'configured':
      configure(edit, event.policy);
      return {};
    case 'forgotten':
      forget(edit, event.ids);
      return {};
    default:
      return {};
  }
}

function configure(edit: Edit, policy: Policy): void {
  const { site } = edit;
  const before = site.services.configuredAt === undefined ? [] : site.policy.sources;
  site.policy = policy;
  site.services.configuredAt = site.now;
  retireSources(edit, (name) => before?.some((source) => source.name === name) ?? true);
  for (const source of policy.sources?.filter(({ name }) => !site.sources.has(name)) ?? []) {
    const state = ensureSource(site, source, source.interval);
    reportStatus(edit, state, { phase: 'unknown', status: 'not polled yet' });
  }
}

/** Drops each source that the configuration does not name, if `isDone` agrees. */
function retireSources(edit: Edit, isDone: (name: string) => boolean): void {
  const { site } = edit;
  for (const { name, witness } of site.sources.values()) {
    const configured = site.policy.sources?.some((source) => source.name === name) ?? true;
    if (configured || witness === 'agent' || !isDone(name)) continue;
    for (const { id } of site.ofSource(name)) edit.remove(id, { retired: true });
    site.sources.delete(name);
  }
}

/** Drops records that no source lists, and those below them. */
function forget(edit: Edit, ids: string[]): void {
  const { site } = edit;
  const doomed = new Set(ids);
  for (const id of doomed) {
    for (const { id: child, parent } of site.dependents(id)) if (parent === id) doomed.add(child);
    const record = site.get(id);
    if (record && isForgettable(record)) edit.remove(id, { retired: true });
  }
  for (const source of site.sources.values()) {
    if (!source.hidden.some((id) => doomed.has(id))) continue;
    source.hidden = source.hidden.filter((id) => !doomed.has(id));
    if (!source.failing) reportCoverage(edit, source);
  }
}
