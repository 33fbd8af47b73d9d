// Turns the tables of `juju status` into what `--format yaml` would have said, as far as they tell.
import { readTables, rowsOf, type Layout, type Table } from '../../text/columns.ts';
import { unreadRows, type Piece } from '../../piece.ts';
import type { Fields } from './cliStatus.ts';
import {
  APPLICATIONS,
  LAYOUTS,
  MACHINES,
  MODELS,
  OTHERS,
  RELATIONS,
  SAAS,
  STORAGE,
  UNITS,
} from './layouts.ts';
import { nested, recognise } from './saved.ts';

type Row<L> = L extends Layout<infer Key> ? Partial<Record<Key, string>> : never;

/** `--format line` prints a unit as `- db/0: 192.0.2.1 (agent:idle, workload:active)`. */
const asRow = (line: string): string =>
  line.replace(/^\s*- (\S{1,200}\/\d+\*?): .{0,200}?\(agent:(\w+), workload:(\w+)\).*/, '$1 $3 $2');

export function readText(lines: string[]): Piece[] {
  const printings: Table[][] = [];
  for (const table of readTables(lines.map(asRow), LAYOUTS)) {
    const current = printings.at(-1) ?? [];
    const isRepeat =
      lines[table.at]?.match(table.layout.heading) &&
      current.some(({ layout }) => layout === table.layout);
    if (current.length === 0 || table.layout === MODELS || isRepeat) printings.push([table]);
    else current.push(table);
  }
  return printings.flatMap((tables) => pieceOf(tables) ?? []);
}

function pieceOf(tables: Table[]): Piece | undefined {
  const [model] = rowsOf(tables, MODELS);
  const machines = new Map(rowsOf(tables, MACHINES).map((row) => [row.id ?? '', machineOf(row)]));
  const units = tables.filter(({ layout }) => layout === UNITS);
  const inPods = units.some(({ keys }) => !keys.includes('machine'));
  const applications = applicationsOf(tables, inPods);
  const doubts = [
    ...unreadRows(tables.filter(({ layout }) => layout !== OTHERS)),
    ...unjudged(tables),
  ];
  if (!model && machines.size + applications.size + doubts.length === 0) return undefined;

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
  // A model's heading can be pasted with only some of its sections.
  const isWhole = model !== undefined && (inPods || machines.size > 0 || applications.size === 0);
  const models = (lists.models as { summary: Fields }[]).map((entry) => ({
    ...entry,
    summary: { ...entry.summary, name: model?.model },
    isWhole,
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
  };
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
  for (const { name, status, scale = '', message } of rowsOf(tables, APPLICATIONS)) {
    const wanted = inPods ? Number(scale.split('/').at(-1)) : undefined;
    Object.assign(called(name), {
      'application-status': status && { current: status, message },
      scale: wanted,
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
