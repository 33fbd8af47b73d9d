import { join } from 'node:path';
import { Fleet, SimulatedIronic, SimulatedKubernetes } from '@stallwatch/simulator';
import { expect } from 'vitest';
import { Inbox } from '../support/inbox.ts';
import { during, Product, quickly, ROOT } from '../support/product.ts';

export const RECORDING = join(ROOT, 'docs/examples/cedar.ndjson');
const TOKEN = 'a-token-for-pushes-0123456789';

/**
 * A replayed day, and then a live run on the same data directory. It is left running, with an open
 * alert on elm that a webhook has been told of. The other sources have records with labels, and no alert.
 */
export async function playScenario(webhook?: Inbox) {
  const product = during(new Product());
  await product.json('replay', RECORDING, '--data-dir', 'stallwatch-data');

  const { maas } = during(await new Fleet().listen());
  const inbox = webhook ?? during(await new Inbox().listen());
  const kubernetes = during(await new SimulatedKubernetes().listen());
  const ironic = during(await new SimulatedIronic().listen());
  maas.add('elm', { tag_names: ['gpu'] });
  kubernetes.addNode('kube-1', { labels: { team: 'shop' } }).deploy('shop', 'cart');
  ironic.add('metal-1');
  await product.configure({
    sources: [
      ...[maas, kubernetes, ironic].map((one) => quickly(one)),
      { name: 'lab', type: 'custom', witness: 'provider', token: TOKEN },
    ],
    receivers: [inbox.receiver({ digestWait: '0s' })],
    rules: { 'provider-failed': { after: '0s' } },
  });
  const run = await product.start();
  const pushed = await fetch(`${product.url}/v1/sources/lab/records`, {
    method: 'PUT',
    headers: { authorization: `Bearer ${TOKEN}` },
    body: JSON.stringify([{ id: 'vm-1', phase: 'provisioning', labels: { team: 'ci' } }]),
  });
  expect(pushed.ok).toBe(true);
  // A counter shows its labels only once it has counted something.
  expect((await product.post('/v1/heartbeats', {})).ok).toBe(false);
  await product.polled(run, 3);
  for (const hostname of ['elm', 'fir'])
    await product.post('/v1/heartbeats', { hostname, checks: { 'cloud-init': 'running' } });
  maas.deploy('elm', {});
  await product.polled(run, 3);
  maas.set('elm', 'Failed deployment');
  await expect.poll(() => inbox.heard).toEqual(['opened elm']);
  const { id: alert } = inbox.messages[0].data.alerts[0];
  await run.until(async () => (await product.get(`/v1/alerts/${alert}`)).activity?.length);
  return { product, run, maas, polled: [maas, kubernetes, ironic], inbox, alert };
}
