import { heartbeatSchema, type EventOf, type Heartbeat, type Payload } from '../../model/events.ts';
import { isMachine, resourceId, type Resource } from '../../model/resource.ts';
import { groupBy } from '../../util/collections.ts';
import { compareText, count, listOf } from '../../util/text.ts';
import { MINUTE, SECOND } from '../../util/time.ts';
import type { Change, Edit } from '../edit.ts';
import { quietAfter } from './gateways.ts';
import type { LiveAgent } from './liveAgents.ts';
import { hostnameOf, isRepeat, keyOfBeat } from './readHeartbeats.ts';
import type { Site } from '../site.ts';
import type { Uptime } from '../siteState.ts';
import { ensureSource, reportStatus } from '../polls/sourceStatus.ts';
import type { Observation } from '../../model/observation.ts';

export const HEARTBEATS = { name: 'heartbeats', system: 'heartbeat', witness: 'agent' } as const;

const LISTENING = { phase: 'running', status: 'listening' } as const;
const FULL = {
  ...LISTENING,
  error: 'no new machine is being taken',
  hint: 'Forget machines that are gone, or raise `heartbeats.maxAgents`.',
};

/** As many keys of the greatest length as one event can hold. */
const MOST_WANTED = 3000;

type Batch = EventOf<'heartbeats'>;

/** The count includes the record of the source itself, so this is `agents >= maxAgents`. */
const isFull = (site: Site): boolean => site.countOfSource(HEARTBEATS.name) > site.policy.maxAgents;

const hasSilentAgents = (site: Site): boolean =>
  site.countOfSource(HEARTBEATS.name) - 1 > site.liveAgents.size;

/** Joins the uptimes of a service's replicas: it is up for as long as any of them reports. */
export function extendUptime(uptime: Uptime | undefined, reported: Uptime): Uptime {
  if (!uptime || reported.since > uptime.until + SECOND) return reported;
  return { since: uptime.since, until: Math.max(uptime.until, reported.until) };
}

/** What a fold lacks, and asks the gateways to log. */
export type HeartbeatsWanted = Omit<Payload<EventOf<'heartbeats-wanted'>>, 'type'>;

/** Applies a batch. The version to archive has only the beats that changed a record, and the agents that fell silent. */
export function applyHeartbeats(
  edit: Edit,
  event: Batch,
  up: Uptime,
): { event: Batch; heartbeatsWanted?: HeartbeatsWanted } {
  const { site } = edit;
  const { roll, ...batch } = event;
  const before = site.services.gateway;
  const joined = extendUptime(before, up);
  const isAfterBreak = before && joined.since !== before.since;
  const { silentAfter } = site.policy;
  const lastAtWork = isAfterBreak ? before.until - quietAfter(silentAfter) : undefined;
  const renewedAt = site.rolls.of(batch.writer)?.at ?? 0;
  const isInStep = site.rolls.apply(event, site.now);
  // A gateway whose roll we cannot follow counts as stopped, so that it is blamed in place of its agents.
  if (isInStep) site.gateways.noteBatch(batch, { now: site.now, silentAfter, lastAtWork });
  // This gateway dropped beats from agents that it cannot name, so every agent gets a full `silentAfter` from now.
  const gateway = batch.missed ? { ...joined, since: joined.until } : joined;
  site.services.gateway = gateway;
  const wanted = (): HeartbeatsWanted | undefined =>
    isInStep ? callRoll(site, batch.writer, renewedAt) : { agents: [], rolls: true };
  if (batch.beats.length === 0 && !site.sources.has(HEARTBEATS.name))
    return { event: { ...batch, silent: [] }, heartbeatsWanted: wanted() };

  const source = ensureSource(site, HEARTBEATS, MINUTE);
  source.firstReadAt ??= site.now;
  source.readAt = source.heardAt = site.now;
  if (!site.sourceRecord(source.name)) reportStatus(edit, source, LISTENING);
  const arrivals = roll?.joined ?? [];
  const told = [...lastBeatsOfSilent(site, arrivals), ...batch.beats];
  const beats = told.filter((beat) => applyBeat(edit, beat));
  const keys = told.map(keyOfBeat);
  for (const key of keys) site.liveAgents.hear(key, site.now);
  for (const key of [...arrivals, ...keys]) {
    const live = site.liveAgents.get(key);
    if (live) site.gateways.noteServed(live, batch.writer);
  }

  const { silent, cutOff } = batch.silent
    ? { silent: batch.silent, cutOff: batch.cutOff }
    : overdue(site, gateway);
  reportStatus(edit, source, cutOff ? partlyHeard(cutOff) : isFull(site) ? FULL : LISTENING);
  for (const { id, since: wall } of silent) {
    const since = Math.min(site.clock.wall.toSite(wall), site.now);
    const agent = site.get(id);
    if (!agent) continue;
    if (site.records(agent.subject).some(isReleasedOrGone)) edit.remove(id);
    else edit.put({ ...agent, phase: 'lost', status: 'silent', since });
  }
  return { event: { ...batch, beats, silent, cutOff }, heartbeatsWanted: wanted() };
}

