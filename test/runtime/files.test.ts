import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { constants, gunzipSync, gzipSync } from 'node:zlib';
import { UserError } from '@stallwatch/core';
import {
  CutShort,
  exceededJsonLimit,
  tryParseJson,
  parseConfig,
  readLines,
  readText,
} from '@stallwatch/runtime';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { findYaml } from '../../packages/check/src/text/documents.ts';
import { cleanPaste } from '../../packages/check/src/text/paste.ts';
import { scan } from '../../packages/check/src/scan.ts';
import { during, Product } from '../support/product.ts';

function saved(content) {
  const folder = during(new Product());
  return join(folder.path, folder.write('file', content));
}

/** Reads slowly, so that decompression is ahead when it fails. */
async function linesOf(content) {
  const lines = [];
  try {
    for await (const line of readLines(saved(content)))
      if (lines.push(line) % 50) await setImmediate();
    return { lines };
  } catch (error) {
    return { lines, error };
  }
}

const LINES = Array.from({ length: 5000 }, (_, n) =>
  createHash('sha1').update(`${n}`).digest('hex'),
);

describe.each([
  ['one member', gzipSync(`${LINES.join('\n')}\n`)],
  ['a member for each line', Buffer.concat(LINES.map((line) => gzipSync(`${line}\n`)))],
])('gzip with %s', (_, whole) => {
  test('is read whole', async () => expect(await linesOf(whole)).toEqual({ lines: LINES }));

  test.each([2, 12, 1001, 70_001, -9, -1])('cut at %i gives every whole line', async (at) => {
    const cut = whole.subarray(0, at);
    const kept = gunzipSync(cut, { finishFlush: constants.Z_SYNC_FLUSH }).toString();
    const { lines, error } = await linesOf(cut);
    expect(lines).toEqual(kept.split('\n').slice(0, -1));
    expect(error).toBeInstanceOf(CutShort);
    await expect(readText(saved(cut))).rejects.toThrow('its gzip data is cut short');
  });

  test('that is damaged is refused, and not taken for cut', async () => {
    const { error } = await linesOf(Buffer.from(whole).fill(7, 200, 300));
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toContain('its gzip data is damaged');
  });

  test('may be padded with zeros', async () => {
    expect(await linesOf(Buffer.concat([whole, Buffer.alloc(200_000)]))).toEqual({ lines: LINES });
  });
});

test('an empty file, gzipped or not, has no lines', async () => {
  for (const content of ['', gzipSync('')]) {
    expect(await linesOf(content)).toEqual({ lines: [] });
    expect(await readText(saved(content))).toBe('');
  }
});

test.each(['\r\n', '\r\r\n', 'é\n'])('%j is whole across two pieces of a file', async (ending) => {
  const start = 'a'.repeat(2 ** 16 - 1);
  const first = start + ending.trim();
  expect(await linesOf(`${start}${ending}b`)).toEqual({ lines: [first, 'b'] });
  expect(await readText(saved(`${start}${ending}b`))).toBe(`${first}\nb`);
});

test('UTF-16 is known by its byte order mark, inside gzip too', async () => {
  const text = Buffer.from('\uFEFFé\r\n', 'utf16le');
  for (const content of [gzipSync(text), Buffer.from(text).swap16()]) {
    expect(await readText(saved(content))).toBe('é\n');
    expect(await linesOf(content)).toEqual({ lines: ['é'] });
  }
});

test('a configuration that is not UTF-8 is refused at that line, unless only a comment shows it', async () => {
  const read = async (text, encoding) => config(await readText(saved(Buffer.from(text, encoding))));
  expect(await read('# café\na: 1 # café', 'latin1')).toEqual({ a: 1 });
  await expect(read('a: 1\npassword: café', 'latin1')).rejects.toThrow(/line 2: .*UTF-8/);
  await expect(read('a: 1', 'utf16le')).rejects.toThrow(/line 1: .*UTF-8/);
});

test('colour is taken out of a long file', () => {
  const text = `[${'\u001B[1;32m"a"\u001B[0m,'.repeat(50_000)}1]`;
  expect(JSON.parse(cleanPaste(text))).toHaveLength(50_001);
});

const scanned = (text) => scan('file', text, { at: 0, onRecords() {} });
const list = (item, length) => `[${`${item},`.repeat(length - 1)}${item}]`;
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);

