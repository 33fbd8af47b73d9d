import { exceededJsonLimit, RemoteError, tryParseTrustedJson } from '@stallwatch/runtime';
import { MAX_RECORDS } from './record.ts';

export const MAX_BYTES = 8 * 2 ** 20;
/** Size alone does not bound the time to parse: 8 MiB holds nearly three million `{}`. */
const MAX_VALUES = 20 * MAX_RECORDS;

const SHAPE = 'Give one JSON array of records and nothing else, or [] if there are none.';
export const TOO_LARGE_HINT =
  'Leave out fields that stallwatch does not use, or split the list between several sources.';

/** The unchecked records in a command's output or a request's body. Errors do not quote it, since it may be anything. */
export function parseList(text: string): unknown[] {
  if (text.trim() === '') throw new RemoteError('the list is missing: there is no text', SHAPE);
  const tally = { values: 0, collections: 0 };
  const excess =
    exceededJsonLimit(text, tally) ??
    (tally.values > MAX_VALUES && `has over ${MAX_VALUES} values`);
  if (excess) throw new RemoteError(`the list ${excess}`, TOO_LARGE_HINT);
  const list = tryParseTrustedJson(text);
  if (list === undefined)
    throw new RemoteError(
      'the list is not valid JSON',
      `${SHAPE} Print any other text to standard error. \`jq -s\` makes an array of one record a line.`,
    );
  if (!Array.isArray(list))
    throw new RemoteError(
      'the list is not a JSON array',
      `${SHAPE} A single record needs its brackets too, which ConvertTo-Json drops without -AsArray.`,
    );
  if (list.length > MAX_RECORDS)
    throw new RemoteError(`the list has over ${MAX_RECORDS} records`, TOO_LARGE_HINT);
  return list;
}
