import type { TargetFlags } from '@stallwatch/app';
import { count, formatDuration, localTime, SECOND } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import { withApi } from '../api.ts';
import { printRows, type Column, type FormatFlags } from '../table.ts';
import { periodFlags, print, printNote } from '../terminal.ts';

type Row = Output<'stats'>['total'];
type Flags = TargetFlags & FormatFlags & { from?: string; to?: string; by?: string };

const GROUPS_IN_A_TABLE = 40;

const lasted = (seconds: number | null): string =>
  seconds === null ? '' : formatDuration(seconds * SECOND);
/** Rounded down, so that 100% means all. */
const percent = (rate: number | null): string =>
  rate === null ? '' : `${Math.floor(rate * 1000 + 1e-9) / 10}%`;

export async function stats(flags: Flags): Promise<void> {
  const result = await withApi(flags, (api) =>
    api('stats', { by: flags.by, ...periodFlags(flags) }),
  );
  const { total, groups, offenders } = result;
  if (flags.json ?? flags.csv) {
    printRows(flags.by ? groups : [total], columnsOf(flags.by ?? 'group', flags), {
      flags,
      json: result,
      empty: '',
    });
  } else {
    print(`From ${localTime(result.from)} to ${localTime(result.to)}\n${summaryOf(total)}\n`);
    if (!flags.by && offenders.length > 0) print('Worst offenders');
    printRows(
      flags.by ? groups.slice(0, GROUPS_IN_A_TABLE) : offenders,
      columnsOf(flags.by ?? 'name', flags),
      {
        flags,
        empty: flags.by
          ? `Nothing in that period has a known ${flags.by}.`
          : 'No attempt failed, and no alert opened.',
      },
    );
    if (groups.length > GROUPS_IN_A_TABLE)
      printNote(`${groups.length - GROUPS_IN_A_TABLE} more are left out. Use --csv for all.`);
  }
  for (const caveat of result.caveats) printNote(caveat);
}

function summaryOf(total: Row): string {
  const { attempts, succeeded, failed, incidents } = total;
  const times = (...pairs: [string, number | null][]): string =>
    pairs
      .flatMap(([label, seconds]) => (seconds === null ? [] : `${label} ${lasted(seconds)}`))
      .join(', ');
  const took = times(['p50', total.p50Seconds], ['p95', total.p95Seconds]);
  const medians = times(
    ['to detect', total.detectSeconds],
    ['to recover', total.recoverSeconds],
    ['to retire', total.retireSeconds],
  );
  const outcomes = `: ${succeeded} succeeded (${percent(total.successRate)}), ${failed} failed, ${attempts - succeeded - failed} abandoned`;
  return `${count(attempts, 'attempt')}${attempts > 0 ? outcomes : ''}.${took && ` Time to come up: ${took}.`}\n${count(incidents, 'incident')}.${medians && ` Median time ${medians}.`}`;
}

function columnsOf(group: string, { csv }: Flags): Column<Row>[] {
  const time = (name: 'p50' | 'p95' | 'detect' | 'recover' | 'retire'): Column<Row> => ({
    name: csv ? `${name}_seconds` : name,
    value: (row) => row[`${name}Seconds`],
    show: (row) => lasted(row[`${name}Seconds`]),
  });
  const attempts: Column<Row>[] = [
    { name: 'attempts', value: (row) => row.attempts },
    { name: 'failed', value: (row) => row.failed },
    {
      name: csv ? 'success_rate' : 'success',
      value: (row) => row.successRate,
      show: (row) => percent(row.successRate),
    },
    time('p50'),
    time('p95'),
  ];
  return [
    { name: group, value: (row) => row.group },
    ...(group === 'rule' ? [] : attempts),
    { name: 'incidents', value: (row) => row.incidents },
    time('detect'),
    time('recover'),
    time('retire'),
  ];
}