test.each([
  ['nests over 64 levels deep', () => nested(65)],
  ['has over 1,000,000 entries in one list or object', () => list(1, 1_000_001)],
  ['has over 4,000,000 lists and objects', () => list(list('{}', 900_000), 5)],
  ['has over 20,000,000 values', () => list(list(1, 900_000), 23)],
])('JSON that %s is not parsed', (excess, make) => {
  const text = make();
  expect([exceededJsonLimit(text), tryParseJson(text)]).toEqual([excess, undefined]);
  expect(() => scanned(text)).toThrow(`file: the JSON ${excess}. Check`);
});

test('JSON at a limit is parsed, and brackets in a string do not count', () => {
  expect(tryParseJson(nested(64))).toBeDefined();
  expect(tryParseJson(JSON.stringify(['\\', `"${'['.repeat(100)}`]))).toHaveLength(2);
});

test('the limits are for all the documents of a file together', () => {
  expect(() => scanned(`${list('{}', 900_000)}\n`.repeat(5))).toThrow('4,000,000');
  expect(() => scanned('{}\n'.repeat(100_001))).toThrow('over 100,000 documents');
});

const chain = (length, link) =>
  `model: &a0 {x: 1}\n${Array.from({ length }, (_, n) => `k${n}: &a${n + 1} ${link(`*a${n}`)}\n`).join('')}`;
/** Only YAML that has a vendor's keys is parsed. */
const asStatus = (text) => `${text}\nagent-state: started`;
const config = (text, schema = z.unknown()) => parseConfig(schema, { name: 'file', text, env: {} });

const MULTIPLYING = chain(12, (alias) => list(alias, 9));

test.each([
  ['aliases that multiply', MULTIPLYING],
  ['aliases that nest', chain(70, (alias) => `[${alias}]`)],
  ['an alias in its own anchor', 'model: m\nb: &a [*a]'],
  ['a long text repeated', `model: &a ${'x'.repeat(1e5)}\nb: ${list('*a', 100)}`],
  ['too much text', `model: ${'x'.repeat(2 ** 23)}`],
])('saved YAML with %s is refused', (_, text) => {
  expect(() => scanned(asStatus(text))).toThrow(UserError);
  expect(() => scanned(asStatus(text))).toThrow('over 8 MiB or 64 levels');
});

test.each([
  ['aliases that multiply', MULTIPLYING],
  ['merges that multiply', chain(12, (alias) => `{<<: ${list(alias, 9)}}`)],
  ['an alias in its own anchor', 'model: m\nb: &a [*a]'],
  ['a merge of no map', 'model: &a m\nb: {<<: *a}'],
])('a configuration with %s is refused', (_, text) => {
  expect(() => config(text)).toThrow(UserError);
});

test.each([
  ['an alias with no anchor', 'model: m\nb: *a-password', /line 2(?!.*a-password)/],
  ['a key given twice', 'model: m\nmodel: n', 'line 2'],
])('YAML with %s is refused as configuration, and doubted as saved output', (_, text, reason) => {
  expect(() => config(text)).toThrow(UserError);
  expect(() => config(text)).toThrow(reason);
  expect(scanned(asStatus(text)).doubts).toEqual([expect.stringContaining('the YAML that starts')]);
});

test.each([
  ['brackets', `model: ${nested(1e5)}`],
  ['lists', `model:\n  ${'- '.repeat(1e5)}a`],
])('saved YAML with %s that nest without end is doubted', (_, text) => {
  expect(scanned(asStatus(text)).doubts).toEqual([expect.stringContaining('the YAML that starts')]);
});

test('ordinary aliases work, and in a configuration merges do', () => {
  const text = `model: &a {x: 1}\nc: ${list('*a', 500)}`;
  const value = { model: { x: 1 }, c: Array(500).fill({ x: 1 }) };
  expect(findYaml('file', text.split('\n'), [/^model/])).toEqual([{ line: 1, length: 2, value }]);
  expect(config(`${text}\nb: {<<: *a, y: 2}`)).toEqual({ ...value, b: { x: 1, y: 2 } });
});

test('a configuration full of mistakes is told only the first fifty', () => {
  expect(() => config(list(1, 5000), z.array(z.string()))).toThrow(/^(file, line 1: .*\n?){50}$/);
});
