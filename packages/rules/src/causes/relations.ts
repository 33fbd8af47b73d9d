import type { Resource, Site } from '@stallwatch/core';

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

/** The units of other applications that a waiting unit is probably held up by. */
export function awaitedBy(site: Site, unit: Resource): Resource[] {
  const application =
    unit.kind === 'unit' && unit.phase === 'waiting' && !unit.busy && site.get(unit.parent);
  if (!application || !application.related) return [];
  return site.memo(`awaited ${application.id}`, () => {
    const down = [...brokenFrom(site, application, 'related')]
      .filter((other) => other !== application)
      .flatMap((other) => unitsOf(site, other))
      .filter(({ phase }) => phase === 'failed' || phase === 'lost' || phase === 'provisioning');
    if (down.length > 0) return down;
    // All of them merely wait too. The one to blame is a provider that needs nothing which is broken.
    return [...brokenFrom(site, application, 'requires')]
      .filter((provider) => brokenFrom(site, provider, 'requires').size === 0)
      .flatMap((provider) => unitsOf(site, provider));
  });
}

/** The units of a model that do not work, if any of its applications are related. */
export const idleUnitsIn = (site: Site, model: string | undefined): Resource[] =>
  site.memo(`idle ${model ?? ''}`, () =>
    site
      .dependents(model ?? '', 'application')
      .filter(({ related }) => related)
      .flatMap((application) => unitsOf(site, application))
      .filter(({ phase }) => phase !== 'running'),
  );

/** The units that wait on any of these. */
export function waitingOn(site: Site, records: Resource[]): Resource[] {
  const units = new Set(
    records.filter(({ kind, phase }) => kind === 'unit' && phase !== 'running'),
  );
  return [...new Set([...units].map(({ scope }) => scope))]
    .flatMap((model) => idleUnitsIn(site, model))
    .filter((unit) => awaitedBy(site, unit).some((awaited) => units.has(awaited)));
}
