import { isWorse, type AlertChange, type Site } from '@stallwatch/core';
import { ruleNamed } from '../catalogue.ts';
import { changeOf, endAlert, holdAlert, openAlert, refreshAlert } from './alerts.ts';
import { suspendClock } from './clock.ts';
import type { Evaluation } from './describe.ts';
import { noteRollback, unrecoveredIn, wasGivenUp } from './endings.ts';
import { escalationOf, worsenedAt } from './escalation.ts';
import type { Membership } from './incidents.ts';
import { deadlineOf, type Settings } from './settings.ts';
import { transition, type Input, type State } from './state.ts';
import { wellSinceOf, type OpenAlert, type Trouble } from './trouble.ts';
import { coveringDespiteUpgrade } from './upgrade.ts';
import { lastReads } from './witnesses.ts';
import { isRetry } from '../rule.ts';

/** A finding, with the settings that apply to it and the incident that its alert would be in. */
export type Assessment = Evaluation & Settings & { membership(since: number): Membership };

export interface Surroundings {
  /** Unset if the rule finds nothing. */
  found?: Assessment;
  /** The troubles that cover it: it merely follows from them, as a unit's does from its machine's. */
  covering: Trouble[];
  /** All the troubles of its subject. */
  ofSubject?: () => Trouble[];
  /** The ids of the records that this event has stopped us watching. */
  retired: ReadonlySet<string>;
}

interface Outcome {
  /** Unset if it is over. */
  trouble?: Trouble;
  changes: AlertChange[];
}

/** Runs one trouble through the state machine, and works out what that does to its alert. Changes nothing. */
export function advance(site: Site, known: Trouble, given: Surroundings): Outcome {
  const { found, ofSubject = () => [] } = given;
  const { severity, worseSince } = found
    ? escalationOf(site, known, found)
    : { ...known.clock, worseSince: undefined };
  const hasEscalated = worseSince !== undefined;
  const judged = {
    ...known,
    clock: { ...known.clock, severity, preexisting: known.clock.preexisting && !hasEscalated },
  };
  const covering = coveringDespiteUpgrade(judged, given.covering, ofSubject);
  const coveringAlert = covering.find(({ open }) => open)?.open?.alert;
  const surroundings = { ...given, covering };
  const trouble = {
    ...judged,
    clock: suspendClock(judged.clock, isSuspended(known, surroundings), site.now),
  };
  const input = inputFor(site, trouble, surroundings);
  // The preexisting alert paged nobody, so an ordinary alert supersedes it at once.
  if (hasEscalated && known.open) input.due = true;
  const { state, ends: reason, opens } = transition(trouble.state, input);
  const ends = reason === 'recovered' && !found && wasGivenUp(site, trouble) ? 'retired' : reason;

  const before = trouble.open && noteRollback(site, trouble.open);
  let { clock } = trouble;
  let open = ends ? undefined : before;
  if (found && opens) {
    if (worsenedAt(clock, found.finding) !== undefined || before?.wasRetried)
      clock = { ...clock, preexisting: false };
    const since = nextAlertSince(trouble, found) ?? worseSince ?? clock.since;
    open = openAlert(site, found, {
      ...found.membership(since),
      // Start a new incident. An ack on the preexisting alert's would also hide this alert, which is no more severe.
      ...(before &&
        !isWorse(found.severity, before.alert.severity) && {
          incident: undefined,
          cause: undefined,
        }),
      severity: found.severity,
      since,
      began: since === clock.since && !before ? clock.began : undefined,
      preexisting: clock.preexisting,
    });
  } else if (open && state?.name === 'firing') open = keptOpen(site, trouble, open, found);

  const wellSince = reason === 'recovered' ? (wellSinceOf(known) ?? site.now) : undefined;
  const changes = [
    ...(before && ends
      ? [endAlert(site, before, ends, { successor: coveringAlert ?? open?.alert, wellSince })]
      : []),
    ...(open && open.alert !== before?.alert ? [changeOf(open)] : []),
  ];
  if (!state) return { changes };
  const next = {
    ...trouble,
    state,
    clock,
    open: open && opens ? noteRollback(site, open) : open,
    follows: covering.length > 0 || undefined,
  };
  return { trouble: { ...next, deadlines: deadlinesOf(next, input, found) }, changes };
}

/** An alert that stays open: in its rule's words, or else saying that the thing is being tried again. */
function keptOpen(
  site: Site,
  trouble: Trouble,
  open: OpenAlert,
  found: Assessment | undefined,
): OpenAlert {
  const isWorseNow =
    found && !open.alert.preexisting && isWorse(found.severity, open.alert.severity);
  if (isWorseNow) return refreshAlert(site, open, found);
  if (found && isRetry(found.finding)) return open;
  const isMoving =
    found?.finding.progress?.isStall && !site.isPast(deadlineOf(found, trouble.clock.since));
  if (found && !isMoving) return refreshAlert(site, open, found);
  const record = unrecoveredIn(site, trouble);
  const held = record ? holdAlert(site, open, record) : open;
  return isMoving ? { ...held, wasRetried: true } : held;
}

