import { expect, test } from 'vitest';
import { during, Product } from '../support/product.ts';

async function check(...documents) {
  const product = during(new Product());
  const files = documents.map((document, n) => product.write(`saved-${n}`, document));
  const { code, stdout, stderr } = await product.command(['check', '--json', ...files]);
  return { code, stderr, alerts: stdout && JSON.parse(stdout) };
}

const listed = [{ ID: 's1', Name: 'web', Status: 'ERROR', Networks: {} }];
const shown = {
  id: 's1',
  name: 'web',
  status: 'ERROR',
  'OS-EXT-STS:task_state': null,
  properties: {},
  fault: { code: 500, created: '2026-01-05T10:00:00Z', message: 'No valid host was found. ' },
};

test.each([
  ['alone', [shown]],
  ['after the list', [listed, shown]],
  ['before the list', [shown, listed]],
])('takes the fault from `openstack server show`, %s', async (_, documents) => {
  expect((await check(...documents)).alerts).toMatchObject([
    { rule: 'provider-failed', cause: 'OpenStack: No valid host was found.' },
  ]);
});

test('a fault that cannot be read does not hide a failed server', async () => {
  const { alerts } = await check({ servers: [{ ...shown, fault: { code: 500 } }] });
  expect(alerts).toMatchObject([{ rule: 'provider-failed', subject: { name: 'web' } }]);
});

test('says so when it does not know the status of a machine', async () => {
  expect(await check([{ ...listed[0], Status: 'Kaputt' }])).toMatchObject({
    alerts: [],
    stderr: expect.stringContaining('does not know the status "Kaputt"'),
  });
});

test('a list with no good record is an error, and one with some is used', async () => {
  const bad = { system_id: 'a', hostname: 'ash', status: '11' };
  expect(await check([bad])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('1 malformed maas record, and no good one'),
  });
  expect(await check([bad, { system_id: 'b', hostname: 'box', status: 11 }])).toMatchObject({
    code: 1,
    alerts: [{ subject: { name: 'box' } }],
    stderr: expect.stringContaining('Skipped 1 malformed maas record'),
  });
});
