// Divides the text of Nomad's commands into what tells of one job, deployment, node, allocation or evaluation.
import { rowsOf, type Table } from '../../text/columns.ts';
import { NO_ID } from '../../piece.ts';
import { DEPLOYED, SUMMARY } from './layouts.ts';
import { NO_JOB } from './textParts.ts';

export const BLOCK_START = /\bID\s+= \S/;

/** From a line such as `ID = web`, a fence or a prompt, up to the next. */
export interface Block {
  /** The index of its first line. */
  first: number;
  lines: string[];
  /** Its `Key = value` lines. */
  values: Partial<Record<string, string>>;
  tables: Table[];
  /** The deployment that `job status` shows under its job. */
  deployment?: Block;
  /** Its first lines were not pasted, and `values` has guesses for them. */
  isHeadless?: boolean;
}

const isStart = (line = ''): boolean => /^\s*ID\s+= \S/.test(line);

export function blocksIn(lines: string[], tables: Table[]): Block[] {
  const bounds = lines.flatMap((line, index) =>
    index === 0 || isStart(line) || /^\s*(?:```|\S*[$#>] +nomad )/.test(line.slice(0, 200))
      ? index
      : [],
  );
  const blocks: Block[] = [];
  let next = 0;
  for (const [n, first] of bounds.entries()) {
    const end = bounds[n + 1] ?? lines.length;
    const own: Table[] = [];
    for (let table; (table = tables[next]) && table.at < end; next++) own.push(table);
    const text = lines.slice(first, end);
    const hasHead = isStart(text[0]);
    const block = { first, lines: text, values: hasHead ? valuesIn(text) : {}, tables: own };
    const job = blocks.at(-1);
    if (
      hasHead &&
      job?.values.ID &&
      job.lines.some((line) => /^\s*(Latest|Active) Deployment/.test(line)) &&
      !job.deployment
    )
      Object.assign(job, { deployment: block, tables: [...job.tables, ...own] });
    else blocks.push(block);
  }
  return blocks;
}

function valuesIn(lines: string[]): Block['values'] {
  const pairs = lines.flatMap((line) => {
    const [, key, value] = /^\s*([A-Z][\w ]{0,30}?)\s+= (.+)/.exec(line) ?? [];
    return key && value !== '<none>' ? [[key, value] as const] : [];
  });
  return Object.fromEntries(pairs.reverse());
}

/** The titles of sections whose tables are of resources, addresses and the like. */
const SECTION =
  /^\s*[A-Z][\w ()="]{0,60}?(?:Resources|Utilization|Events|Summary|Jobs|Attempts|Annotations|Addresses|Volumes|Networks|Stats|Metrics|Checks|Attributes)(?: \(.*\))?:?$|^\s*(?:Drivers|Tasks)$/;

/**
 * The indexes of its fields, and of the headings of the tables that we know and do not judge. Their
 * rows are left out, so that a check's `failure` is not passed over.
 */
export function linesReadIn({ first, lines, deployment }: Block): number[] {
  let previous = '';
  const own = lines.flatMap((line, index) => {
    const text = line.slice(0, 200);
    const isRead = /^\s*[A-Z][\w ]{0,30}?\s+=/.test(text) || (text && SECTION.test(previous));
    previous = text || previous;
    return isRead ? first + index : [];
  });
  return deployment ? [...own, ...linesReadIn(deployment)] : own;
}

/** A block whose first lines were not pasted, if its sections show it to be a job or a deployment. */
export function withAssumedHead(block: Block): Block | undefined {
  const { lines, tables } = block;
  const assume = (head: Block['values']): Block => ({
    ...block,
    isHeadless: true,
    values: { ...head, ...valuesIn(lines) },
  });
  if (
    tables.some(({ layout }) => layout === SUMMARY) ||
    lines.some((line) => line.trim() === 'Placement Failure')
  )
    return assume({ ID: NO_JOB, Type: 'service', Priority: '50', Status: 'running' });
  if (!tables.some(({ layout }) => layout === DEPLOYED)) return undefined;
  const isDone = rowsOf(tables, DEPLOYED).every(
    ({ healthy, desired }) => Number(healthy) >= Number(desired),
  );
  const Status = isDone ? 'successful' : 'running';
  return assume({ ID: NO_ID, Status, Description: `Deployment is ${Status}` });
}
