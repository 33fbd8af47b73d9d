import { isMachine, isWholeMachine, type Resource } from '../../model/resource.ts';
import { MINUTE } from '../../util/time.ts';
import type { Edit } from '../edit.ts';
import { key } from '../links/linkKeys.ts';
import { machinesOf } from '../links/topology.ts';
import type { Site } from '../site.ts';
import type { SourceState } from '../siteState.ts';
import { asTakenOver, hasLostAccess, isRecent } from './takeovers.ts';

interface Absences {
  /** Ids of records that the source no longer lists. */
  absent: string[];
  /** Set if the account has just lost its right to see everything: the time of the last poll that still had it. */
  demotedAfter: number | undefined;
}

/**
 * Decides what to do with each record that a source no longer lists: remove it, keep it as it was, or
 * keep it as `gone`. Those that are kept are decided again at every poll.
 */
export function settleAbsences(
  edit: Edit,
  source: SourceState,
  { absent, demotedAfter }: Absences,
): void {
  const { site } = edit;
  const records = absent.sort().flatMap((id) => site.get(id) ?? []);
  const excluded = new Set(records.length > 0 ? source.excluded : []);
  const outOfSight = new Set(source.coverage?.hidden);
  const isLimited = source.coverage?.seesAll === false;
  const taken = new Set(
    records.filter((one) => (isLimited || outOfSight.has(one.id)) && wasTaken(site, one)),
  );
  const hidden = probablyHidden(records, source, demotedAfter);
  for (const { id } of taken) if (outOfSight.has(id)) hidden.delete(id);
  const unseen = records.filter((one) => outOfSight.has(one.id) && !taken.has(one));
  if (hasLostAccess(site, source, unseen)) for (const { id } of unseen) hidden.add(id);
  const takenOver = new Set(unseen.filter(({ id }) => !hidden.has(id)));
  const unknown = new Set(source.unknown);
  const vendor = site.vendors.get(source.system);
  const unlisted = new Set(absent);
  // Decided before anything is removed, since the answer for one record may depend on the others.
  const fates = new Map(records.map((one) => [one, vendor?.whenUnlisted?.(one, site, unlisted)]));
  const watched = records.filter(({ scope, id }) => !excluded.has(scope ?? id));
  const gone = watched.filter(
    (one) => one.phase !== 'gone' && !hidden.has(one.id) && !takenOver.has(one),
  );
  const emptied = doubtedAsEmptied(site, source, gone);
  const doubted = isImplausible(site, source, gone) ? gone : emptied;
  source.doubted = doubted.length || undefined;
  const obscured = new Set(
    [...doubted, ...watched.filter((one) => isBelow(site, one, unknown))].map(({ id }) => id),
  );
  const holdsUnread = (domain: Resource): boolean =>
    domain.role === 'domain' &&
    machinesOf(site, domain).some(({ id }) => !unlisted.has(id) || hidden.has(id));
  source.absent = [];
  source.hidden = watched.filter(({ id }) => hidden.has(id)).map(({ id }) => id);
  source.unknown = [...source.unknown, ...obscured];

  for (const record of records) {
    const asItWas =
      obscured.has(record.id) ||
      hidden.has(record.id) ||
      fates.get(record) === 'keep' ||
      holdsUnread(record);
    if (excluded.has(record.scope ?? record.id)) {
      edit.remove(record.id, { retired: true });
    } else if (takenOver.has(record)) {
      if (isRecent(site, record) || isStillReferredTo(site, record)) {
        edit.put(asTakenOver(site, record));
        source.absent.push(record.id);
      } else edit.remove(record.id, { retired: true });
    } else if (asItWas || (isStillReferredTo(site, record) && !taken.has(record))) {
      edit.put({ ...(asItWas ? record : tombstone(site, record)), unlisted: true });
      source.absent.push(record.id);
    } else {
      // A zone or hypervisor goes with its last machine, which says nothing of whether it works.
      edit.remove(record.id, {
        retired: fates.get(record) === 'retire' || record.role === 'domain',
      });
    }
  }
}

/**
 * Whether the listing has suddenly lost most of the machines that other records show to be running, as from a
 * server with an empty database. If they really are gone, their agents soon fall silent and the listing is
 * believed.
 */
function isImplausible(site: Site, source: SourceState, gone: Resource[]): boolean {
  const ids = new Set(gone.map(({ id }) => id));
  const isAtWork = (record: Resource): boolean => {
    if (!isWholeMachine(record) || record.phase === 'removing' || record.phase === 'gone')
      return false;
    const others =
      record.witness === 'provider'
        ? site.records(record.subject).filter(({ witness }) => witness !== 'provider')
        : site.dependents(record.id, 'replica').filter(({ id }) => !ids.has(id));
    return others.some(({ phase }) => phase === 'running');
  };
  const missing = gone.filter(isAtWork).length;
  if (missing < 2) return false;
  const machines = site.ofSource(source.name).filter(isWholeMachine);
  const isEmpty = machines.every(({ id, phase }) => ids.has(id) || phase === 'gone');
  return isEmpty || (missing >= 3 && 2 * missing > machines.filter(isAtWork).length);
}

/** How long an emptied scope is doubted. It is under `source-unreachable`'s deadline, so a teardown pages nobody. */
const LONGEST_DOUBT = MINUTE;
/** A provider that drops this many machines at once and lists nothing is never believed. */
const LARGE_FLEET = 10;

