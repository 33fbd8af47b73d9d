import { groupsDown, isShort, totalOf } from '../health/groups.ts';
import type { Phase } from '../model/phase.ts';
import type { Domain, Machine, Resource, Workload } from '../model/resource.ts';
import { HOUR, MINUTE } from '../util/time.ts';
import type { Site } from './site.ts';

/** A cloud may take this long after a host's return to notice that its guests are off. */
const POWER_SYNCED_WITHIN = 15 * MINUTE;
/** After a longer gap in our polls, a run may have been launched and discarded unseen. */
const RUNS_LISTED_FOR = HOUR;

/**
 * Adds to `seen`, a record that has just been made of an observation, what one poll cannot tell, such as for how
 * long replicas have been missing. `seenAt` is the poll before.
 */
export function carryOver(
  site: Site,
  before: Resource | undefined,
  seen: Resource,
  seenAt: number,
): void {
  carryOverFlaw(before, seen);
  const same = <R extends Resource>({ role }: R): R | undefined =>
    before?.role === role ? (before as R) : undefined;
  switch (seen.role) {
    case 'domain':
      carryOverDomain(same(seen), seen, site.now);
      break;
    case 'machine':
      carryOverMachine(site, same(seen), seen);
      noteArrival(before, seen, seenAt);
      if (seen.cordoned) seen.cordonedSince = before?.cordonedSince ?? site.now;
      break;
    case 'replica':
      noteArrival(before, seen, seenAt);
      break;
    case 'workload': {
      const known = same(seen);
      const watched = site.now - seenAt <= RUNS_LISTED_FOR || known?.flaw ? known : undefined;
      carryOverLaunches(watched, seen);
      carryOverGroups(known, seen, site.now);
      break;
    }
    default:
  }
}

/** Drops a flaw that counts only in what has been seen to work, unless this has. A reboot in between changes nothing. */
function carryOverFlaw(before: Resource | undefined, seen: Resource): void {
  const hasWorked =
    before !== undefined &&
    Boolean(before.hasWorked ?? before.flaw ?? (before.phase === 'running' && !before.excused));
  if (seen.flaw?.unlessAlways && !hasWorked) {
    seen.flaw = undefined;
    seen.excused = true;
  }
  const isResting =
    seen.phase !== 'running' && (seen.role === 'machine' || seen.role === 'component');
  if (hasWorked && isResting) seen.hasWorked = true;
}

const ON_ITS_WAY: Phase[] = ['spare', 'allocated', 'provisioning', 'waiting'];

/** What is new since the poll before has come up in between. At the first poll, `seenAt` is 0. */
function noteArrival(before: Resource | undefined, seen: Resource, seenAt: number): void {
  if (seen.phase !== 'running') return;
  const hasArrived = !before || ON_ITS_WAY.includes(before.phase);
  const kept = before?.phase === 'running' ? before.setOutAt : undefined;
  const setOutAt = hasArrived ? (before?.amissSince ?? seenAt) : kept;
  if (setOutAt) seen.setOutAt = setOutAt;
}

function carryOverDomain(before: Domain | undefined, seen: Domain, now: number): void {
  const isBack = before?.phase === 'lost' && seen.phase !== 'lost';
  seen.firstSeen = before?.firstSeen ?? now;
  seen.backSince = isBack ? now : before?.backSince;
}

function carryOverGroups(before: Workload | undefined, seen: Workload, now: number): void {
  if (!seen.groups) return;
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
  seen.groups = groups;
  seen.cameUp = works || (before?.cameUp ?? seen.cameUp);
  seen.shortSince = short ? (before?.shortSince ?? began) : undefined;
  seen.downSince = short && isDown && !seen.onEveryNode ? (before?.downSince ?? began) : undefined;
}

/** A vendor soon discards a run that is over, so only we remember the last. Where none was seen, none was missed. */
function carryOverLaunches(before: Workload | undefined, seen: Workload): void {
  if (!seen.launches) return;
  const { dueAt } = seen.launches;
  const known = [seen.launches.lastAt, before?.launches?.lastAt].flatMap((at) => at ?? []);
  const lastAt = known.length > 0 ? Math.max(...known) : (dueAt ?? 0);
  seen.launches = { dueAt, lastAt };
  if (dueAt !== undefined && dueAt > lastAt)
    seen.flaw = { text: 'a run was due on its schedule, and was not launched' };
}

function carryOverMachine(site: Site, before: Machine | undefined, seen: Machine): void {
  // A warning such as "Failed to query node's BMC" must count neither as a cause nor as progress.
  if (seen.masked && before?.status === seen.status) {
    seen.message = before.message ?? seen.message;
    seen.stage = before.stage;
  } else if (!seen.wanted && before && wentOffWithHost(site, before, seen)) {
    seen.wanted = 'up';
  } else if (seen.phase === 'failed' && (hasBeenUp(before, seen) || seen.agent === 'connected')) {
    seen.cameUp = true;
    if (seen.agent === 'disconnected') seen.phase = 'lost';
  }
}

/** An orchestrator can describe a machine that broke just as it does one that never came up. */
const hasBeenUp = (before: Machine | undefined, seen: Machine): boolean =>
  before?.witness === 'orchestrator' &&
  before.instanceId === seen.instanceId &&
  (before.cameUp === true || before.phase === 'running' || before.phase === 'lost');

/**
 * Whether nobody stopped it: it went from running to off, with no operation between, while its host was lost or
 * had just come back. That holds until it runs again, so also through an attempt to start it.
 */
function wentOffWithHost(site: Site, before: Machine, seen: Machine): boolean {
  if (before.phase !== 'running')
    return before.wanted === 'up' && (seen.phase === 'stopped' || seen.phase === 'operating');
  const host = seen.phase === 'stopped' ? site.get(seen.host, 'domain') : undefined;
  return host?.phase === 'lost' || site.now - (host?.backSince ?? -Infinity) <= POWER_SYNCED_WITHIN;
}
