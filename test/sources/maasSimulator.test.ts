// maas-3.7/ holds replies from a real MAAS 3.7.3, whose rack controller was stubbed.
import { SimulatedMaas } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { machineSchema } from '../../packages/sources/src/maas/schema.ts';
import { during } from '../support/product.ts';
import { watch } from '../support/watch.ts';
import errors from './maas-3.7/errors.json' with { type: 'json' };
import realEvents from './maas-3.7/events.json' with { type: 'json' };
import realMachine from './maas-3.7/machine.json' with { type: 'json' };
import statuses from './maas-3.7/statuses.json' with { type: 'json' };

async function get(maas, path, { key = maas.apiKey, skewSeconds = 0 } = {}) {
  const [consumer_key, token, secret] = key.split(':');
  const fields = {
    consumer_key,
    token,
    signature_method: 'PLAINTEXT',
    signature: `&${encodeURIComponent(secret)}`,
    nonce: Math.random(),
    timestamp: Math.floor(Date.now() / 1000) + skewSeconds,
  };
  const pairs = Object.entries(fields).map(
    ([name, value]) => `oauth_${name}="${encodeURIComponent(value)}"`,
  );
  const headers = { authorization: `OAuth ${pairs.join(', ')}` };
  return fetch(`${maas.origin}/MAAS/api/2.0/${path}`, { headers });
}
const json = async (maas, path) => (await get(maas, path)).json();

/** The deployment that the real replies tell of. */
async function failedDeployment() {
  const maas = during(await new SimulatedMaas().listen());
  const { vlan, links } = realMachine.boot_interface;
  maas.add('alder', { system_id: realMachine.system_id, boot_interface: { vlan, links } });
  maas.deploy('alder', realMachine.owner_data).set('alder', 'Deploying', 'Configuring storage');
  maas.log(
    'alder',
    'ERROR',
    "Node installation failure - 'curtin' configuring partition: sda-part2",
  );
  maas.set('alder', 'Failed deployment', `Marking node failed - ${realMachine.error_description}`);
  return maas.failBmc('alder');
}

test('the simulator numbers all 23 statuses as MAAS does', async () => {
  const maas = new SimulatedMaas();
  maas.add('alder');
  const numbered = statuses.map(
    ({ status_name }) => maas.set('alder', status_name).machine('alder').status,
  );
  expect(numbered).toEqual(statuses.map(({ status }) => status));
  expect(new Set(numbered).size).toBe(23);
});

test('its failed machine says what the real one does, at about the same length and at a cost', async () => {
  const maas = await failedDeployment();
  const [machine] = await json(maas, 'machines/');
  expect(machineSchema.parse(machine)).toEqual(machineSchema.parse(realMachine));
  expect(Object.keys(realMachine)).toEqual(expect.arrayContaining(Object.keys(machine)));
  expect(JSON.stringify(machine).length / JSON.stringify(realMachine).length).toBeCloseTo(1.25, 0);
  expect(maas.cpuSeconds).toBe(0.1);
});

test('its events end as the real ones do, and have their shape', async () => {
  const reply = await json(await failedDeployment(), 'events/?op=query&level=DEBUG');
  const told = ({ events }) =>
    events.slice(0, 3).map((event) => ({ ...event, id: 0, created: '' }));
  expect(told(reply)).toEqual(told(realEvents));
  expect(Object.keys(reply)).toEqual(Object.keys(realEvents));
  const shape = ({ events }) => events[0].created.replace(/\w/g, 'x');
  expect(shape(reply)).toBe(shape(realEvents));
});

test.each([
  ['wrong-consumer', 0],
  ['wrong-token', 1],
  ['wrong-secret', 2],
])('it refuses a %s in the real words', async (name, part) => {
  const maas = during(await new SimulatedMaas().listen());
  const parts = maas.apiKey.split(':');
  const reply = await get(maas, 'machines/', { key: parts.with(part, 'wrong').join(':') });
  const body = (await reply.text()).replace(encodeURIComponent(parts[2]), 'REAL_TOKEN_SECRET');
  expect({ status: reply.status, body }).toEqual(errors[name]);
});

test('it takes a clock that is fast and not one that is slow, and shows a user their own machines', async () => {
  const maas = during(await new SimulatedMaas().listen());
  const status = async (skewSeconds) => (await get(maas, 'machines/', { skewSeconds })).status;
  expect([await status(600), await status(-600)]).toEqual([200, 401]);
  for (const owner of [null, 'stallwatch', 'juju']) maas.add(String(owner), { owner });
  maas.admin = false;
  expect((await json(maas, 'machines/')).map(({ owner }) => owner)).toEqual([null, 'stallwatch']);
});

test('from the real replies, the client gives the first error and when the failure began', async () => {
  const maas = during(await new SimulatedMaas().listen());
  maas.intercept = ({ url: { pathname, searchParams } }) => {
    if (pathname.endsWith('machines/')) return { body: [realMachine] };
    return searchParams.has('id') ? { body: realEvents } : undefined;
  };
  const [poll] = await watch([maas.source()]);
  const { failures, statusSince } = (await poll()).data;
  expect(failures.aqs6ps.firstError).toBe("'curtin' configuring partition: sda-part2");
  expect(failures.aqs6ps.installerStage).toBe('configuring storage');
  expect(statusSince.aqs6ps).toBe('2026-12-25T12:00:10.000Z');
});
