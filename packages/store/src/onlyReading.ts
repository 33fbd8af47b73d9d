import { UserError } from '@stallwatch/core';
import { z } from 'zod';
import { select, type Database } from './database.ts';

const READS = /^(SELECT|WITH|SHOW|DESCRIBE|EXPLAIN|EXISTS|CHECK|\()/;
const TOUCHES_FILES = /\bINTO OUTFILE\b|\bfile\(/i;

/**
 * Refuses what ClickHouse's `readonly` lets through. With it, the embedded engine still writes a file
 * for INTO OUTFILE, reads one for `file()`, and obeys SYSTEM STOP MERGES, KILL QUERY and USE.
 */
export async function requireOnlyReading(db: Database, sql: string): Promise<void> {
  // The engine's own parser takes one statement only, and gives it without comments or literals.
  const [{ statement } = { statement: '' }] = await select(
    db,
    z.object({ statement: z.string() }),
    'SELECT normalizeQuery(formatQuerySingleLine({sql:String})) AS statement',
    { sql },
  );
  if (READS.test(statement) && !TOUCHES_FILES.test(statement)) return;
  throw new UserError(
    'it may only read tables, with SELECT, SHOW, DESCRIBE or EXPLAIN. To save a result, use --csv or --json and redirect the output',
  );
}
