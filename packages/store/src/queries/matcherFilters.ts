import {
  isLabelKey,
  keysOf,
  labelIn,
  matchOfFilters,
  patternsOf,
  type MatcherFilters,
} from '@stallwatch/core';
import { z } from 'zod';
import type { Params } from '../database.ts';

const label = z
  .string()
  .max(400)
  .regex(/^(?!=)/, 'write KEY=VALUE, such as team=ci');

export const matcherFilterKeys = {
  id: z
    .string()
    .max(1000)
    .optional()
    .describe("The id of any witness's record, or the vendor's own id for it. `*` is any text"),
  label: label
    .or(z.array(label).max(20))
    .optional()
    .describe('`KEY=VALUE` of a label, where `*` is any text, or just `KEY`. It can be repeated'),
};

/** SQL for what a row has: arrays of its records' ids and phases, and a map of its labels. */
type Columns = Record<'id' | 'phase' | 'labels', string>;

const asLike = (glob: string): string =>
  glob
    .toLowerCase()
    .replace(/[\\%_]/g, '\\$&')
    .replace(/\*+/g, '%');

/** A condition for each key of these filters, which holds where its matcher would fit. */
export function matcherConditions(
  filters: MatcherFilters,
  columns: Columns,
): { conditions: string[]; params: Params } {
  const match = matchOfFilters(filters);
  const params: Params = {};
  const param = (value: string): string => {
    const name = `fit${Object.keys(params).length}`;
    params[name] = value;
    return `{${name}:String}`;
  };
  const conditions = keysOf(match).map((key) => {
    const fits = (value: string): string =>
      patternsOf(match, key)
        .map((glob) => `lowerUTF8(${value}) LIKE ${param(asLike(glob))}`)
        .join(' OR ');
    if (isLabelKey(key)) {
      const name = param(labelIn(key));
      return `(mapContains(${columns.labels}, ${name}) AND (${fits(`${columns.labels}[${name}]`)}))`;
    }
    return key === 'id'
      ? `arrayExists(it -> ${fits('it')} OR ${fits(`extract(it, '^[^/]+/[^/]+/(.+)$')`)}, ${columns.id})`
      : `arrayExists(it -> ${fits('it')}, ${columns.phase})`;
  });
  return { conditions, params };
}

/** As one condition on records. Any record of the same thing will do, so a server's UUID finds its orchestrator's machine too. */
export function ofMatchingSubject(
  { id, label }: MatcherFilters,
  table: string,
): { sql: string; params: Params } {
  const { conditions, params } = matcherConditions(
    { id, label },
    { id: '[id]', phase: '[phase]', labels: 'labels' },
  );
  const sql = conditions.map(
    (one) => `(site, subject) IN (SELECT site, subject FROM ${table} WHERE ${one})`,
  );
  return { sql: sql.join(' AND ') || '1', params };
}
