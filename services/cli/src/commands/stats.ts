import type { TargetFlags } from '@stallwatch/app';
import { count, formatDuration, localTime, percent, SECOND } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import { withApi } from '../api.ts';
import { printRows, type Column, type FormatFlags } from '../table.ts';
import { periodFlags, print, printNote } from '../terminal.ts';

type Row = Output<'stats'>['total'];
type Flags = TargetFlags &
  FormatFlags & { from?: string; to?: string; month?: string; by?: string };

const GROUPS_IN_A_TABLE = 40;

const lasted = (seconds: number | null): string =>
  seconds === null ? '' : formatDuration(seconds * SECOND);
const share = (rate: number | null): string => (rate === null ? '' : percent(rate));

export async function stats(flags: Flags): Promise<void> {
  const result = await withApi(flags, (api) =>
    api('stats', { by: flags.by, month: flags.month, ...periodFlags(flags) }),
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
    const shown = groups.filter(({ group }, index) => index < GROUPS_IN_A_TABLE || !group);
    if (!flags.by && offenders.length > 0) print('Worst offenders');
    printRows(flags.by ? shown : offenders, columnsOf(flags.by ?? 'name', flags), {
      flags,
      empty: flags.by
        ? 'No attempt ended in that period, and no alert opened.'
        : 'No attempt failed, and no alert opened.',
    });
    if (groups.length > shown.length)
      printNote(`${groups.length - shown.length} more are left out. Use --csv for all.`);
  }
  for (const caveat of result.caveats) printNote(caveat);
}

function summaryOf(total: Row): string {
  const { attempts, succeeded, failed, abandoned, incidents } = total;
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
  const outcomes = `: ${succeeded} succeeded (${share(total.successRate)}), ${failed} failed, ${abandoned} abandoned`;
  return `${count(attempts, 'attempt')}${attempts > 0 ? outcomes : ''}.${took && ` Time to come up: ${took}.`}\n${count(incidents, 'incident')}.${medians && ` Median time ${medians}.`}`;
}

function columnsOf(group: string, { csv }: Flags): Column<Row>[] {
  const time = (name: 'p50' | 'p95' | 'detect' | 'recover' | 'retire'): Column<Row> => ({
    name: csv ? `${name}_seconds` : name,
    value: (row) => row[`${name}Seconds`],
    show: (row) => lasted(row[`${name}Seconds`]),
  });
  const abandoned: Column<Row> = { name: 'abandoned', value: (row) => row.abandoned };
  const attempts: Column<Row>[] = [
    { name: 'attempts', value: (row) => row.attempts },
    { name: 'failed', value: (row) => row.failed },
    ...(csv ? [] : [abandoned]),
    {
      name: csv ? 'success_rate' : 'success',
      value: (row) => row.successRate,
      show: (row) => share(row.successRate),
    },
    time('p50'),
    time('p95'),
  ];
  return [
    { name: group, value: (row) => row.group, show: (row) => row.group || `(no ${group})` },
    ...(group === 'rule' ? [] : attempts),
    { name: 'incidents', value: (row) => row.incidents },
    time('detect'),
    time('recover'),
    time('retire'),
    // Last, since scripts pick the columns of CSV by their place.
    ...(csv && group !== 'rule' ? [abandoned] : []),
  ];
}
