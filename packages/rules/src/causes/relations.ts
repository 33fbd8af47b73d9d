import {
  hasRole,
  unique,
  type Replica,
  type Resource,
  type Site,
  type Workload,
} from '@stallwatch/core';

const replicasOf = (site: Site, { id }: Workload): Replica[] => site.dependents(id, 'replica');

function hasNoneRunning(site: Site, workload: Workload): boolean {
  const replicas = replicasOf(site, workload);
  return replicas.length > 0 && replicas.every(({ phase }) => phase !== 'running');
}

/** The workloads with no running replica that `start` depends on, directly or through other such workloads. */
function brokenFrom(site: Site, start: Workload, edges: 'related' | 'requires'): Set<Workload> {
  const next = (workload: Workload): Workload[] =>
    (workload[edges] ?? [])
      .flatMap((id) => site.get(id, 'workload') ?? [])
      .filter((other) => hasNoneRunning(site, other));
  // The loop also visits what is added while it runs.
  const found = new Set(next(start));
  for (const workload of found) for (const other of next(workload)) found.add(other);
  return found;
}

/** The replicas of other workloads that a waiting replica or workload is probably held up by. */
export function awaitedBy(site: Site, waiting: Resource): Replica[] {
  if (waiting.phase !== 'waiting' || waiting.waitsFor === 'itself') return [];
  const workload = site.get(waiting.role === 'replica' ? waiting.parent : waiting.id, 'workload');
  if (!workload?.related) return [];
  return site.memo(`awaited ${workload.id}`, () => {
    const stuck = replicasOf(site, workload).filter(({ phase }) => phase === 'waiting');
    // If an API fails after its database began to wait, the API is the effect, and not what the database waits on.
    const isEffect = (other: Workload, { phase, since }: Replica): boolean =>
      phase === 'failed' &&
      other.requires?.includes(workload.id) === true &&
      stuck.some((one) => one.since < since);
    const down = [...brokenFrom(site, workload, 'related')]
      .filter((other) => other !== workload)
      .flatMap((other) => replicasOf(site, other).filter((one) => !isEffect(other, one)))
      .filter(({ phase }) => phase === 'failed' || phase === 'lost' || phase === 'provisioning');
    if (down.length > 0) return down;
    // They are all waiting too. Blame the end of the chain: a required workload that itself requires nothing broken.
    return [...brokenFrom(site, workload, 'requires')]
      .filter((provider) => brokenFrom(site, provider, 'requires').size === 0)
      .flatMap((provider) => replicasOf(site, provider));
  });
}

/** For each related workload of a scope: its waiting replicas, and what they wait on. */
const waitsIn = (site: Site, scope: string): { waiting: Replica[]; awaited: Set<Resource> }[] =>
  site.memo(`waits ${scope}`, () =>
    site
      .dependents(scope, 'workload')
      .filter(({ related }) => related)
      .map((workload) =>
        replicasOf(site, workload).filter((one) => awaitedBy(site, one).length > 0),
      )
      .flatMap((waiting) =>
        waiting[0] ? { waiting, awaited: new Set(awaitedBy(site, waiting[0])) } : [],
      ),
  );

export function waitingOn(site: Site, records: Resource[]): Replica[] {
  const broken = records
    .filter(hasRole('replica'))
    .filter(({ phase, parent }) => phase !== 'running' && site.get(parent, 'workload')?.related);
  return unique(broken.flatMap(({ scope }) => scope ?? []))
    .flatMap((scope) => waitsIn(site, scope))
    .filter(({ awaited }) => broken.some((one) => awaited.has(one)))
    .flatMap(({ waiting }) => waiting);
}
