import type { Reading } from '@stallwatch/core';
import { eachPaced, mapPaced } from '@stallwatch/runtime/pace';
import { ReadingBuilder } from '../readingBuilder.ts';
import type { Config } from './config.ts';
import { parseList } from './list.ts';
import { checkRecord } from './record.ts';
import { Translation } from './translate.ts';

export { MAX_BYTES, TOO_LARGE_HINT } from './list.ts';
export { recordsSchema } from './record.ts';

export type PushedSource = Config & { token: string };

export const isPushed = (source: { type: string; token?: string }): source is PushedSource =>
  source.type === 'custom' && source.token !== undefined;

/** As `read` does for a poll, but with pauses, since a gateway has heartbeats to answer meanwhile. */
export async function translatePush(
  source: PushedSource,
  text: string,
): Promise<{ reading: Reading; records: unknown[] }> {
  const items = await mapPaced(parseList(text), checkRecord);
  const reading = new ReadingBuilder(source.name, Date.now(), source);
  const translation = new Translation(items, reading, source.witness);
  await eachPaced(items, (item) => translation.add(item));
  translation.finish();
  return { reading: reading.finish(), records: items };
}
