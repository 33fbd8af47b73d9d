import {
  count,
  DAY,
  formatDuration,
  iso,
  MINUTE,
  parseDuration,
  parseMonth,
  percent,
  SECOND,
  unique,
} from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { thousands } from '../components/badges.tsx';
import { Bars, Columns, type Series } from '../components/charts.tsx';
import { Durations } from '../components/durations.tsx';
import { Loaded, Notice, Tabs, useTitle } from '../components/states.tsx';
import { useGateway } from '../gateway.ts';
import { useQuery } from '../query.ts';
import { linkHere, linkTo, navigate, param } from '../router.ts';
import { useClock } from '../time.ts';

type Stats = Output<'stats'>;
type Row = Stats['total'];

const GROUPS_SHOWN = 12;
const MAX_DAYS = 400;

const OUTCOMES: Series<Row>[] = [
  { name: 'failed', tone: 'bad', of: (row) => row.failed },
  { name: 'abandoned', tone: 'idle', of: (row) => row.abandoned },
  { name: 'succeeded', tone: 'good', of: (row) => row.succeeded },
];
const SHARES = OUTCOMES.map((one) => ({ ...one, of: (row: Row) => one.of(row) / row.attempts }));
const INCIDENTS: Series<Row> = { name: 'incidents', tone: 'held', of: (row) => row.incidents };
/** So that an offender's bar is as long as its rank, which counts a failure and its incident once. */
const OTHER_INCIDENTS: Series<Row> = {
  ...INCIDENTS,
  name: 'further incidents',
  of: (row) => Math.max(0, row.incidents - row.failed - row.abandoned),
};
const TIMES: Series<Row>[] = [
  { name: 'p50', tone: 'busy', of: (row) => row.p50Seconds ?? 0 },
  { name: 'up to p95', tone: 'idle', of: (row) => (row.p95Seconds ?? 0) - (row.p50Seconds ?? 0) },
];

const duration = (seconds: number | null): string =>
  seconds === null ? '–' : formatDuration(seconds * SECOND);
const rate = ({ successRate }: Row): string => (successRate === null ? '–' : percent(successRate));
const losses = ({ failed, abandoned }: Row): string =>
  `${thousands(failed)} failed, ${thousands(abandoned)} abandoned`;
const nameOf = ({ group }: Row): string => group;

export function StatsView(): JSX.Element {
  useTitle('Stats');
  const { at, now } = useClock();
  const by = param('by') ?? 'model';
  const month = param('month');
  const whole = parseMonth(month ?? '');
  const span = parseDuration(param('last') ?? '') ?? 30 * DAY;
  // Rounded, so that the request's URL stays the same for a while and its reply can be reused.
  const from = iso(whole?.from ?? Math.max(0, now - span - (now % MINUTE)));
  const end = Math.min(at ?? Infinity, whole?.to ?? Infinity);
  const to = end === Infinity ? undefined : iso(end);
  const isReady = useGateway().sources !== undefined;
  const query = useQuery<'stats'>(
    isReady || !param('last') ? '/v1/stats' : undefined,
    month ? { by, month, to: at && iso(at) } : { by, from: param('last') && from, to },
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
            resets={['month']}
            choices={[
              ['1d', '1d'],
              ['7d', '7d'],
              // The default, and so current unless a month is chosen.
              [(month ?? param('last')) && '30d', '30d'],
              ['90d', '90d'],
            ]}
          />
          <Months />
        </div>
      </div>
      <Loaded query={query}>{(stats) => <Charts stats={stats} by={by} />}</Loaded>
      {isReady && <Durations from={from} to={to} />}
    </>
  );
}

/** The calendar months of the history, the latest first. */
function Months(): JSX.Element {
  const { now } = useClock();
  const chosen = param('month') ?? '';
  const first = Date.parse(useGateway().sources?.history.from ?? iso(now));
  const length = Math.min(MAX_DAYS, Math.ceil((now - first) / DAY)) + 1;
  const months = Array.from({ length }, (_, days) =>
    iso(Math.max(first, now - days * DAY)).slice(0, 7),
  );
  return (
    <select
      aria-label="Month"
      value={chosen}
      onChange={({ currentTarget }) =>
        navigate(linkHere({ month: currentTarget.value, last: null }))
      }
    >
      {unique(['', ...months, chosen]).map((month) => (
        <option key={month} value={month}>
          {month || 'Month (UTC)'}
        </option>
      ))}
    </select>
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
        abandoned: 0,
        incidents: 0,
      },
  );
}

function Charts({ stats, by }: { stats: Stats; by: string }): JSX.Element {
  const { total, groups, offenders, caveats } = stats;
  const days = everyDay(stats);
  const label = ({ group }: Row): string => group || `(no ${by})`;
  /** The heaviest, and then what has no group, so that it does not vanish. Ties keep the gateway's order. */
  const top = (what: string, rows: Row[], weight: (row: Row) => number = () => 0) => {
    const named = rows.filter(({ group }) => group).sort((a, b) => weight(b) - weight(a));
    const more = named.length > GROUPS_SHOWN ? `, the worst of ${thousands(named.length)}` : '';
    return {
      title: `${what} by ${by}${more}`,
      rows: [...named.slice(0, GROUPS_SHOWN), ...rows.filter(({ group }) => !group)],
      label,
    };
  };
  const tried = groups.filter(({ attempts }) => attempts > 0);
  const timed = groups.filter(({ p95Seconds }) => p95Seconds);
  const troubled = groups.filter(({ incidents }) => incidents > 0);
  const tiles = {
    attempts: thousands(total.attempts),
    succeeded: rate(total),
    failed: thousands(total.failed),
    abandoned: thousands(total.abandoned),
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
              {...top('Success rate', tried, (row) => -(row.successRate ?? 1))}
              series={SHARES}
              figures={(row) => `${rate(row)} of ${thousands(row.attempts)}`}
            />
            <Bars
              {...top('Attempts', tried)}
              series={OUTCOMES}
              figures={(row) => `${losses(row)} of ${thousands(row.attempts)}`}
            />
            <Bars
              {...top('Time to come up', timed, (row) => row.p95Seconds ?? 0)}
              series={TIMES}
              figures={(row) => `${duration(row.p50Seconds)}, p95 ${duration(row.p95Seconds)}`}
            />
          </>
        )}
        <Bars
          {...top('Incidents', troubled, (row) => row.incidents)}
          series={[INCIDENTS]}
          figures={(row) => thousands(row.incidents)}
        />
        <Bars
          title="Worst offenders"
          rows={offenders}
          series={[...OUTCOMES.slice(0, 2), OTHER_INCIDENTS]}
          label={nameOf}
          link={({ group }) => linkTo('/find', { text: group.replace(/ in \S+$/, '') })}
          figures={(row) => `${losses(row)}, ${count(row.incidents, 'incident')}`}
        />
      </div>
    </>
  );
}
