// `nomad server members`.
import { listOf, unique } from '@stallwatch/core';
import { fromTables, type Piece } from '../../piece.ts';
import { rowsOf, type Table } from '../../text/columns.ts';
import { MEMBERS } from './layouts.ts';

/** Unset for the servers of several regions, since each region has a quorum of its own. */
export function membersIn(table: Table): Piece | undefined {
  const rows = rowsOf([table], MEMBERS);
  if (unique(rows.map(({ region }) => region)).length > 1) return undefined;
  const left = rows.filter(({ status }) => status === 'left').map(({ name = '' }) => name);
  const doubts = [
    !rows.some(({ leader }) => leader === 'true') &&
      'None of the Nomad servers that are shown is the leader. Check `nomad operator raft list-peers`.',
    left.length > 0 &&
      `It does not show whether these servers were retired, or failed and were dropped by autopilot: ${listOf(left)}.`,
  ].filter((text) => text !== false);
  const servers = rows.map(({ name, status }) => ({ Name: name, Status: status }));
  const names = rows.map(({ name = '' }) => name);
  return fromTables({ what: 'a table of Nomad servers', lists: { servers }, names, doubts }, [
    table,
  ]);
}
