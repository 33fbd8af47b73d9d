import { configSchema } from '@stallwatch/app/config';
import { matches, parseInput, SilenceIndex } from '@stallwatch/core';
import { ROUTES } from '@stallwatch/gateway';
import { parseConfig } from '@stallwatch/runtime';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cardOf } from '../../packages/notify/src/card.ts';
import { storeOf } from '../grafana/demoData.ts';
import { scratchDirectory } from '../servers/process.ts';
import { Scenario } from '../support/scenario.ts';

const LABELS = { cedar: { team: 'CI', share: '100%' }, oak: { team: 'db' }, elm: { team: 'lab' } };

class Labelled extends Scenario {
  apply(event) {
    for (const one of event.observed ?? []) one.labels = LABELS[one.name];
    super.apply(event);
  }
}

const s = new Labelled({
  customRules: [{ name: 'quiet-rule', match: { name: 'nothing' }, after: '1h' }],
  rules: {
    'provider-failed': {
      overrides: [{ match: { 'label.team': 'ci' }, runbook: 'https://wiki.example/a (b)|<c>' }],
    },
  },
  ignore: [{ 'label.team': 'lab' }, { rule: 'quiet-rule', site: 'other' }],
});
for (const [n, host] of Object.keys(LABELS).entries())
  s.deploying(`prod/${n}`, host).maas.set(host, 'Failed deployment', `${host} broke`);
s.run('3m');
const [cedar, oak] = ['cedar', 'oak'].map((host) =>
  s.alerts.find(({ hosts }) => hosts.includes(host)),
);
const [{ id: recordId, instanceId }] = s.named('cedar');

const scratch = scratchDirectory();
let db;
beforeAll(async () => {
  db = await storeOf(s, { dataDir: scratch.path });
});
afterAll(() => db.close().then(scratch.remove));
const ask = (name, input) =>
  ROUTES[name].handle(parseInput(ROUTES[name].input, input), { db, sites: ['default'] });
const namesIn = async (route, filter) =>
  (await ask(route, filter)).items
    .map((one) => one.subject?.name ?? one.name ?? one.names[0])
    .sort();

test('a label chooses an override and what is ignored, and the runbook is safe in any markup', () => {
  expect(s.open).toEqual(['provider-failed prod/0', 'provider-failed prod/1']);
  const linkOf = (alert) =>
    cardOf({
      kind: 'opened',
      alerts: [alert],
      acks: {},
      formerSeverity: {},
      at: s.now,
      externalUrl: 'http://x',
    }).links[1].url;
  expect([cedar, oak].map(linkOf)).toEqual([
    'https://wiki.example/a%20%28b%29%7C%3Cc%3E',
    'http://x/runbook/provider-failed',
  ]);
});

describe.each([
  [{ 'label.team': 'c*' }, { label: 'team=c*' }],
  [{ 'label.share': '*' }, { label: 'share' }],
  [
    { 'label.team': ['ci', 'db'], 'label.share': '100%' },
    { label: ['team=ci', 'team=db', 'share=100%'] },
  ],
  [{ id: recordId }, { id: recordId }],
  [{ id: instanceId }, { id: instanceId }],
])('%j', (match, filter) => {
  test('silences only that machine, and the preview says so', async () => {
    const index = new SilenceIndex([{ match, alerts: [] }]);
    expect([cedar, oak].map((alert) => index.covering(alert).length)).toEqual([1, 0]);
    const { covers } = await ask('silence', { match, duration: '1h', dryRun: true, author: 'kim' });
    expect(covers).toMatchObject({ alerts: { count: 1 }, things: { count: 1 }, warnings: [] });
  });

  test('has a filter that finds the same in every list', async () => {
    for (const route of ['alerts', 'incidents', 'fleet'])
      expect(await namesIn(route, filter)).toEqual(['prod/0']);
    expect(await namesIn('status', filter)).toEqual(['cedar', 'prod/0']);
  });
});

test('what fits nothing finds nothing', async () => {
  expect(matches({ 'label.constructor': '*' }, cedar)).toBe(false);
  for (const filter of [
    { label: 'team=%' },
    { label: "x'=_" },
    { phase: 'lost' },
    { id: cedar.id },
  ])
    expect(await namesIn('alerts', filter)).toEqual([]);
  expect(await namesIn('alerts', { phase: 'failed' })).toHaveLength(2);
});

test('a custom rule is known before its first alert, and a misspelt one is not', async () => {
  expect(await namesIn('alerts', { rule: 'quiet-rule' })).toEqual([]);
  await expect(ask('alerts', { rule: 'quiet-rul' })).rejects.toThrow('Did you mean quiet-rule?');
});

const rule = (fields) => ({
  customRules: [{ name: 'mine', match: { name: 'x' }, after: '1m', ...fields }],
});

test.each([
  [rule({ name: 'host-down' }), 'a built-in rule has this name'],
  [rule({ name: 'My Rule' }), 'small letters'],
  [rule({ name: 'constructor' }), 'reserved'],
  [{ customRules: [...rule().customRules, ...rule().customRules] }, 'already taken'],
  [rule({ match: {} }), 'say what is wrong'],
  [rule({ match: { severity: 'critical' } }), 'match.severity: unknown key'],
  [rule({ match: { nmae: 'x' } }), 'Did you mean "name"?'],
  [rule({ match: { labels: { team: 'ci' } } }), 'such as label.team: ci'],
  [rule({ match: { 'label.spot': true } }), 'in quotes'],
  [rule({ match: { phase: 'runing' } }), 'no such phase'],
  [rule({ runbook: 'javascript:alert(1)' }), 'starts with http'],
  [rule({ runbook: 'https://kim:hunter2@wiki.example' }), 'leave out the user and password'],
  [{ ...rule(), ignore: [{ rule: 'yours' }] }, 'no rule has that name'],
])('%j is refused', (config, advice) => {
  const file = { name: 'file', text: JSON.stringify(config), env: {} };
  expect(() => parseConfig(configSchema, file)).toThrow(advice);
});
