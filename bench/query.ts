import type { Database } from '@stallwatch/store';
import { z } from 'zod';
import { defined } from './support.ts';

const numbersSchema = z.record(z.string(), z.number());

/** The first row of a query whose columns are all numbers. */
export const numbersOf = async (db: Database, sql: string): Promise<number[]> =>
  Object.values(numbersSchema.parse((await db.query(sql))[0]));

export const numberOf = async (db: Database, sql: string): Promise<number> =>
  defined((await numbersOf(db, sql))[0]);
