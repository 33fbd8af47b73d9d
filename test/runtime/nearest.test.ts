import { nearest, parseConfig } from '@stallwatch/runtime';
import { expect, test } from 'vitest';
import { z } from 'zod';

const KEYS = ['tls', 'url', 'tokens', 'resolveAfter', 'provider-failed', 'sources', 'listen'];

test.each([
  ['ulr', 'url'],
  ['token', 'tokens'],
  ['RESOLVEAFTER', 'resolveAfter'],
  ['provider-fail', 'provider-failed'],
  ['oidc', undefined],
  ['sso', undefined],
  ['provisioning-stalled', undefined],
  ['', undefined],
])('the nearest to "%s" is %s', (typed, meant) => {
  expect(nearest(typed, KEYS)).toBe(meant);
});

test('of several that are close, the closest wins', () => {
  expect(nearest('node-123', ['node-456', 'node-124', 'node-100'])).toBe('node-124');
});

test('a key that is like no other gets no guess, but the keys to choose from', () => {
  const schema = z.strictObject(Object.fromEntries(KEYS.map((key) => [key, z.any().optional()])));
  const read = () => parseConfig(schema, { name: 'file', text: 'oidc: yes', env: {} });
  expect(read).not.toThrow('Did you mean');
  expect(read).toThrow(/oidc.*tls.*listen/);
});
