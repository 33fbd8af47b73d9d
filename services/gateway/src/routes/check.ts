import { getHeapStatistics } from 'node:v8';
import { checkSaved, checkSchema, isWorthReading } from '@stallwatch/check';
import { UserError } from '@stallwatch/core';
import { filesIn, type TextFile } from '@stallwatch/runtime';
import { z } from 'zod';
import { route } from '../route.ts';
import { ADDRESSES } from './addresses.ts';

/** Far less than the command takes, since this shares the alerter's memory. */
const LIMITS = { fileBytes: 4 * 2 ** 20, totalBytes: 64 * 2 ** 20 };
const MAX_RECORDS = 10_000;

const fileSchema = z.strictObject({ name: z.string().min(1).max(200), base64: z.string() });

async function* filesOf(files: z.infer<typeof fileSchema>[]): AsyncIterable<TextFile> {
  for (const { name, base64 } of files) {
    for await (const file of filesIn(name, Buffer.from(base64, 'base64'), isWorthReading, LIMITS)) {
      requireRoom();
      yield file;
    }
  }
}

/**
 * Node stops a worker that fills its heap little by little. But one large allocation near the limit,
 * such as the list of four million lines, ends the whole process. So a file is read only with room to spare.
 */
function requireRoom(): void {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  if (used > limit / 2)
    throw new UserError(
      'These files take too much memory together. Send fewer, or run `stallwatch check` on them.',
    );
}

export const check = route({
  ...ADDRESSES.check,
  summary:
    'The trouble in saved or pasted output, by the default rules. It stores nothing and notifies nobody',
  despiteDamage: true,
  input: z.strictObject({
    files: z
      .array(fileSchema)
      .min(1)
      .max(10)
      .describe('Up to ten, each with its `name`, and its content as `base64`'),
  }),
  output: checkSchema,
  worker: () => 'check',
  handle: async ({ files }, context) =>
    checkSaved(filesOf(files), {
      policy: await context.policyOf({}),
      at: Date.now(),
      maxRecords: MAX_RECORDS,
    }),
});
