import { groupBy, severitySchema, worstSeverity, type Alert } from '@stallwatch/core';
import { metrics, scopeLabels } from '@stallwatch/runtime/metrics';
import type { AlertState } from './alertState.ts';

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
  metrics.pending(signal, (gauge) => {
    for (const rule of engine.pendingRules()) gauge.inc({ site, rule });
  });
}
