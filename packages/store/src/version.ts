import { UserError } from '@stallwatch/core';
import { z } from 'zod';
import { select, type Database } from './database.ts';

/** The oldest release that the tests run the SQL on. */
const OLDEST = { year: 25, month: 8 };

const rowSchema = z.object({ version: z.string() });

/** Refuses a server that is too old, which could take the schema and then fail on a query. */
export async function checkVersion(db: Database): Promise<void> {
  const [row] = await select(db, rowSchema, 'SELECT version() AS version');
  const version = row?.version ?? '';
  const [year = NaN, month = NaN] = version.split('.').map((part) => parseInt(part));
  if (year < OLDEST.year || (year === OLDEST.year && month < OLDEST.month)) {
    throw new UserError(
      `ClickHouse ${version} is too old for stallwatch. Upgrade the server to ${OLDEST.year}.${OLDEST.month} or later.`,
    );
  }
}
