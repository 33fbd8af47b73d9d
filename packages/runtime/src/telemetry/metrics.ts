import { compareText } from '@stallwatch/core';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

// All metrics are defined here, so that a high-cardinality label is easy to spot in review.
export const registry = new Registry();

const settings = <Label extends string>(name: string, help: string, labelNames: Label[]) => ({
  name: `stallwatch_${name}`,
  help,
  labelNames,
  registers: [registry],
});

const counter = <Label extends string>(name: string, help: string, labels: Label[]) =>
  new Counter(settings(name, help, labels));

const gauge = <Label extends string>(name: string, help: string, labels: Label[]) =>
  new Gauge(settings(name, help, labels));

/**
 * A gauge that is computed at each scrape. Returns a function that adds a sampler for some of its
 * labels, until `signal` aborts.
 */
function sampled<Label extends string>(name: string, help: string, labels: Label[]) {
  const samplers = new Set<(gauge: Gauge<Label>) => void>();
  new Gauge({
    ...settings(name, help, labels),
    collect() {
      this.reset();
      for (const sample of samplers) sample(this);
    },
  });
  return (signal: AbortSignal, sample: (gauge: Gauge<Label>) => void): void => {
    if (!signal.aborted) samplers.add(sample);
    signal.addEventListener('abort', () => samplers.delete(sample));
  };
}

/** From a pod's seconds to the hours of a large machine, close enough to show a change of a half. */
const PROVISIONING_SECONDS = [
  5, 10, 20, 30, 45, 60, 90, 120, 180, 300, 450, 600, 900, 1200, 1800, 2700, 3600, 7200, 14_400,
];

export const MAX_INCIDENTS = 100;

export const metrics = {
  polls: counter('polls_total', 'Polls, by result: ok, partial or failed', ['source', 'result']),
  pollSeconds: gauge('poll_duration_seconds', 'How long the last poll took', ['source']),
  lastGoodPoll: gauge(
    'last_good_poll_timestamp_seconds',
    'When the source was last read, even in part',
    ['source'],
  ),
  oldestRecord: gauge(
    'oldest_record_age_seconds',
    'At the last good poll, the longest that a record had gone unread. It is 0 where every poll reads everything',
    ['source'],
  ),
  malformed: gauge('malformed_records', 'Records that the last good poll had to skip', ['source']),
  heartbeats: counter(
    'heartbeats_total',
    'Heartbeats, by result: accepted, rejected, deferred (the alerter was behind) or unlogged (the log was down)',
    ['site', 'result'],
  ),
  refusedRequests: counter('refused_requests_total', 'Requests that were answered with an error', [
    'status',
  ]),
  setAside: counter(
    'set_aside_messages_total',
    'Messages in the log that could not be used. The SQL view rejected has them',
    ['service'],
  ),
  lost: counter('lost_events_total', 'Events that expired from the log unread', ['service']),
  deliveries: counter('deliveries_total', 'Attempts to notify, by result: sent, retry or refused', [
    'receiver',
    'result',
  ]),
  failingSince: sampled(
    'receiver_failing_since_timestamp_seconds',
    'Since when a receiver has been failing, with a reason such as 503 or ECONNREFUSED. It is absent while the receiver works',
    ['site', 'receiver', 'reason'],
  ),
  waiting: sampled('receiver_waiting_alerts', 'Alerts that a failing receiver has yet to hear of', [
    'site',
    'receiver',
  ]),
  problems: sampled(
    'problems',
    '1 for each problem of stallwatch itself. The kinds fault and outage fail /readyz, and warning and mishap do not',
    ['subject', 'kind'],
  ),
  lag: sampled(
    'lag_seconds',
    'The age of the newest event that was processed. Up to 15 s is normal',
    ['service', 'site'],
  ),
  resources: sampled('resources', 'Records that sources list', ['site', 'source', 'kind', 'phase']),
  openAlerts: sampled('open_alerts', 'Alerts that have not ended', ['site', 'rule', 'severity']),
  alerts: sampled(
    'alerts',
    'Open alerts, by the first state that holds: silenced, acknowledged, preexisting or active',
    ['site', 'rule', 'severity', 'state'],
  ),
  scopeAlerts: sampled('scope_alerts', 'Open alerts, by model or namespace, or (none)', [
    'site',
    'scope',
    'severity',
    'state',
  ]),
  health: sampled('health', 'Records, by health: well, changing, unwell or unknown', [
    'site',
    'source',
    'kind',
    'health',
  ]),
  scopeResources: sampled(
    'scope_resources',
    'Machines, units and jobs, by model or namespace. A machine is in a bad phase if any witness says so',
    ['site', 'scope', 'kind', 'phase'],
  ),
  openIncidents: sampled(
    'open_incidents',
    'Incidents that have not ended. It is 0 while all is well, and absent if no alerter follows the site',
    ['site', 'severity'],
  ),
  incidentAge: sampled(
    'incident_age_seconds',
    `How long the trouble of each open incident has lasted. A site has at most ${MAX_INCIDENTS}: critical ones first, then those that nobody has, then the oldest. Its state is that of its least quiet alert`,
    ['site', 'incident', 'title', 'subject', 'scope', 'severity', 'state'],
  ),
  attempts: counter(
    'provisioning_attempts_total',
    'Attempts of a machine, rollout or replica to come up, by outcome: succeeded, failed or abandoned',
    ['site', 'source', 'role', 'outcome'],
  ),
  attemptSeconds: new Histogram({
    ...settings(
      'provisioning_duration_seconds',
      'How long the attempts that succeeded took, where a poll saw them start',
      ['site', 'source', 'role'],
    ),
    buckets: PROVISIONING_SECONDS,
  }),
  pending: sampled('pending_troubles', 'Trouble that has no alert yet', ['site', 'rule']),
};

const MAX_SCOPES = 50;

/**
 * Gives the label for a model or namespace. All but the 50 with the highest `weights` become
 * `(other)`, so that a site with thousands does not flood Prometheus.
 */
export function scopeLabels(weights: ReadonlyMap<string, number>): (scope: string) => string {
  const heaviest = [...weights]
    .sort(([a, x], [b, y]) => y - x || compareText(a, b))
    .slice(0, MAX_SCOPES);
  const named = new Set(heaviest.map(([scope]) => scope));
  return (scope) => (named.has(scope) ? scope : '(other)');
}

/** Does nothing the second time, as when tests start one instance after another. */
export function measureProcess(): void {
  if (registry.getSingleMetric('process_cpu_seconds_total')) return;
  // The default would wake an idle process a hundred times a second.
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 250 });
}