/** A silent agent that comes back with nothing new to say is logged only as joining a roll. */
function lastBeatsOfSilent(site: Site, keys: string[]): Heartbeat[] {
  if (!hasSilentAgents(site)) return [];
  return keys
    .filter((key) => !site.liveAgents.get(key))
    .flatMap((key) => heartbeatSchema.safeParse(site.get(agentId(key))).data ?? []);
}

/**
 * Goes through a gateway's roll, if that is due. It finds the agents that have moved to this gateway, and those that beat
 * and have no record, as after `stallwatch forget`. The gateway takes their beats for repeats until it is asked for them.
 */
function callRoll(site: Site, writer: string, renewedAt: number): HeartbeatsWanted | undefined {
  const every = quietAfter(site.policy.silentAfter) / 2;
  if (Math.floor(site.now / every) === Math.floor(renewedAt / every)) return undefined;
  const agents = [];
  for (const key of site.rolls.of(writer)?.keys ?? []) {
    const live = site.liveAgents.get(key);
    if (live) site.gateways.noteServed(live, writer);
    else if (agents.length < MOST_WANTED) agents.push(key);
  }
  return agents.length > 0 && !isFull(site) ? { agents } : undefined;
}

/**
 * Drops long-silent machines that no source lists, if `forgetAfter` is set. Without it they stay, since
 * nothing tells a machine that was deleted from one that is dead.
 */
export function forgetSilentAgents(edit: Edit, lastEventAt: number): void {
  const { site } = edit;
  const { forgetAfter } = site.policy;
  if (forgetAfter === undefined) return;
  const sweepEvery = Math.min(10 * MINUTE, forgetAfter / 10);
  if (Math.floor(site.now / sweepEvery) === Math.floor(lastEventAt / sweepEvery)) return;
  if (!hasSilentAgents(site)) return;
  for (const { id, phase, since, subject } of site.ofSource(HEARTBEATS.name)) {
    if (phase !== 'lost' || site.now - since < forgetAfter) continue;
    if (site.records(subject).every(({ witness }) => witness === 'agent'))
      edit.remove(id, { retired: true });
  }
}

/** Stops expecting heartbeats from machines that were released or removed. */
export function releaseAgents(edit: Edit, changes: Change[]): void {
  const ended = new Set<string>();
  for (const { before, after, retired } of changes) {
    if (!before || !isMachine(before) || before.witness === 'agent' || retired) continue;
    if (after ? isReleasedOrGone(after) && !isReleasedOrGone(before) : true)
      ended.add(before.subject);
  }
  const moved = changes.filter(({ before }) => before && ended.has(before.subject));
  const agents = [
    ...[...ended].flatMap((subject) => edit.site.records(subject)),
    ...moved.flatMap(({ after }) => after ?? []),
  ].filter(({ witness }) => witness === 'agent');

  for (const { id, subject } of agents) {
    const others = edit.site.records(subject).filter(({ witness }) => witness !== 'agent');
    if (others.length === 0 || others.some(isReleasedOrGone)) edit.remove(id);
  }
}

