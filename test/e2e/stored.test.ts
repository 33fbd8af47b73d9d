// Commands on a data directory that no instance has open.
import { expect, test } from 'vitest';
import { during, Product } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';

async function replayed(config) {
  const s = new Scenario();
  s.maas.add('alder');
  s.maas.add('ignored');
  s.maas.set('alder', 'Failed deployment').set('ignored', 'Failed deployment');
  const product = await during(new Product()).configure(config);
  const file = product.write('recording', s.run('3m', undefined, ['maas']).lines.join('\n'));
  await product.command(['replay', file, '--data-dir', 'stallwatch-data']);
  return product;
}

test("a source's site and filter hold even when its credentials are not at hand", async () => {
  const source = { name: 'maas', type: 'maas', url: '${UNSET_URL}', apiKey: '${UNSET_KEY}' };
  const product = await replayed({ sources: [{ ...source, site: 'north', exclude: ['ignored'] }] });
  expect(await product.json('alerts')).toMatchObject([{ site: 'north' }]);
  await product.command(['silence', 'name=alder']);
  expect(await product.json('sql', 'SELECT site FROM silences')).toEqual([{ site: 'north' }]);
});

test('view serves the history, and adds nothing to it', async () => {
  const product = await replayed({});
  const logged = () => product.json('sql', 'SELECT count() FROM stored_log');
  const before = await logged();
  const view = product.spawn(['view']);
  await view.until(() => view.stdout.includes(product.url));
  const [alert] = await product.alerts('open');
  const ack = await product.post(`/v1/alerts/${alert.id}/ack`, { author: 'a' });
  expect((await ack.json()).error).toContain('only a view');
  expect((await product.post('/v1/heartbeats', { hostname: 'pine' })).status).toBe(404);
  expect(await view.stop()).toBe(0);
  expect(await logged()).toEqual(before);
});

test('doctor and run both refuse a data directory that cannot be made', async () => {
  const product = await during(new Product()).configure({ sources: [] });
  const flags = ['--data-dir', `${product.write('file', '')}/data`];
  const complaint = expect.stringContaining(
    'Cannot write to the data directory file/data (ENOTDIR)',
  );
  expect(await product.command(['doctor', ...flags])).toMatchObject({ code: 1, stdout: complaint });
  expect(await product.command(['run', ...flags])).toMatchObject({ code: 2, stderr: complaint });
});

test('where nothing was ever watched, no alerts is not passed off as all clear', async () => {
  const product = await during(new Product()).configure({ sources: [] });
  await (await product.serve()).stop();
  expect((await product.command(['alerts'])).stderr).toContain('Nothing is being watched here');
});
