import { expect, test } from 'vitest';
import { safeLabels } from './labels.ts';

test('ordinary labels are kept', () => {
  const labels = {
    team: 'ci',
    author: 'bob@example.com',
    key_name: 'deploy',
    project: '6f70656e737461636b20342065766572',
    request: '3f2b8c1e-9d4a-4c6b-8e2f-7a1b5c9d0e3f',
    commit: '56501b4424e2c26d847cc654fa25e84f88db49ce',
    image: 'registry.example.com:5000/shop/web:1.2.3',
    app: 'PaymentsBackendService2024Canary',
    host: 'juju-3f2b8c-prod-eu-west-1a-12',
    docs: 'https://wiki.example.com/Teams/Payments/OnCall?page=2',
    'tag.gpu': '',
    constructor: 'acme',
  };
  expect(safeLabels(labels)).toEqual(labels);
  expect(safeLabels({ port: 80, spot: true, nested: {}, none: null })).toEqual({
    port: '80',
    spot: 'true',
  });
});

test.each([
  ['db_password', 'hunter2'],
  ['adminPass', 'hunter2'],
  ['VAULT_TOKEN', '3f2b8c1e-9d4a-4c6b-8e2f-7a1b5c9d0e3f'],
  ['deploy-key', 'abc'],
  ['note', 'postgres://app:hunter2@db/shop'],
  ['note', 'user=bob password=hunter2'],
  ['note', '{"apiKey": "abc"}'],
  ['note', '-----BEGIN OPENSSH PRIVATE KEY-----'],
  ['note', 'eyJhbGciOiJIUzI1NiJ9.e30.abc'],
  ['note', 'wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY'],
  ['note', 'q7Zp2LmX9vB4nR8sT1kW6yHd'],
  ['note', '56501b4424e2c26d847cc654fa25e84f88db49ce'],
  ['note', 'two\nlines'],
  ['note', 'long '.repeat(50)],
  ['__proto__', 'x'],
])('%s: %j is dropped', (key, value) => {
  expect(safeLabels({ [key]: value })).toBeUndefined();
});

test('of too many, the same are kept in any order, and again', () => {
  const entries = Array.from({ length: 200 }, (_, n) => [`k${n}`, 'v']);
  const kept = safeLabels(Object.fromEntries(entries));
  expect(Object.keys(kept)).toHaveLength(50);
  expect(safeLabels(Object.fromEntries(entries.toReversed()))).toEqual(kept);
  expect(safeLabels(kept)).toEqual(kept);
});