/**
 * The records of each scope, or of a source without scopes, that has lost all its machines and workloads
 * with no sign that they were being removed. A server that is starting or failing over can answer so, and
 * with no other witness only later polls can tell that from a quick teardown.
 */
function doubtedAsEmptied(site: Site, source: SourceState, gone: Resource[]): Resource[] {
  const ids = new Set(gone.map(({ id }) => id));
  const scopeOf = ({ scope }: Resource): string => scope ?? '';
  // A machine that another witness reports on is left to `isImplausible`, unless its scope has gone too.
  const hasOtherWitness = (one: Resource): boolean =>
    site.records(one.subject).some(({ source }) => source !== one.source);
  const lost = gone.filter(
    (one) => wasInUse(site, one) && (ids.has(scopeOf(one)) || !hasOtherWitness(one)),
  );
  const emptied = new Set(lost.map(scopeOf));
  const listed = (emptied.size > 0 ? site.ofSource(source.name) : []).filter(
    (one) => !ids.has(one.id) && one.phase !== 'gone' && one.role !== 'source' && !one.unlisted,
  );
  for (const one of listed) if (isMember(one)) emptied.delete(scopeOf(one));
  const since = [...emptied].map(
    (scope) => [scope, source.emptiedAt?.[scope] ?? site.now] as const,
  );
  source.emptiedAt = since.length > 0 ? Object.fromEntries(since) : undefined;
  if (since.length === 0) return [];

  // A working orchestrator always lists at least a model or a cluster, so an empty listing from one is wrong.
  // A cloud's services are read apart from its servers, so they do not vouch for that listing.
  const listsNothing =
    source.excluded.length === 0 && listed.every(({ role }) => role === 'component');
  if (listsNothing && (source.witness === 'orchestrator' || lost.length >= LARGE_FLEET))
    return gone;
  if (site.vendors.get(source.system)?.emptiesAtOnce && listed.some(isMember)) return [];
  const doubtFor = Math.max(1, Math.min(site.policy.resolveAfter, LONGEST_DOUBT));
  const doubted = new Set(since.flatMap(([scope, at]) => (site.now - at < doubtFor ? scope : [])));
  return gone.filter((one) => doubted.has(scopeOf(one)));
}

/** A replica with no scope is a thing in its own right, such as a volume in a list that the user wrote. */
const isMember = (record: Resource): boolean =>
  isWholeMachine(record) ||
  record.role === 'workload' ||
  (record.role === 'replica' && !record.scope);

const wasInUse = (site: Site, record: Resource): boolean =>
  isMember(record) &&
  !['removing', 'stopped', 'finished'].includes(record.phase) &&
  site.get(record.scope)?.phase !== 'removing';

/** The records that may only be out of a limited account's sight. Vendors leave those out with no error. */
function probablyHidden(
  records: Resource[],
  source: SourceState,
  demotedAfter: number | undefined,
): Set<string> {
  if (source.coverage?.seesAll !== false) return new Set();
  if (source.witness === 'provider') {
    if (demotedAfter === undefined) return new Set(source.hidden);
    // The account may have been demoted during the last poll, which then took these for deleted.
    const recent = records.filter(({ phase, since }) => phase !== 'gone' || since >= demotedAfter);
    return new Set([...source.hidden, ...recent.map(({ id }) => id)]);
  }
  // A model or namespace that vanishes while things run in it, and was not being removed, has
  // probably only had its access revoked.
  const busy = new Set(
    records.filter((one) => isMember(one) && one.phase === 'running').map(({ scope }) => scope),
  );
  const vanished = new Set(
    records.filter(({ id, phase }) => busy.has(id) && phase !== 'removing').map(({ id }) => id),
  );
  return new Set(records.filter(({ scope }) => scope && vanished.has(scope)).map(({ id }) => id));
}

/** A limited account loses sight of a free machine as soon as another user allocates it. */
function wasTaken(site: Site, record: Resource): boolean {
  if (!isMachine(record) || !record.released || record.phase === 'gone') return false;
  if (record.owner && record.phase !== 'removing') return false;
  // An orchestrator still has a lost machine on this hardware, and that machine's alert needs the record.
  return !site.records(record.id).some(({ phase }) => phase === 'lost');
}

/** The units of a machine that could not be parsed are missing from the poll too, and are not deleted. */
const isBelow = (site: Site, { parent }: Resource, ids: Set<string>): boolean =>
  ids.size > 0 && site.ancestors(parent).some(({ id }) => ids.has(id));

/** An instance that an orchestrator still counts on, or a model for which one is still held. */
function isStillReferredTo(site: Site, record: Resource): boolean {
  if (record.role === 'scope') {
    const instances = record.uuid ? site.withKey(key.heldFor(record.uuid)) : [];
    return instances.some(({ witness, phase }) => witness === 'provider' && phase !== 'gone');
  }
  return (
    record.witness === 'provider' &&
    site.get(record.subject)?.witness === 'provider' &&
    site.records(record.subject).some(({ witness }) => witness === 'orchestrator')
  );
}

function tombstone(site: Site, record: Resource): Resource {
  if (record.phase === 'gone') return record;
  const gone = { phase: 'gone', status: 'no longer listed', since: site.now } as const;
  return { ...record, ...gone, message: undefined, stage: undefined };
}
