// Turns the tables of `juju status` into what `--format yaml` would have said, as far as they tell.
import { groupBy } from '@stallwatch/core';
import { readTables, rowsOf, type Layout, type Table } from '../../text/columns.ts';
import { unreadRows, type Piece } from '../../piece.ts';
import { fields, type Fields } from './cliStatus.ts';
import { missingFrom, named } from './counts.ts';
import {
  APPLICATIONS,
  LAYOUTS,
  MACHINES,
  MODEL_LIST,
  MODELS,
  OTHERS,
  RELATIONS,
  SAAS,
  STORAGE,
  UNITS,
} from './layouts.ts';
import { modelsInTable } from './models.ts';
import { nested, recognise, type Entry } from './saved.ts';

type Row<L> = L extends Layout<infer Key> ? Partial<Record<Key, string>> : never;

/** `--format line` prints a unit as `- db/0: 192.0.2.1 (agent:idle, workload:active)`. */
const asRow = (line: string): string =>
  line.replace(/^\s*- (\S{1,200}\/\d+\*?): .{0,200}?\(agent:(\w+), workload:(\w+)\).*/, '$1 $3 $2');

export function readText(lines: string[]): Piece[] {
  const printings: Table[][] = [];
  const all = readTables(lines.map(asRow), LAYOUTS);
  for (const table of all.filter(({ layout }) => layout !== MODEL_LIST)) {
    const current = printings.at(-1) ?? [];
    const isRepeat = !table.isHeadless && current.some(({ layout }) => layout === table.layout);
    if (current.length === 0 || table.layout === MODELS || isRepeat) printings.push([table]);
    else current.push(table);
  }
  return [
    ...all.filter(({ layout }) => layout === MODEL_LIST).map((one) => modelsInTable(one, lines)),
    ...printings.flatMap((tables) => pieceOf(tables, lines) ?? []),
  ];
}

function pieceOf(tables: Table[], lines: string[]): Piece | undefined {
  const [model] = rowsOf(tables, MODELS);
  const machines = new Map(rowsOf(tables, MACHINES).map((row) => [row.id ?? '', machineOf(row)]));
  const units = tables.filter(({ layout }) => layout === UNITS);
  const inPods = units.some(({ keys }) => !keys.includes('machine'));
  const applications = applicationsOf(tables, inPods);
  const doubts = [
    ...unreadRows(tables.filter(({ layout }) => layout !== OTHERS)),
    ...unjudged(tables),
  ];
  const hasBareHeading = tables.some(({ layout, rows }) => layout !== OTHERS && rows.length === 0);
  if (!model && !hasBareHeading && machines.size + applications.size + doubts.length === 0)
    return undefined;

  const status = {
    model: {
      name: model?.model ?? '',
      controller: model?.controller,
      type: inPods ? 'caas' : undefined,
      'model-status': modelStatusOf(model?.notes),
    },
    machines: nested(machines),
    applications: Object.fromEntries(applications),
  };
  const { lists = {}, names } = recognise(status, true) ?? {};
  const missing = missingFromTables(tables, status, lines);
  const isWhole = model !== undefined && missing.length === 0;
  const models = (lists.models as Entry[]).map((entry) => ({
    ...entry,
    summary: { ...entry.summary, name: model?.model },
    isWhole,
    missing,
  }));
  return {
    what: model
      ? `a status table of Juju model ${model.model ?? ''}`
      : 'part of a status table of Juju',
    lists: { models },
    names: model
      ? names
      : [
          ...machines.keys(),
          ...rowsOf(tables, UNITS).map(({ name = '' }) => name.replace('*', '')),
        ],
    doubts,
    lines: tables.flatMap((table) => (table.layout === OTHERS ? [] : table.lines)),
    ...(missing.length > 0 && { extent: 'some' }),
  };
}

function missingFromTables(tables: Table[], status: Fields, lines: string[]): string[] {
  const rows = rowsOf(tables, APPLICATIONS);
  const listed = new Set(rows.map(({ name }) => name));
  const unlisted = Object.keys(fields(status.applications)).filter((name) => !listed.has(name));
  const scales = new Map(rows.map(({ name = '', scale }) => [name, scaleOf(scale).wanted]));
  const has = (layout: Layout): boolean => tables.some((table) => table.layout === layout);
  const last = tables.findLast(({ layout }) => layout !== OTHERS);
  const below = lines.slice(last?.lines.at(-1), (last?.lines.at(-1) ?? 0) + 6);
  // Juju 2.0 prints every heading of an empty model, and later releases say that it is empty.
  const isEmpty = last?.layout === MACHINES && rows.length === 0 && has(APPLICATIONS);
  const endsEarly =
    last?.layout === MODELS
      ? !below.some((line) => /Model "\S+" is empty/.test(line))
      : last?.rows.length === 0 && !isEmpty;
  const row = last?.rows.at(-1) ?? {};
  const endsInRow = last?.keys.includes('base') && row.id && !(row.base ?? row.zone ?? row.message);
  return [
    ...missingFrom(status, scales),
    ...named('application', unlisted),
    ...(rows.some(({ scale }) => !scale) && !has(UNITS) ? ['the units'] : []),
    ...(endsInRow ? ['the end of its last row'] : []),
    ...(endsEarly ? ['all that follows its last heading'] : []),
  ];
}

