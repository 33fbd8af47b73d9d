import {
  BAD_PHASES,
  groupBy,
  isMachine,
  type Phase,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { metrics, scopeLabels } from '@stallwatch/runtime/metrics';

export function measure(site: Site, signal: AbortSignal): void {
  metrics.resources(signal, (gauge) => {
    const counts = new Map<string, { example: Resource; count: number }>();
    for (const resource of site.all()) {
      const key = `${resource.source} ${resource.kind} ${resource.phase}`;
      const entry = counts.get(key) ?? { example: resource, count: 0 };
      if (entry.count++ === 0) counts.set(key, entry);
    }
    for (const {
      example: { source, kind, phase },
      count,
    } of counts.values())
      gauge.set({ site: site.name, source, kind, phase }, count);
  });
  metrics.scopeResources(signal, (gauge) => {
    const counted = [...site.all()].flatMap((record) => {
      const { kind, id, subject } = record;
      const isCounted =
        kind === 'machine' ||
        kind === 'container' ||
        kind === 'unit' ||
        (kind === 'job' && id === subject);
      const scope = isCounted && site.get(record.scope);
      return scope && scope.kind !== 'cluster'
        ? { scope: scope.name, kind, phase: phaseOf(site, record) }
        : [];
    });
    const sizes = new Map<string, number>();
    for (const { scope } of counted) sizes.set(scope, (sizes.get(scope) ?? 0) + 1);
    const labelOf = scopeLabels(sizes);
    for (const some of groupBy(
      counted,
      ({ scope, kind, phase }) => `${kind} ${phase} ${labelOf(scope)}`,
    ).values()) {
      const [first] = some;
      if (first) gauge.set({ ...first, site: site.name, scope: labelOf(first.scope) }, some.length);
    }
  });
}

/** A machine that its provider has failed is failed, though its orchestrator says pending. */
const phaseOf = (site: Site, record: Resource): Phase =>
  (
    (isMachine(record) ? site.records(record.subject) : []).find(({ phase }) =>
      BAD_PHASES.includes(phase),
    ) ?? record
  ).phase;
