import {
  compareText,
  groupBy,
  listOf,
  plain,
  SECOND,
  severitySchema,
  titleOf,
  truncate,
  unique,
  worstSeverity,
  type Alert,
} from '@stallwatch/core';
import { MAX_INCIDENTS, metrics, scopeLabels } from '@stallwatch/runtime/metrics';
import type { AlertState } from './alertState.ts';

/** The least quiet first. */
const STATES = ['active', 'preexisting', 'acknowledged', 'silenced'];

/** Offers one site's alerts as metrics, until `signal` aborts. `now` gives the site's time. */
export function measure(
  { engine, outbox }: AlertState,
  now: () => number,
  signal: AbortSignal,
): void {
  const site = engine.site.name;
  const stateOf = (alert: Alert): string => {
    if (outbox.silences.until(alert, now()) !== undefined) return 'silenced';
    if (outbox.acks.of(alert)) return 'acknowledged';
    return alert.preexisting ? 'preexisting' : 'active';
  };
  metrics.openAlerts(signal, (gauge) => {
    for (const { rule, severity } of engine.openAlerts()) gauge.inc({ site, rule, severity });
  });
  metrics.alerts(signal, (gauge) => {
    for (const alert of engine.openAlerts())
      gauge.inc({ site, rule: alert.rule, severity: alert.severity, state: stateOf(alert) });
  });
  metrics.scopeAlerts(signal, (gauge) => {
    const byScope = groupBy(engine.openAlerts(), ({ subject }) => subject.scope ?? '(none)');
    const labelOf = scopeLabels(new Map([...byScope].map(([scope, some]) => [scope, some.length])));
    for (const [scope, some] of byScope)
      for (const alert of some)
        gauge.inc({ site, scope: labelOf(scope), severity: alert.severity, state: stateOf(alert) });
  });
  metrics.openIncidents(signal, (gauge) => {
    // Zeros too, so that a quiet site differs from one that no alerter follows.
    for (const severity of severitySchema.options) gauge.set({ site, severity }, 0);
    for (const some of groupBy(engine.openAlerts(), ({ incident }) => incident).values())
      gauge.inc({ site, severity: worstSeverity(some) });
  });
  metrics.incidentAge(signal, (gauge) => {
    const incidents = [...groupBy(engine.openAlerts(), ({ incident }) => incident)].map(
      ([id, alerts]) => {
        const states = new Set(alerts.map(stateOf));
        return {
          id,
          alerts,
          severity: worstSeverity(alerts),
          quiet: STATES.findIndex((state) => states.has(state)),
          since: alerts.reduce(
            (least, one) => Math.min(least, Date.parse(one.since ?? one.openedAt)),
            Infinity,
          ),
        };
      },
    );
    incidents.sort(
      (a, b) => compareText(a.severity, b.severity) || a.quiet - b.quiet || a.since - b.since,
    );
    for (const { id, alerts, severity, quiet, since } of incidents.slice(0, MAX_INCIDENTS))
      gauge.set(
        { site, incident: id, ...namesOf(alerts), severity, state: STATES[quiet] },
        Math.max(0, engine.site.wallTime(now()) - since) / SECOND,
      );
  });
  metrics.pending(signal, (gauge) => {
    for (const rule of engine.pendingRules()) gauge.inc({ site, rule });
  });
}

/** They have no counts, or a storm would start a new series at each scrape. */
function namesOf(alerts: Alert[]): Record<'title' | 'subject' | 'scope', string> {
  const oldestFirst = alerts.toSorted(
    (a, b) => compareText(a.openedAt, b.openedAt) || compareText(a.id, b.id),
  );
  const label = (text: string): string => truncate(plain(text), 200);
  const some = (names: string[]): string =>
    label(listOf([...names.slice(0, 3), ...(names.length > 3 ? ['others'] : [])]));
  return {
    title: label(oldestFirst.slice(0, 1).map(titleOf).join()),
    subject: some(unique(oldestFirst.map(({ subject }) => subject.name))),
    scope: some(unique(oldestFirst.map(({ subject }) => subject.scope ?? '(none)'))),
  };
}
