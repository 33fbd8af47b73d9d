import type { Api, TargetFlags } from '@stallwatch/app';
import { compareText, formatDuration, localTime, SECOND, UserError } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import { readText } from '@stallwatch/runtime';
import { withApi } from '../api.ts';
import { listCandidates } from '../names.ts';
import { printRows, timeColumn, type Column, type FormatFlags } from '../table.ts';
import { periodFlags, print, printJson, printNote } from '../terminal.ts';

type Flags = TargetFlags & FormatFlags & { from?: string; to?: string };

/** The timeline of what is called `name`, or else of the subject of the alert with that id. */
async function findTimeline(
  api: Api,
  name: string | undefined,
  period: object,
): Promise<Output<'timeline'>> {
  try {
    return await api('timeline', { name, ...period });
  } catch (error) {
    if (!(
      error instanceof UserError &&
      error.code === 'NOT_FOUND' &&
      /^[0-9a-f]{6,}$/.test(name ?? '')
    ))
      throw error;
    const { alert } = await api('alert', { id: name }).catch(() => Promise.reject(error));
    return api('timeline', { name: `${alert.site}:${alert.subject.id}`, ...period });
  }
}

export async function timeline(name: string | undefined, flags: Flags): Promise<void> {
  const period = periodFlags(flags);
  const result = await withApi(flags, (api) => findTimeline(api, name, period)).catch(
    listCandidates,
  );
  const columns: Column<(typeof result.entries)[number]>[] = [
    timeColumn('at', ({ at }) => at),
    {
      name: 'type',
      value: ({ type }) => type,
      style: ({ type }) => (type === 'alert' || type === 'source' ? 'red' : undefined),
    },
    { name: 'who', value: ({ source }) => source },
    { name: 'about', value: (entry) => entry.name },
    { name: 'what', value: ({ text }) => text },
  ];
  const entries = [...result.entries, ...result.workloads].sort((a, b) => compareText(a.at, b.at));
  printRows([...result.earlier, ...entries], columns, {
    flags,
    json: result,
    empty: name
      ? 'Nothing happened to it in that period.'
      : `No change is stored from ${localTime(result.from)} to ${localTime(result.to)}.`,
  });
  if (result.truncated)
    printNote('The earliest entries are left out. Choose a shorter period with --from and --to.');
  if (flags.json ?? flags.csv) return;
  if (result.disagreements.length > 0) print();
  for (const { from, to } of result.disagreements) {
    const lasted = formatDuration(Date.parse(to ?? result.to) - Date.parse(from));
    print(
      `The witnesses disagreed for ${lasted} from ${localTime(from)}${to ? '' : ', and still did when the period ended'}.`,
    );
  }
}

export async function report(
  alert: string | undefined,
  flags: Flags & { brief?: boolean },
): Promise<void> {
  if (!alert && !flags.from && !flags.brief)
    throw new UserError(
      'Name an alert, give a period with --from and --to, or ask for a handover with --brief.',
    );
  const result = await withApi(flags, (api) =>
    api('report', { alert, brief: flags.brief && 'true', ...periodFlags(flags) }),
  );
  if (flags.json) printJson(result);
  else print(result.markdown.trimEnd());
}

export async function durations(flags: Flags & { by?: string }): Promise<void> {
  const { items } = await withApi(flags, (api) =>
    api('durations', { by: flags.by, ...periodFlags(flags) }),
  );
  type Row = (typeof items)[number];
  const time = (name: 'p50' | 'p95'): Column<Row> => ({
    name: flags.csv ? `${name}_seconds` : name,
    value: (row) => row[`${name}Seconds`],
    show: (row) => formatDuration(row[`${name}Seconds`] * SECOND),
  });
  const columns: Column<Row>[] = [
    { name: 'source', value: ({ source }) => source },
    ...(flags.by && flags.by !== 'source'
      ? [{ name: flags.by, value: ({ group }: Row) => group }]
      : []),
    { name: 'stage', value: ({ stage }) => stage },
    { name: 'samples', value: ({ samples }) => samples },
    time('p50'),
    time('p95'),
  ];
  printRows(items, columns, {
    flags,
    empty: 'No machine has been seen through a whole stage yet.',
  });
}

export async function sql(query: string, flags: Flags): Promise<void> {
  const text = query === '-' ? await readText('-') : query;
  const { columns, rows } = await withApi(flags, (api) => api('sql', { query: text }));
  const json = rows.map((row) =>
    Object.fromEntries(columns.map((name, index) => [name, row[index]])),
  );
  printRows(
    rows,
    columns.map((name, index) => ({ name, value: (row) => row[index] })),
    { flags, json, empty: 'No rows.', widest: Infinity },
  );
}
