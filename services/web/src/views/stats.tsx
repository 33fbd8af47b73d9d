import { count, DAY, formatDuration, iso, MINUTE, parseDuration, SECOND } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { thousands } from '../components/badges.tsx';
import { Bars, Columns, type Series } from '../components/charts.tsx';
import { Durations } from '../components/durations.tsx';
import { Loaded, Notice, Tabs, useTitle } from '../components/states.tsx';
import { useGateway } from '../gateway.ts';
import { useQuery } from '../query.ts';
import { linkTo, param } from '../router.ts';
import { useAtParam, useClock } from '../time.ts';

type Stats = Output<'stats'>;
type Row = Stats['total'];

const GROUPS_SHOWN = 12;
const MAX_DAYS = 400;

const OUTCOMES: Series<Row>[] = [
  { name: 'failed', tone: 'bad', of: (row) => row.failed },
  { name: 'called off', tone: 'idle', of: (row) => row.attempts - row.succeeded - row.failed },
  { name: 'succeeded', tone: 'good', of: (row) => row.succeeded },
];
const INCIDENTS: Series<Row> = { name: 'incidents', tone: 'held', of: (row) => row.incidents };
const TIMES: Series<Row>[] = [
  { name: 'p50', tone: 'busy', of: (row) => row.p50Seconds ?? 0 },
  { name: 'up to p95', tone: 'idle', of: (row) => (row.p95Seconds ?? 0) - (row.p50Seconds ?? 0) },
];

const duration = (seconds: number | null): string =>
  seconds === null ? '–' : formatDuration(seconds * SECOND);
const nameOf = ({ group }: Row): string => group;

export function StatsView(): JSX.Element {
  useTitle('Stats');
  const { now } = useClock();
  const by = param('by') ?? 'model';
  const span = parseDuration(param('last') ?? '');
  // Rounded, so that the request's URL stays the same for a while and its reply can be reused.
  const from = span && iso(Math.max(0, now - span - (now % MINUTE)));
  const isReady = useGateway().sources !== undefined;
  const query = useQuery<'stats'>(
    isReady ? '/v1/stats' : undefined,
    { by, from, to: useAtParam() },
    { everyMs: MINUTE },
  );
  return (
    <>
      <div class="heading">
        <h1>Stats</h1>
        <div class="actions">
          <Tabs
            label="Group by"
            name="by"
            choices={[
              [undefined, 'Model'],
              ['machine', 'Machine'],
              ['node', 'Node'],
              ['zone', 'Zone'],
              ['image', 'Image'],
              ['rule', 'Rule'],
            ]}
          />
          <Tabs
            label="Period"
            name="last"
            choices={[
              ['1d', '1d'],
              ['7d', '7d'],
              [undefined, '30d'],
              ['90d', '90d'],
            ]}
          />
        </div>
      </div>
      <Loaded query={query}>{(stats) => <Charts stats={stats} by={by} />}</Loaded>
      <Durations />
    </>
  );
}

/** Every day from the first that has figures, so that a quiet one leaves a space. */
function everyDay({ days, total, to }: Stats): Row[] {
  const first = Date.parse(days[0]?.group ?? to);
  const length = Math.min(MAX_DAYS, Math.floor((Date.parse(to) - first) / DAY) + 1);
  return Array.from({ length }, (_, index) => iso(first + index * DAY).slice(0, 10)).map(
    (group) =>
      days.find((day) => day.group === group) ?? {
        ...total,
        group,
        attempts: 0,
        succeeded: 0,
        failed: 0,
        incidents: 0,
      },
  );
}

function Charts({ stats, by }: { stats: Stats; by: string }): JSX.Element {
  const { total, groups, offenders, caveats } = stats;
  const days = everyDay(stats);
  const top = (weight: (row: Row) => number): Row[] =>
    groups
      .filter((row) => weight(row) > 0)
      .sort((a, b) => weight(b) - weight(a))
      .slice(0, GROUPS_SHOWN);
  const title = (what: string): string =>
    `${what} by ${by}${groups.length > GROUPS_SHOWN ? `, the worst of ${thousands(groups.length)}` : ''}`;
  const tiles = {
    attempts: thousands(total.attempts),
    succeeded: total.successRate === null ? '–' : `${Math.floor(1000 * total.successRate) / 10}%`,
    p50: duration(total.p50Seconds),
    p95: duration(total.p95Seconds),
    incidents: thousands(total.incidents),
    'to detect': duration(total.detectSeconds),
    'to recover': duration(total.recoverSeconds),
  };
  return (
    <>
      {caveats.length > 0 && <Notice>{caveats.join(' ')}</Notice>}
      <ul class="panel tiles" aria-label="Totals">
        {Object.entries(tiles).map(([name, value]) => (
          <li>
            <b>{value}</b> <span class="muted">{name}</span>
          </li>
        ))}
      </ul>
      <div class="pair">
        <Columns title="Attempts by day (UTC)" rows={days} series={OUTCOMES} label={nameOf} />
        <Columns title="Incidents by day (UTC)" rows={days} series={[INCIDENTS]} label={nameOf} />
        {by !== 'rule' && (
          <>
            <Bars
              title={title('Attempts')}
              rows={top((row) => row.failed + row.attempts / 1e9)}
              series={OUTCOMES}
              label={nameOf}
              figures={(row) => `${thousands(row.failed)} of ${thousands(row.attempts)} failed`}
            />
            <Bars
              title={title('Time to come up')}
              rows={top((row) => row.p95Seconds ?? 0)}
              series={TIMES}
              label={nameOf}
              figures={(row) => `${duration(row.p50Seconds)}, p95 ${duration(row.p95Seconds)}`}
            />
          </>
        )}
        <Bars
          title={title('Incidents')}
          rows={top((row) => row.incidents)}
          series={[INCIDENTS]}
          label={nameOf}
          figures={(row) => thousands(row.incidents)}
        />
        <Bars
          title="Worst offenders"
          rows={offenders}
          series={[...OUTCOMES.slice(0, 1), INCIDENTS]}
          label={nameOf}
          link={({ group }) => linkTo('/find', { text: group })}
          figures={(row) => `${row.failed} failed, ${count(row.incidents, 'incident')}`}
        />
      </div>
    </>
  );
}
