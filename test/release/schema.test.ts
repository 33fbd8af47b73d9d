import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { configSchema } from '@stallwatch/app';
import { parseConfig } from '@stallwatch/runtime';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { jsonSchema } from '../../scripts/jsonSchema.ts';
import { ROOT } from '../support/product.ts';

const read = (name) => readFileSync(join(ROOT, name), 'utf8');
const EXAMPLE = read('stallwatch.example.yaml');
const ENV = {
  CLICKHOUSE_PASSWORD: 'clickhouse-password',
  CLICKHOUSE_URL: 'http://clickhouse.example:8123',
  DEADLINE: '5m',
  KAFKA_BROKER: 'kafka.example:9092',
  MAAS_API_KEY: 'consumer:token:secret',
  NOMAD_TOKEN: 'nomad-token',
  PAGERDUTY_ROUTING_KEY: 'routing-key',
  SLACK_WEBHOOK_URL: 'https://slack.example/hook',
  STALLWATCH_ADMIN_TOKEN: 'a'.repeat(16),
  STALLWATCH_INGEST_TOKEN: 'i'.repeat(16),
  STALLWATCH_LISTEN: '127.0.0.1:9470',
  STALLWATCH_READ_TOKEN: 'r'.repeat(16),
  WATCHDOG_URL: 'https://monitor.example/ping',
};

const load = (text, env = ENV) => parseConfig(configSchema, { name: 'test', text, env });
const validate = new Ajv({ allowUnionTypes: true, keywords: ['patternErrorMessage'] }).compile(
  JSON.parse(jsonSchema()),
);
const flagsIn = (text) => (validate(parse(text, { merge: true })) ? [] : validate.errors);

test('the schema is current (`npx vitest run test/release/schema -u` writes it)', () =>
  expect(jsonSchema()).toMatchFileSnapshot(join(ROOT, 'stallwatch.schema.json')));

test('the example needs no variable as it stands, and shows the real defaults', () => {
  const { sources, dataDir, ...rest } = load(EXAMPLE, {});
  expect(sources).toMatchObject([{ type: 'nomad', url: 'http://127.0.0.1:4646' }]);
  expect(dataDir).toBe('stallwatch-data');
  expect(rest).toEqual(load(''));
  expect(flagsIn(EXAMPLE)).toEqual([]);
});

test('the example is valid with every commented setting in use', () => {
  const text = EXAMPLE.replace(/^( *)# (?!yaml-language-server)/gm, '$1');
  const { sources, receivers, kafka } = load(text);
  expect([sources.length, receivers.length, kafka.brokers.length]).toEqual([5, 2, 1]);
  expect(flagsIn(text)).toEqual([]);
});

test.each([
  '',
  'rules:\nsources:\nlogLevel:\nresolveAfter:',
  'rules: { agent-lost: }',
  'resolveAfter: 1h 30m',
  'resolveAfter: ${DEADLINE}',
  'logLevel: ${LEVEL:-debug}',
  'listen: "[::1]:9470"',
  'externalUrl: https://${HOST:-stallwatch.example}/',
  'clickhouse: { url: "${CLICKHOUSE_URL}", database: Monitoring }',
  'sources: [{ name: a, type: nomad, url: "unix:///run/nomad.sock" }]',
  'tokens: { ingest: { paris: "${STALLWATCH_INGEST_TOKEN}" } }',
  read('infra/compose/stallwatch.yaml'),
])('the schema takes what the parser takes: %#', (text) => {
  expect(() => load(text)).not.toThrow();
  expect(flagsIn(text)).toEqual([]);
});

test.each([
  ['recievers: []', ''],
  ['resolveAfter: 120', '/resolveAfter'],
  ['retention: 3 months', '/retention'],
  ['logLevel: verbose', '/logLevel'],
  ['listen: localhost', '/listen'],
  ['externalUrl: stallwatch.example', '/externalUrl'],
  ['rules: { agent-gone: { after: 5m } }', '/rules'],
  ['rules: { agent-lost: { after: soon } }', '/rules/agent-lost/after'],
  ['rules: { agent-lost: { severity: fatal } }', '/rules/agent-lost/severity'],
  ['sources: [{ name: a, type: mesos }]', '/sources/0/type'],
  ['sources: [{ name: a, type: nomad, tokn: b }]', '/sources/0'],
  ['receivers: [{ name: a, type: teams }]', '/receivers/0'],
  ['receivers: [{ name: a, type: teams, url: teams.example }]', '/receivers/0/url'],
])('the schema and the parser both refuse %s', (text, instancePath) => {
  expect(() => load(text)).toThrow('test, line 1');
  expect(flagsIn(text)).toContainEqual(expect.objectContaining({ instancePath }));
});
