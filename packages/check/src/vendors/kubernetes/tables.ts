import { truncate } from '@stallwatch/core';
import { keyOf, type ListName } from '@stallwatch/sources/kubernetes/saved';
import { unreadRows } from '../../piece.ts';
import { readTables, type Layout, type Table } from '../../text/columns.ts';
import { isCut } from '../../text/paste.ts';
import { CUT_LIST, failure, whereOf } from './documents.ts';
import * as layouts from './layouts.ts';
import { KINDS, naming, type Pasted } from './pasted.ts';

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
const ERROR =
  /^\s*(?:Error from server(?: \((\w+)\))?:|Unable to connect to the server|The connection to the server|error: You must be logged in)/;

export function readText(lines: string[]): Pasted[] {
  const tables = readTables(lines, layouts.LAYOUTS);
  let command = '';
  const pieces = tables.flatMap((table, index): Pasted | [] => {
    const before = lines.slice(tables[index - 1]?.at ?? 0, table.at);
    // `get all` prints several tables, whose names have their kinds.
    const goesOn = table.rows.some(({ name, rest }) =>
      /^(\S+\s+)?[a-z.]+\//.test(name ?? rest ?? ''),
    );
    command = commandIn(before) ?? (goesOn ? command : '');
    const list = LISTS.get(table.layout);
    return list ? pieceOf(list, table, command, lines[table.at] ?? '') : [];
  });
  const unread = tables
    .filter(({ layout }) => layout === layouts.OTHER)
    .map(({ at }) => `"${truncate((lines[at] ?? '').trim().replace(/\s+/g, ' '), 60)}"`);
  const doubts = [
    ...naming(unread, 'These tables are read only as JSON or YAML, if at all'),
    ...(lines.some(isCut)
      ? ['Lines were cut out of Kubernetes’s output, and could hide trouble.']
      : []),
  ];
  // On each, since any of them may give way to a later printing.
  for (const piece of pieces) piece.doubts?.unshift(...doubts);
  return [...pieces, ...messagesIn(lines)];
}

const commandIn = (lines: string[]): string | undefined =>
  lines.map((line) => line.slice(0, 500)).findLast((line) => COMMAND.test(line));

function pieceOf(list: ListName, table: Table, command: string, first: string): Pasted {
  const asked = /\s(?:-n[ =]*|--namespace[ =]+)["']?([a-z\d][a-z\d-]*)/.exec(
    command.slice(command.search(COMMAND)).split('|', 1).join(),
  )?.[1];
  const rows = table.rows.map((row) => ({
    ...row,
    name: row.name?.replace(/^.*\//, ''),
    namespace: list === 'nodes' ? undefined : (row.namespace ?? asked),
  }));
  const isHeadless = !table.layout.heading.test(first);
  const isFiltered =
    (isHeadless && !command.includes('--no-headers')) || /\|\s*(e?grep|head|tail)\b/.test(command);
  // Such a table does not take the place of a longer one before it.
  const isSome = isFiltered || /\s(-l|--(field-)?selector)/.test(command);
  const where = whereOf(rows.map(({ namespace }) => namespace));
  return {
    what:
      rows.length === 1
        ? `the row of a Kubernetes ${KINDS[list]}${where}`
        : `a table of ${isSome ? 'some ' : ''}Kubernetes ${KINDS[list]}s${where}`,
    lists: { [list]: rows },
    names: rows.map((row) => `${list} ${keyOf(row)}`),
    doubts: [
      ...unreadRows([table]),
      ...(isFiltered
        ? [`Only some rows of the table of ${KINDS[list]}s are shown. Check all of it.`]
        : []),
    ],
  };
}

/** What `kubectl` prints in place of a table, and what is left of JSON that has lost its start. */
function messagesIn(lines: string[]): Pasted[] {
  const has = (pattern: RegExp): boolean => lines.some((line) => pattern.test(line));
  const errors = lines.flatMap((line) => {
    const found = ERROR.exec(line);
    return found ? failure(found[1] ?? 'no answer, or no login') : [];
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