const isReleasedOrGone = (record: Resource): boolean =>
  isMachine(record) &&
  record.witness === 'provider' &&
  (record.released === true || record.phase === 'gone');

const agentId = (key: string): string => resourceId(HEARTBEATS.name, 'machine', key);

/** Applies one heartbeat. Says whether it changed a record. */
function applyBeat(edit: Edit, beat: Heartbeat): boolean {
  const { site } = edit;
  const hostname = hostnameOf(beat);
  const key = keyOfBeat(beat);
  const live = site.liveAgents.get(key);
  if (live && isRepeat(live.agent, hostname, beat)) return false;
  const id = agentId(key);
  const known = site.get(id);
  if (!known && isFull(site)) return false;
  // The same agent may have reported before it knew its instance id.
  if (!known && id !== agentId(hostname)) edit.remove(agentId(hostname));
  edit.observe(HEARTBEATS, observationOf(id, { ...beat, hostname }));
  return true;
}

function observationOf(
  id: string,
  { hostname, instanceId, bootId, checks }: Heartbeat,
): Observation {
  const message = Object.entries(checks ?? {}).map(([name, status]) => `${name}: ${status}`);
  return {
    id,
    role: 'machine',
    kind: 'machine',
    layer: 'agent',
    name: hostname,
    phase: 'running',
    status: 'alive',
    message: message.sort().join(', ') || undefined,
    instanceId: instanceId || undefined,
    hostname,
    bootId,
    checks,
  };
}

/** The agents that have not been heard for too long: those that are silent, and those that are cut off. */
function overdue(
  site: Site,
  gateway: Uptime,
): Required<Pick<Batch, 'silent'>> & Pick<Batch, 'cutOff'> {
  const { now, policy } = site;
  const limit = now - policy.silentAfter;
  site.rolls.expire(limit);
  const unheard = site.liveAgents.unheardAfter(limit, now, site.rolls);
  const byFate = groupBy(unheard, (one) =>
    site.gateways.blameFor(one, now - quietAfter(policy.silentAfter)),
  );
  const names = (byFate.get(true) ?? []).map(({ agent }) => agent.name).sort();
  const listenedSince = (one: LiveAgent): number =>
    Math.max(gateway.since, site.gateways.backAt(one));
  const silent = (byFate.get(false) ?? [])
    .filter((one) => listenedSince(one) <= limit)
    .map((one) => ({
      id: one.agent.id,
      since: site.wallTime(Math.max(one.heardAt, listenedSince(one))),
    }))
    .sort((a, b) => compareText(a.id, b.id));
  const cutOff = names.length > 0 ? { count: names.length, names: names.slice(0, 5) } : undefined;
  return { silent, cutOff };
}

const GATEWAY_HINT = 'Check that every gateway is running, and can reach the log.';

const partlyHeard = (cutOff: NonNullable<Batch['cutOff']>) =>
  ({
    phase: 'failed',
    status: 'partly heard',
    error: `a gateway has stopped reporting, and no other hears ${count(cutOff.count, 'machine')} that it served, such as ${listOf(cutOff.names)}`,
    hint: `${GATEWAY_HINT} If those machines are gone too, run \`stallwatch forget NAME\` for each.`,
  }) as const;

/** Reports, at a tick, that no gateway is logging. It leaves out the alerter's downtime, and replays, which have none. */
export function reportQuietGateways(edit: Edit, awakeSince: number): void {
  const { site } = edit;
  const source = site.sources.get(HEARTBEATS.name);
  if (!source || !site.policy.sources || site.liveAgents.size === 0) return;
  const since = Math.max(source.heardAt, awakeSince);
  if (site.now - since <= MINUTE) return;
  const error = 'no gateway has reported';
  reportStatus(edit, source, {
    phase: 'lost',
    status: 'not reporting',
    since,
    error,
    hint: GATEWAY_HINT,
  });
}
