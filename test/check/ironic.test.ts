import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { boxed, check, sample, verdicts } from './support.ts';

const HEADING = [
  'UUID',
  'Name',
  'Instance UUID',
  'Power State',
  'Provisioning State',
  'Maintenance',
];
const VALUES = { None: null, True: true, False: false };
const uuid = (n) => `1ad50344-cd52-4f44-af06-2bcc4ec4782${n}`;
const row = (n, state, maintenance = 'False') => [
  uuid(n),
  `node-${n}`,
  'None',
  'power on',
  state,
  maintenance,
];
const list = (...rows) => boxed([HEADING, ...rows]);
const inFull = (n, fields) => ({
  uuid: uuid(n),
  name: `node-${n}`,
  provision_state: 'active',
  maintenance: false,
  fault: null,
  last_error: null,
  conductor: 'conductor-1',
  ...fields,
});
const shown = (node) =>
  boxed([
    ['Field', 'Value'],
    ...Object.entries(node).map(([field, value]) => [
      field,
      { null: 'None', true: 'True', false: 'False' }[value] ?? value,
    ]),
  ]);

test('the real client’s tables are read when a narrow terminal has wrapped them', async () => {
  expect(await verdicts(sample('ironic-list-narrow'))).toEqual([
    'operation-stalled yew',
    'provider-failed box',
    'provider-failed elm',
    'provider-failed fir',
  ]);
  expect((await check(sample('ironic-show-narrow'))).findings).toMatchObject([
    {
      subject: { source: 'ironic', name: 'ash' },
      cause: expect.stringContaining('Connection refused'),
      suggestion: expect.stringContaining('manage f32c1f05-ce2b-4e1f-b0e0-9f58a2ff0191'),
    },
  ]);
});

test('an older client’s labels are read, and rows that have lost their heading', async () => {
  const rows = [row(1, 'active'), row(2, 'clean failed', 'True')];
  const json = rows.map((cells) =>
    Object.fromEntries(
      HEADING.map((label, n) => [label, cells[n] in VALUES ? VALUES[cells[n]] : cells[n]]),
    ),
  );
  for (const text of [list(...rows), list(...rows).split('\n')[4], json, dump(json)])
    expect(await verdicts(text)).toEqual(['provider-failed node-2']);
  expect(await verdicts(list(row(1, 'active'), row(2, 'available')))).toEqual(['clear']);
});

test('a full node tells a person’s maintenance from Ironic’s, in every format', async () => {
  const lost = inFull(1, { maintenance: true, fault: 'power failure' });
  const setAside = inFull(1, { maintenance: true });
  for (const print of [shown, dump, (one) => one, (one) => [one], (one) => ({ nodes: [one] })]) {
    expect(await verdicts(print(lost))).toEqual(['power-control-lost node-1']);
    expect(await verdicts(print(setAside))).toEqual(['clear']);
  }
});

test.each([
  ['maintenance of unknown origin', list(row(1, 'active', 'True'))],
  ['a node in enroll', list(row(1, 'enroll'))],
  ['an unknown state', list(row(1, 'melting'))],
  ['an empty state', list(row(1, 'active'), row(2, ''))],
  [
    'a row that is cut short',
    `${list(row(1, 'active')).replace(/\n.*$/, '')}\n| ${uuid(2)} | node-2 |`,
  ],
  [
    'a row that a terminal has wrapped',
    list(row(1, 'active'), row(2, 'clean failed')).replace(/(node-2.{10})/, '$1\n'),
  ],
  [
    'no maintenance column',
    boxed([
      ['Name', 'Provisioning State'],
      ['node-1', 'active'],
    ]),
  ],
  ['one page of several', { nodes: [inFull(1)], next: 'http://ironic/v1/nodes?marker=1' }],
  ['a lone conductor that is not alive', [{ hostname: 'c1', conductor_group: '', alive: false }]],
])('%s is no all-clear', async (_, text) => {
  expect(await verdicts(text)).toEqual(['unsure']);
});

test('one node shown after the list leaves the others judged, and adds its error', async () => {
  const failed = inFull(2, { provision_state: 'deploy failed', last_error: 'no callback' });
  const table = list(row(1, 'error'), row(2, 'deploy failed'));
  const { findings } = await check(`${shown(failed)}\n\n${table}\n\n${shown(inFull(3))}`);
  expect(
    findings.map(({ subject, cause }) => [subject.name, cause.includes('no callback')]).sort(),
  ).toEqual([
    ['node-1', false],
    ['node-2', true],
  ]);
});

test('a dead conductor among several is a finding', async () => {
  const table = boxed([
    ['Hostname', 'Conductor Group', 'Alive'],
    ['c1', '', 'True'],
    ['c2', '', 'False'],
  ]);
  expect(await verdicts(table)).toEqual(['component-down c2']);
});
