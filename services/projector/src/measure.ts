import {
  isCurrent,
  isMachine,
  shownAs,
  underAlert,
  worstOf,
  type Health,
  type Phase,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { metrics, scopeLabels } from '@stallwatch/runtime/metrics';
import type { Alerted } from '@stallwatch/store';

export function measure(site: Site, alerted: Alerted, signal: AbortSignal): void {
  metrics.resources(signal, (gauge) => {
    const groups = countBy(site.all(), ({ source, kind, phase }) => `${source} ${kind} ${phase}`);
    for (const [{ source, kind, phase }, count] of groups)
      gauge.set({ site: site.name, source, kind, phase }, count);
  });
  metrics.health(signal, (gauge) => {
    const about = alerted.records();
    const healthNow = (record: Resource): Health => {
      const health = about.has(record.id) ? underAlert(record.health) : record.health;
      return health === 'unwell' || record.role === 'source' || isCurrent(site, record)
        ? health
        : 'unknown';
    };
    for (const [one, count] of countBy(
      site.all(),
      (one) => `${one.source} ${one.kind} ${healthNow(one)}`,
    ))
      gauge.set(
        { site: site.name, source: one.source, kind: one.kind, health: healthNow(one) },
        count,
      );
  });
  metrics.scopeResources(signal, (gauge) => {
    const counted = [...site.all()].flatMap((record) => {
      const scope = isCounted(record) && site.scopeName(record);
      return scope ? { scope, kind: record.kind, phase: shownFor(site, record).phase } : [];
    });
    const sizes = new Map<string, number>();
    for (const { scope } of counted) sizes.set(scope, (sizes.get(scope) ?? 0) + 1);
    const labelOf = scopeLabels(sizes);
    const groups = countBy(
      counted,
      ({ scope, kind, phase }) => `${kind} ${phase} ${labelOf(scope)}`,
    );
    for (const [one, count] of groups)
      gauge.set({ ...one, site: site.name, scope: labelOf(one.scope) }, count);
  });
}

/** The first item with each key, and how many have it. */
function countBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Iterable<[T, number]> {
  const counts = new Map<string, [T, number]>();
  for (const item of items) {
    const key = keyOf(item);
    const entry = counts.get(key) ?? [item, 0];
    if (entry[1]++ === 0) counts.set(key, entry);
  }
  return counts.values();
}

/** What is in a model or a namespace, and has alerts of its own. An application is counted by its units. */
const isCounted = (record: Resource): boolean =>
  record.role === 'machine'
    ? record.layer !== 'node'
    : record.id === record.subject &&
      (record.role === 'replica' || (record.role === 'workload' && !record.permanent));

/** As in the fleet, a machine that its provider has failed is failed, though its orchestrator says pending. */
const shownFor = (site: Site, record: Resource): { phase: Phase } =>
  shownAs((isMachine(record) ? worstOf(site.records(record.subject)) : undefined) ?? record);
