import { MINUTE } from '@stallwatch/core';
import { SimulatedMaas } from '@stallwatch/simulator';
import { sourceConfigSchema, sourceType } from '@stallwatch/sources';
import { expect, onTestFinished, test } from 'vitest';
import { connect, monotonicClock, traffic } from '../support/client.ts';
import { during } from '../support/product.ts';

async function region(settings = {}) {
  const maas = Object.assign(during(await new SimulatedMaas().listen()), settings);
  maas.add('alder');
  maas.racks.serve('fabric-a', 'rack-a', 'rack-b').add('spare');
  return maas;
}

/** Polls often enough for the racks to be read again. */
const round = (poll) => poll().then(poll).then(poll);
const namesIn = ({ data }) => data.racks.map(({ hostname }) => hostname);

test.each([
  [true, ['rack-a', 'rack-b', 'spare']],
  [false, ['rack-a', 'rack-b']],
])('with admin %s, the racks read are %j', async (admin, names) => {
  const poll = await connect((await region({ admin })).source());
  expect(namesIn(await poll())).toEqual(names);
});

test('racks are read at every third poll, and one in trouble at each', async () => {
  const maas = await region();
  maas.racks.disconnect('rack-a');
  const poll = await connect(maas.source());
  const sent = traffic();
  await round(poll);
  const paths = sent.flatMap(({ url }) => /rackcontrollers.*/.exec(url.pathname) ?? []);
  const one = `rackcontrollers/${maas.racks.byName.get('rack-a').system_id}/`;
  expect(paths).toEqual(['rackcontrollers/', one, one]);
});

test('racks that have answered with errors from the start are in time reported', async () => {
  const advance = monotonicClock();
  const maas = await region();
  maas.racks.fault = 500;
  const poll = await connect(maas.source());
  await poll();
  advance(30 * MINUTE);
  expect((await round(poll)).data.racksError).toContain('500');
});

test('racks that were always forbidden cost only their own detail', async () => {
  const advance = monotonicClock();
  const maas = await region();
  maas.racks.fault = 403;
  const poll = await connect(maas.source());
  await poll();
  advance(60 * MINUTE);
  const { data } = await round(poll);
  expect([data.machines.length, data.unreadRacks, data.racksError]).toEqual([1, [], undefined]);
});

test('racks that stop being readable are unknown, in time reported, and read again later', async () => {
  const advance = monotonicClock();
  const maas = await region();
  const poll = await connect(maas.source());
  await poll();
  maas.racks.fault = 403;
  const { data } = await round(poll);
  expect([data.racks, data.unreadRacks.length, data.racksError]).toEqual([[], 3, undefined]);
  advance(30 * MINUTE);
  expect((await round(poll)).data.racksError).toContain('403');
  maas.racks.fault = undefined;
  maas.racks.byName.delete('spare');
  const mended = await round(poll);
  expect([namesIn(mended), mended.data.unreadRacks]).toEqual([['rack-a', 'rack-b'], []]);
});

test('racks that cannot be read just after a restart are unknown too', async () => {
  const maas = await region();
  const pollOnce = async (saved) => {
    const peers = { modelUuids: () => [], instanceIds: () => [] };
    const config = sourceConfigSchema.parse(maas.source());
    const client = await sourceType('maas').connect(config, { peers, env: {}, saved });
    onTestFinished(() => client.close());
    return { ...(await client.poll(new AbortController().signal)), saved: client.save() };
  };
  const { saved } = await pollOnce();
  maas.racks.fault = 403;
  expect((await pollOnce(saved)).data.unreadRacks).toHaveLength(3);
});

test('the feed gives the failures that no poll saw, unless an image was missing or the machine came up since', async () => {
  const maas = await region();
  const poll = await connect(maas.source());
  const failures = async () => Object.values((await poll()).data.failureEvents ?? {}).flat();
  const fail = (why) =>
    maas.set('alder', 'Deploying').set('alder', 'Failed deployment', why).set('alder', 'Ready');
  await poll();
  fail('Marking node failed - Installation failed');
  fail('Marking node failed - Missing boot image ubuntu/amd64/generic/focal.');
  fail('Marking node failed - Installation failed');
  const ids = await failures();
  expect([ids.length, await failures()]).toEqual([2, ids]);
  maas.set('alder', 'Deployed');
  expect(await failures()).toEqual([]);
});

test('an annotation that may be a secret is not kept', async () => {
  const maas = await region();
  maas.machine('alder').owner_data = { team: 'ci', password: 'hunter2' };
  const { data } = await (await connect(maas.source()))();
  expect(data.machines[0].workload_annotations).toEqual({ team: 'ci' });
  expect(JSON.stringify(data)).not.toContain('hunter2');
});
