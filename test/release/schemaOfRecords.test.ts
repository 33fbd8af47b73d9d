import { join } from 'node:path';
import { recordsSchema } from '@stallwatch/sources/push';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { blocksOf, read } from '../docs/pages.ts';
import { ROOT } from '../servers/process.ts';

const schema = z.toJSONSchema(recordsSchema, { io: 'input', target: 'draft-7' });

test('the schema of records is current (`npm run reference` writes it)', () =>
  expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot(
    join(ROOT, 'stallwatch.records.schema.json'),
  ));

test("it takes the manual's example, and no phase that we do not know", () => {
  const validate = new Ajv({ allowUnionTypes: true }).compile(schema);
  expect(validate(JSON.parse(blocksOf(read('docs/sources/custom.md'), 'json')[0]))).toBe(true);
  expect(validate([{ id: 'a', phase: 'fine' }])).toBe(false);
});
