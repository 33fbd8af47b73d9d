import { keyOf, type ListName } from '@stallwatch/sources/kubernetes/saved';
import { fromTables, lacking } from '../../piece.ts';
import { readTables, type Layout, type Table } from '../../text/columns.ts';
import { CUT_LIST, failure, whereOf } from './documents.ts';
import * as layouts from './layouts.ts';
import { KINDS, type Pasted } from './pasted.ts';

const LISTS = new Map<Layout, ListName>([
  [layouts.PODS, 'pods'],
  [layouts.NODES, 'nodes'],
  [layouts.DEPLOYMENTS, 'deployments'],
  [layouts.STATEFUL_SETS, 'statefulSets'],
  [layouts.DAEMON_SETS, 'daemonSets'],
  [layouts.REPLICA_SETS, 'replicaSets'],
  [layouts.JOBS, 'jobs'],
]);

const COMMAND = /\b(?:kubectl|oc|k)\s.{0,200}?\bget\s/;
const SELECTOR = /\s(-l|--(field-)?selector)/;
const ERROR =
  /^\s*(?:Error from server(?: \((\w+)\))?:|Unable to connect to the server|The connection to the server|error: You must be logged in)/;

export function readText(lines: string[]): Pasted[] {
  const tables = readTables(lines, layouts.LAYOUTS);
  let command = '';
  const pieces = tables.flatMap((table, index): Pasted | [] => {
    const before = lines.slice(tables[index - 1]?.at ?? 0, table.at);
    const goesOn = hasKinds(table);
    command = commandIn(before) ?? (goesOn ? command : '');
    const list = LISTS.get(table.layout);
    if (!list) return [];
    const isAlone = goesOn && !hasKinds(tables[index - 1]) && !hasKinds(tables[index + 1]);
    const lack = isAlone
      ? 'the tables of the other kinds that were asked for'
      : list === 'deployments' &&
        isOfAll(command) &&
        !LISTS.has(tables[index + 1]?.layout ?? layouts.OTHER) &&
        'the ReplicaSets and all after them';
    return lacking(pieceOf(list, table, command), lack);
  });
  return [...pieces, ...messagesIn(lines), ...rolloutsIn(lines)];
}

/** A command that prints several tables, such as `get all`, puts each row's kind before its name. */
const hasKinds = (table: Table | undefined): boolean =>
  Boolean(table?.rows.some(({ name, rest }) => /^(\S+\s+)?[a-z.]+\//.test(name ?? rest ?? '')));

const isOfAll = (command: string): boolean =>
  /\sget\s(?:.*\s)?(?:\S+,)?all\b/.test(command) && !SELECTOR.test(command);

const commandIn = (lines: string[]): string | undefined =>
  lines.map((line) => line.slice(0, 500)).findLast((line) => COMMAND.test(line));

function pieceOf(list: ListName, table: Table, command: string): Pasted {
  const asked = /\s(?:-n[ =]*|--namespace[ =]+)["']?([a-z\d][a-z\d-]*)/.exec(
    command.slice(command.search(COMMAND)).split('|', 1).join(),
  )?.[1];
  const rows = table.rows.map((row) => ({
    ...row,
    name: row.name?.replace(/^.*\//, ''),
    namespace: list === 'nodes' ? undefined : (row.namespace ?? asked),
  }));
  const isHeadless = table.isHeadless && !command.includes('--no-headers');
  const where = whereOf(rows.map(({ namespace }) => namespace));
  const piece: Pasted = {
    what:
      rows.length === 1
        ? `the row of a Kubernetes ${KINDS[list]}${where}`
        : `a table of Kubernetes ${KINDS[list]}s${where}`,
    lists: { [list]: rows },
    names: rows.map((row) => `${list} ${keyOf(row)}`),
    isOfAll: isOfAll(command),
  };
  return fromTables(piece, [{ ...table, isHeadless }]);
}

const WAITING =
  /^\s*Waiting for (?:(?:deployment|daemon set) "(\S+)" )?rollout to finish: (.{1,200}?)\.*$/;
const DONE = /^\s*(?:deployment|daemon set) "(\S+)" successfully rolled out/;

/** What `kubectl rollout status` said last of each workload. */
function rolloutsIn(lines: string[]): Pasted[] {
  return lines.flatMap((line, at) => {
    const [said, name = 'a workload', progress] = WAITING.exec(line) ?? DONE.exec(line) ?? [];
    if (!said) return [];
    const doubts = progress
      ? [`The rollout of ${name} has not finished: ${progress}. To judge it, add: kubectl get all`]
      : [];
    return {
      what: 'the status of a Kubernetes rollout',
      lists: {},
      names: [name],
      lines: [at],
      doubts,
    };
  });
}

/** What `kubectl` prints in place of a table, and what is left of JSON that has lost its start. */
function messagesIn(lines: string[]): Pasted[] {
  const has = (pattern: RegExp): boolean => lines.some((line) => pattern.test(line));
  const errors = lines.flatMap((line, at) => {
    const found = ERROR.exec(line);
    return found ? { ...failure(found[1] ?? 'no answer, or no login'), lines: [at] } : [];
  });
  return [
    ...errors,
    ...(has(/^\s*No resources found\b/)
      ? [{ what: 'an empty list of Kubernetes', lists: {} }]
      : []),
    ...(has(/^\s*"kind": "List",$/) && !has(/^\s*"items": \[/)
      ? [{ what: 'the end of a list of Kubernetes', lists: {}, doubts: [CUT_LIST] }]
      : []),
  ];
}
