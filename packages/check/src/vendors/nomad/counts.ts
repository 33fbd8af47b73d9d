// Each of Nomad's commands ends in a certain way, and a job counts its allocations, so text that was cut shows it.
import { count, sumBy } from '@stallwatch/core';
import { rowsOf, type Layout } from '../../text/columns.ts';
import type { Block } from './blocks.ts';
import { ALLOCATIONS, DEPLOYED, EVENTS, SUMMARY } from './layouts.ts';

const has = ({ tables }: Block, layout: Layout): boolean =>
  tables.some((table) => table.layout === layout && table.rows.length > 0);

export const showsAllocations = (block: Block): boolean =>
  has(block, ALLOCATIONS) ||
  [...block.lines, ...(block.deployment?.lines ?? [])].some((line) =>
    line.includes('No allocations placed'),
  );

/** How many allocations a job's summary has as running or starting, and its table lacks. */
export function unlistedAllocations({ tables }: Block): number {
  const live = sumBy(
    rowsOf(tables, SUMMARY),
    ({ starting = 0, running = 0 }) => Number(starting) + Number(running),
  );
  const listed = rowsOf(tables, ALLOCATIONS).filter(({ status = '' }) =>
    /running|pending|unknown/.test(status),
  );
  return Math.max(0, live - listed.length);
}

/** What the text of a job, deployment, node or allocation should have and does not, if anything. */
export function missingFrom(block: Block, noun: string): string | undefined {
  const { values, lines, tables } = block;
  if (block.isHeadless) return 'its first lines';
  if (noun === 'deployment') return has(block, DEPLOYED) ? undefined : 'its task groups';
  if (noun === 'allocation') {
    const tasks = lines.filter((line) =>
      /^\s*Task ".{1,300}" is "/.test(line.replace(/ \(.*?\)/, '')),
    );
    const events = tables.filter(({ layout, rows }) => layout === EVENTS && rows.length > 0);
    return tasks.length > 0 && events.length >= tasks.length ? undefined : 'its tasks’ events';
  }
  if (noun === 'evaluation' || values.Periodic === 'true' || values.Parameterized === 'true')
    return undefined;
  if (!showsAllocations(block)) return 'its allocations';
  const unlisted = unlistedAllocations(block);
  return unlisted > 0 ? `${count(unlisted, 'allocation')} that its summary counts` : undefined;
}
