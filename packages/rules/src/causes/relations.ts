import { groupBy, unique, type Resource, type Site } from '@stallwatch/core';

const unitsOf = (site: Site, { id }: Resource): Resource[] => site.dependents(id, 'unit');

function hasNoWorkingUnit(site: Site, application: Resource): boolean {
  const units = unitsOf(site, application);
  return units.length > 0 && units.every(({ phase }) => phase !== 'running');
}

/** The applications with no working unit that these edges lead to, through any number of such. */
function brokenFrom(site: Site, start: Resource, edges: 'related' | 'requires'): Set<Resource> {
  const next = (application: Resource): Resource[] =>
    (application[edges] ?? [])
      .flatMap((id) => site.get(id) ?? [])
      .filter((other) => hasNoWorkingUnit(site, other));
  // A set's iteration takes in what is added on the way.
  const found = new Set(next(start));
  for (const application of found) for (const other of next(application)) found.add(other);
  return found;
}

/** The units of other applications that a waiting unit or application is probably held up by. */
export function awaitedBy(site: Site, waiting: Resource): Resource[] {
  const application = waiting.kind === 'unit' ? site.get(waiting.parent) : waiting;
  if (waiting.phase !== 'waiting' || waiting.busy || !application?.related) return [];
  return site.memo(`awaited ${application.id}`, () => {
    const stuck = unitsOf(site, application).filter(({ phase }) => phase === 'waiting');
    // A hook that fails after its provider got stuck is more likely the effect than the cause.
    const isEffect = (other: Resource, { phase, since }: Resource): boolean =>
      phase === 'failed' &&
      other.requires?.includes(application.id) === true &&
      stuck.some((unit) => unit.since < since);
    const down = [...brokenFrom(site, application, 'related')]
      .filter((other) => other !== application)
      .flatMap((other) => unitsOf(site, other).filter((unit) => !isEffect(other, unit)))
      .filter(({ phase }) => phase === 'failed' || phase === 'lost' || phase === 'provisioning');
    if (down.length > 0) return down;
    // All of them merely wait too. The one to blame is a provider that needs nothing which is broken.
    return [...brokenFrom(site, application, 'requires')]
      .filter((provider) => brokenFrom(site, provider, 'requires').size === 0)
      .flatMap((provider) => unitsOf(site, provider));
  });
}

/** The related applications of a model that do not work, and their units that do not. */
export const idleUnitsIn = (site: Site, model: string | undefined): Resource[] =>
  site.memo(`idle ${model ?? ''}`, () =>
    site
      .dependents(model ?? '', 'application')
      .filter(({ related }) => related)
      .flatMap((application) => [application, ...unitsOf(site, application)])
      .filter(({ phase }) => phase !== 'running'),
  );

/** For each application of a model: its waiting units, and what they wait on. */
const waitsIn = (
  site: Site,
  model: string | undefined,
): { units: Resource[]; awaited: Set<Resource> }[] =>
  site.memo(`waits ${model ?? ''}`, () => {
    const waiting = idleUnitsIn(site, model).filter(
      (one) => one.kind === 'unit' && awaitedBy(site, one).length > 0,
    );
    return [...groupBy(waiting, ({ parent }) => parent).values()].map((units) => ({
      units,
      awaited: new Set(units[0] && awaitedBy(site, units[0])),
    }));
  });

/** The units that wait on any of these. */
export function waitingOn(site: Site, records: Resource[]): Resource[] {
  const broken = records.filter(({ kind, phase }) => kind === 'unit' && phase !== 'running');
  return unique(broken.map(({ scope }) => scope))
    .flatMap((model) => waitsIn(site, model))
    .filter(({ awaited }) => broken.some((unit) => awaited.has(unit)))
    .flatMap(({ units }) => units);
}
