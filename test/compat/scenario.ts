import { join } from 'node:path';
import { Fleet } from '@stallwatch/simulator';
import { expect } from 'vitest';
import { Inbox } from '../support/inbox.ts';
import { during, Product, quickly, ROOT } from '../support/product.ts';

export const RECORDING = join(ROOT, 'docs/examples/cedar.ndjson');

/**
 * A replayed day, and then a live run on the same data directory. It is left running, with an open
 * alert on elm that a webhook has been told of. `bin` may be that of another release.
 */
export async function playScenario(bin?: string) {
  const product = during(new Product());
  if (bin) product.program = [process.execPath, bin];
  await product.json('replay', RECORDING, '--data-dir', 'stallwatch-data');

  const { maas } = during(await new Fleet().listen());
  const inbox = during(await new Inbox().listen());
  maas.add('elm');
  await product.configure({
    sources: [quickly(maas)],
    receivers: [inbox.receiver({ digestWait: '0s' })],
    rules: { 'provider-failed': { after: '0s' } },
  });
  const run = await product.start();
  await product.polled(run, 1);
  for (const hostname of ['elm', 'fir'])
    await product.post('/v1/heartbeats', { hostname, checks: { 'cloud-init': 'running' } });
  maas.deploy('elm', {});
  await product.polled(run, 1);
  maas.set('elm', 'Failed deployment');
  await expect.poll(() => inbox.heard).toEqual(['opened elm']);
  const { id: alert } = inbox.messages[0].data.alerts[0];
  await run.until(async () => (await product.get(`/v1/alerts/${alert}`)).activity?.length);
  return { product, run, maas, inbox, alert };
}