/** Whether its clock is held: from when an alert covers it, or it awaits something provisioning, until it is uncovered. */
function isSuspended({ clock }: Trouble, { covering, found }: Surroundings): boolean {
  const awaitsNewcomer =
    found?.finding.follows?.some(({ phase }) => phase === 'provisioning') ?? false;
  return (
    covering.some((cover) => cover.open ?? cover.clock.suspended) ||
    (covering.length > 0 && (clock.suspended || awaitsNewcomer))
  );
}

function inputFor(site: Site, trouble: Trouble, surroundings: Surroundings): Input {
  const { found, covering } = surroundings;
  const coverKind = covering.some(({ open }) => open) ? 'alert' : 'trouble';
  return {
    now: site.now,
    condition: conditionOf(site, trouble, surroundings),
    cover: covering.length > 0 ? coverKind : 'none',
    due: found !== undefined && isDue(site, trouble, found),
    readAt: lastReads(site, trouble)?.newest,
    resolveAfter: resolveAfterFor(site, trouble),
  };
}

/** A rule's longer `resolveAfter` is only for open alerts. On pending trouble it would join failures that are far apart. */
function resolveAfterFor(site: Site, trouble: Trouble): number {
  const own = trouble.open && ruleNamed(site.policy, trouble.rule)?.resolveAfter;
  const { resolveAfter } = site.policy;
  return own && !wasGivenUp(site, trouble) ? Math.max(own, resolveAfter) : resolveAfter;
}

function conditionOf(
  site: Site,
  trouble: Trouble,
  { found, covering, retired }: Surroundings,
): Input['condition'] {
  const { anchor, witnesses, rule } = trouble;
  if (found) {
    if (!found.enabled) return 'retired';
    return found.ignored ? 'ignored' : 'holds';
  }
  // Without its source, no poll could ever confirm that it has recovered.
  const isUnwatched = witnesses.some(
    ({ id, source }) => retired.has(id) || !site.sources.has(source),
  );
  const current = ruleNamed(site.policy, rule);
  const isRuleGone = !current || current.definition !== trouble.definition;
  if (isUnwatched || retired.has(anchor) || isRuleGone) return 'retired';
  if (unrecoveredIn(site, trouble)) return 'unrecovered';
  // If a witness has gone, the machine was given up, and its new trouble is not the old one.
  return covering.length > 0 && witnesses.every(({ id }) => site.get(id)) ? 'unrecovered' : 'gone';
}

/**
 * From when the deadline of the trouble's next alert counts, if it can have one. Nobody is paged for
 * a preexisting alert, so what has gone wrong since needs an alert of its own.
 */
function nextAlertSince({ open, clock }: Trouble, { finding }: Evaluation): number | undefined {
  if (!open) return clock.since;
  const worseSince = open.wasRetried ? clock.since : worsenedAt(clock, finding);
  return open.alert.preexisting && worseSince !== undefined
    ? Math.max(clock.since, worseSince)
    : undefined;
}

/** Whether each witness has been polled since the trouble began, and one of them since its deadline. */
export function isDue(site: Site, trouble: Trouble, found: Evaluation & Settings): boolean {
  const since = nextAlertSince(trouble, found);
  const reads = lastReads(site, trouble);
  if (found.finding.tentative === 'unconfirmed') return false;
  if (since === undefined || !reads || site.services.configuredAt === undefined) return false;
  // What a new rule makes of an earlier release's records waits for a poll, which may say more.
  if (trouble.clock.revealed && reads.oldest <= (trouble.clock.reviewedAt ?? 0)) return false;
  const confirmedAt = Math.min(reads.newest, found.finding.confirmedAt ?? Infinity);
  return reads.oldest >= since && confirmedAt >= deadlineOf(found, since);
}

function deadlinesOf(
  trouble: Trouble,
  { cover, resolveAfter }: Input,
  found: Surroundings['found'],
): number[] {
  const { state, open } = trouble;
  const deadlines = isEnding(state) ? [state.since + resolveAfter] : [];
  if (!found || state.name === 'ignored') return deadlines;
  const since = nextAlertSince(trouble, found);
  if (since !== undefined && (open || cover === 'none')) deadlines.push(deadlineOf(found, since));
  return deadlines;
}

const isEnding = (state: State): state is Extract<State, { name: 'clearing' | 'lapsed' }> =>
  state.name === 'clearing' || state.name === 'lapsed';
