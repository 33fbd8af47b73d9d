import { groupsDown, isShort, totalOf } from '../health/groups.ts';
import type { Observation } from '../model/observation.ts';
import type { Phase } from '../model/phase.ts';
import type { Domain, Machine, Resource, Workload } from '../model/resource.ts';
import { HOUR, MINUTE } from '../util/time.ts';
import type { Site } from './site.ts';

type Remembered = Observation &
  Pick<
    Resource,
    | 'cameUp'
    | 'shortSince'
    | 'downSince'
    | 'firstSeen'
    | 'backSince'
    | 'cordonedSince'
    | 'excused'
    | 'hasWorked'
    | 'setOutAt'
  >;

/** A cloud may take this long after a host's return to notice that its guests are off. */
const POWER_SYNCED_WITHIN = 15 * MINUTE;
/** After a longer gap in our polls, a run may have been launched and discarded unseen. */
const RUNS_LISTED_FOR = HOUR;

/**
 * Adds to an observation what one poll cannot tell, such as for how long replicas have been missing. `seenAt` is
 * the poll before.
 */
export function carryOver(
  site: Site,
  before: Resource | undefined,
  reported: Observation,
  seenAt: number,
): Remembered {
  const seen = carryOverFlaw(before, reported);
  const same = <R extends Resource>(role: R['role']): R | undefined =>
    before?.role === role ? (before as R) : undefined;
  switch (seen.role) {
    case 'domain':
      return carryOverDomain(same<Domain>('domain'), seen, site.now);
    case 'machine': {
      const machine = noteArrival(
        before,
        carryOverMachine(site, same<Machine>('machine'), seen),
        seenAt,
      );
      return seen.cordoned
        ? { ...machine, cordonedSince: before?.cordonedSince ?? site.now }
        : machine;
    }
    case 'replica':
      return noteArrival(before, seen, seenAt);
    case 'workload': {
      const known = same<Workload>('workload');
      const watched = site.now - seenAt <= RUNS_LISTED_FOR || known?.flaw ? known : undefined;
      return carryOverGroups(known, carryOverLaunches(watched, seen), site.now);
    }
    default:
      return seen;
  }
}

/** Drops a flaw that counts only in what has been seen to work, unless this has. A reboot in between changes nothing. */
function carryOverFlaw(before: Resource | undefined, seen: Observation): Remembered {
  const hasWorked =
    before !== undefined &&
    Boolean(before.hasWorked ?? before.flaw ?? (before.phase === 'running' && !before.excused));
  if (seen.flaw?.unlessAlways && !hasWorked) return { ...seen, flaw: undefined, excused: true };
  const isResting =
    seen.phase !== 'running' && (seen.role === 'machine' || seen.role === 'component');
  return hasWorked && isResting ? { ...seen, hasWorked } : seen;
}

const ON_ITS_WAY: Phase[] = ['spare', 'allocated', 'provisioning', 'waiting'];

/** What is new since the poll before has come up in between. At the first poll, `seenAt` is 0. */
function noteArrival(before: Resource | undefined, seen: Remembered, seenAt: number): Remembered {
  if (seen.phase !== 'running') return seen;
  const hasArrived = !before || ON_ITS_WAY.includes(before.phase);
  const kept = before?.phase === 'running' ? before.setOutAt : undefined;
  const setOutAt = hasArrived ? (before?.amissSince ?? seenAt) : kept;
  return setOutAt ? { ...seen, setOutAt } : seen;
}

function carryOverDomain(
  before: Domain | undefined,
  seen: Observation<'domain'>,
  now: number,
): Remembered {
  const isBack = before?.phase === 'lost' && seen.phase !== 'lost';
  return {
    ...seen,
    firstSeen: before?.firstSeen ?? now,
    backSince: isBack ? now : before?.backSince,
  };
}

function carryOverGroups(
  before: Workload | undefined,
  seen: Observation<'workload'>,
  now: number,
): Remembered {
  if (!seen.groups) return seen;
  const cameUpBefore = (name: string): boolean | undefined =>
    before?.groups?.find((one) => one.name === name)?.cameUp;
  const groups = seen.groups.map((one) =>
    one.working > 0 || (one.wanted !== 0 && (seen.cameUp ?? cameUpBefore(one.name)))
      ? { ...one, cameUp: true }
      : one,
  );
  const [short, works] = [isShort(groups), totalOf(groups).working > 0];
  // A group that has just been added, or scaled up from nothing, is on its way, and is no outage.
  const isDown = !works || groupsDown(groups).some(({ cameUp }) => cameUp);
  // A replica that could not be understood may be one that works, so such a poll begins no shortage.
  const began = seen.partial ? undefined : now;
  return {
    ...seen,
    groups,
    cameUp: works || (before?.cameUp ?? seen.cameUp),
    shortSince: short ? (before?.shortSince ?? began) : undefined,
    downSince: short && isDown && !seen.onEveryNode ? (before?.downSince ?? began) : undefined,
  };
}

/** A vendor soon discards a run that is over, so only we remember the last. Where none was seen, none was missed. */
function carryOverLaunches(
  before: Workload | undefined,
  seen: Observation<'workload'>,
): Observation<'workload'> {
  if (!seen.launches) return seen;
  const { dueAt } = seen.launches;
  const known = [seen.launches.lastAt, before?.launches?.lastAt].flatMap((at) => at ?? []);
  const lastAt = known.length > 0 ? Math.max(...known) : (dueAt ?? 0);
  const missed = { text: 'a run was due on its schedule, and was not launched' };
  return {
    ...seen,
    launches: { dueAt, lastAt },
    flaw: dueAt !== undefined && dueAt > lastAt ? missed : seen.flaw,
  };
}

function carryOverMachine(
  site: Site,
  before: Machine | undefined,
  seen: Observation<'machine'>,
): Remembered {
  // A warning such as "Failed to query node's BMC" must count neither as a cause nor as progress.
  if (seen.masked && before?.status === seen.status)
    return { ...seen, message: before.message ?? seen.message, stage: before.stage };
  if (!seen.wanted && before && wentOffWithHost(site, before, seen))
    return { ...seen, wanted: 'up' };
  if (seen.phase !== 'failed') return seen;
  // An orchestrator can describe a machine that broke just as it does one that never came up.
  const hasBeenUp =
    before?.witness === 'orchestrator' &&
    before.instanceId === seen.instanceId &&
    (before.cameUp === true || before.phase === 'running' || before.phase === 'lost');
  return hasBeenUp || seen.agent === 'connected'
    ? { ...seen, cameUp: true, phase: seen.agent === 'disconnected' ? 'lost' : 'failed' }
    : seen;
}

/**
 * Whether nobody stopped it: it went from running to off, with no operation between, while its host was lost or
 * had just come back. That holds until it runs again, so also through an attempt to start it.
 */
function wentOffWithHost(site: Site, before: Machine, seen: Observation<'machine'>): boolean {
  if (before.phase !== 'running')
    return before.wanted === 'up' && (seen.phase === 'stopped' || seen.phase === 'operating');
  const host = seen.phase === 'stopped' ? site.get(seen.host, 'domain') : undefined;
  return host?.phase === 'lost' || site.now - (host?.backSince ?? -Infinity) <= POWER_SYNCED_WITHIN;
}
