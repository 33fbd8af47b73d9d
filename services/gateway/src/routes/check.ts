import { checkSaved, checkSchema } from '@stallwatch/review';
import { filesIn, type TextFile } from '@stallwatch/runtime';
import { isWorthReading } from '@stallwatch/sources';
import { z } from 'zod';
import { route } from '../route.ts';

/** Far less than the command takes, since this runs beside the alerter. */
const LIMITS = { fileBytes: 4 * 2 ** 20, totalBytes: 64 * 2 ** 20 };
const MAX_RECORDS = 10_000;

const fileSchema = z.strictObject({ name: z.string().min(1).max(200), base64: z.string() });

async function* filesOf(files: z.infer<typeof fileSchema>[]): AsyncIterable<TextFile> {
  for (const { name, base64 } of files)
    yield* filesIn(name, Buffer.from(base64, 'base64'), isWorthReading, LIMITS);
}

export const check = route({
  method: 'POST',
  path: '/v1/check',
  summary:
    'The trouble in saved or pasted output, by the default rules. It stores nothing and notifies nobody',
  access: 'read',
  despiteDamage: true,
  input: z.strictObject({ files: z.array(fileSchema).min(1).max(10) }),
  output: checkSchema,
  handle: ({ files }, context) =>
    checkSaved(filesOf(files), {
      policy: context.policyOf({}),
      at: Date.now(),
      maxRecords: MAX_RECORDS,
    }),
});