/** `2/3` is two units whose agents run, of three. */
function scaleOf(cell = '0'): { present: number; wanted: number } {
  const [present = 0, wanted = present] = cell.split('/').map(Number);
  return { present, wanted };
}

/** The model's note is its status message, unless that is only news of an upgrade. */
function modelStatusOf(message = ''): Fields | undefined {
  const states = {
    destroying: /destroy|tearing down/,
    busy: /^migrating/,
    suspended: /^suspended/,
  };
  const current = Object.entries(states).find(([, pattern]) => pattern.test(message))?.[0];
  return current ? { current, message } : undefined;
}

function machineOf({
  state = 'pending',
  instance = '',
  base = '',
  version,
  message = '',
}: Row<typeof MACHINES>): Fields {
  const hasFailed =
    state !== 'started' &&
    (state === 'provisioning error' ||
      /^Failed deployment/.test(message) ||
      (state === 'down' && instance === 'pending'));
  const isUp = /^(Deployed|Running|ACTIVE|Container started|running)$/.test(message);
  const [name, channel] = base.split(/[@:]/);
  return {
    // In a table the message is the instance's, unless the agent is in error.
    'juju-status': {
      current: state === 'provisioning error' ? 'down' : state,
      version,
      message: state === 'error' ? message : undefined,
    },
    'machine-status': {
      current: hasFailed ? 'provisioning error' : isUp ? 'running' : 'pending',
      message,
    },
    'instance-id': instance,
    // On MAAS the table has the host's name in place of its id.
    hostname: /^[a-z][\w.-]*$/i.test(instance) && instance !== 'pending' ? instance : undefined,
    ...(channel ? { base: { name, channel } } : { series: name }),
  };
}

function unitOf({ workload, agent, machine, message = '' }: Row<typeof UNITS>): Fields {
  if (!workload) return { 'agent-state': agent, 'agent-state-info': message, machine };
  const [, hook, rest] = (agent === 'executing' && /^\(([\w-]+)\) ?(.*)/.exec(message)) || [];
  // Hooks run all the time on a unit that is well, and a table does not say for how long.
  const doing =
    hook && workload !== 'active' && workload !== 'unknown' ? `running ${hook} hook` : undefined;
  return {
    'juju-status': {
      current: agent,
      message: agent === 'executing' ? doing : agent === 'idle' ? undefined : message,
    },
    'workload-status': {
      current: workload === 'running' ? 'active' : workload === 'unset' ? 'unknown' : workload,
      message: rest ?? message,
    },
    machine,
  };
}

function applicationsOf(tables: Table[], inPods: boolean): Map<string, Fields> {
  const applications = new Map<
    string,
    Fields & { units: Fields; relations: Record<string, string[]> }
  >();
  const called = (name = '') => {
    const application = applications.get(name) ?? {
      units: {},
      relations: Object.create(null) as Record<string, string[]>,
    };
    applications.set(name, application);
    return application;
  };
  const units = groupBy(rowsOf(tables, UNITS), ({ name }) => name?.split('/')[0]);
  for (const { name, status, scale, message } of rowsOf(tables, APPLICATIONS)) {
    const { present, wanted } = scaleOf(scale);
    Object.assign(called(name), {
      'application-status': status && { current: status, message },
      // A row that was cut is no missing pod.
      scale: inPods && (units.get(name)?.length ?? 0) >= present ? wanted : undefined,
    });
  }
  let machine: string | undefined;
  for (const row of rowsOf(tables, UNITS)) {
    const name = row.name?.replace('*', '') ?? '';
    // A subordinate has no machine of its own, and comes under its principal.
    machine =
      row.machine ??
      (row.agent === 'allocating' && row.workload === 'waiting' && /machine/.test(row.message ?? '')
        ? undefined
        : machine);
    called(name.split('/')[0]).units[name] = unitOf({ ...row, machine });
  }
  // A principal can be blocked for reasons of its own while a subordinate fails.
  const relations = rowsOf(tables, RELATIONS).filter(({ type }) => type !== 'subordinate');
  for (const { provider = '', requirer = '' } of relations) {
    const [[from = '', endpoint = ''], [to = '']] = [requirer.split(':'), provider.split(':')];
    const own = applications.get(from)?.relations;
    if (own) (own[endpoint] ??= []).push(to);
  }
  return applications;
}

/** What these sections show to be wrong, though no rule judges it. */
function unjudged(tables: Table[]): string[] {
  const tell = (what: string, state = '', message = ''): string =>
    `${what} is ${[state, message].filter(Boolean).join(': ')}, which stallwatch does not judge.`;
  return [
    ...rowsOf(tables, STORAGE)
      .filter(({ status }) => status === 'error')
      .map(({ id = '', message }) => tell(`Storage ${id}`, 'in error', message)),
    ...rowsOf(tables, SAAS)
      .filter(({ status = '' }) => /error|terminated|blocked/.test(status))
      .map(({ name = '', status }) => tell(`The remote application ${name}`, status)),
    ...rowsOf(tables, RELATIONS)
      .filter(({ message = '' }) => /^(error|suspended|broken)/.test(message))
      .map(({ provider = '', message }) => tell(`The relation of ${provider}`, message)),
  ];
}
