import { expect, test } from 'vitest';
import { during, Product } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';

async function viewOf(scenario) {
  const product = await during(new Product()).configure({});
  await product.command([
    'replay',
    product.write('r', scenario.lines.join('\n')),
    '--data-dir',
    'D',
  ]);
  const viewing = product.spawn(['view', '--data-dir', 'D']);
  await viewing.until(() => viewing.stdout.includes('Open '));
  return product;
}

test('a model that cannot be read is a blind spot, since its last good poll, and its neighbour is not', async () => {
  const s = new Scenario().running('prod/1', 'alder').running('dev/1', 'birch').run('4m');
  s.juju.model('dev').fault = { error: 'timed out' };
  s.now += 60_000;
  const product = await viewOf(s.run('5m'));
  expect((await product.get('/v1/sources')).blindSpots).toMatchObject([
    { source: 'juju', scope: 'dev', since: '2026-12-01T09:05:00.000Z' },
  ]);
  expect((await product.get('/v1/sources?at=2026-12-01T09:05:30Z')).blindSpots).toEqual([]);
});

test('a source that stops being polled has a gap, and one that is polled seldom has none', async () => {
  const s = new Scenario({}, { fresh: true }).running('prod/1', 'alder');
  const record = s.record.bind(s);
  s.record = (line) => record({ ...line, nextInMs: 600_000 });
  for (let polls = 0; polls < 8; polls++, s.now += 600_000)
    s.poll(polls >= 2 && polls < 6 ? ['juju'] : ['juju', 'maas']);
  const { gaps } = await (await viewOf(s)).get('/v1/timeline?name=alder');
  expect(gaps).toMatchObject([
    { source: 'maas', from: '2026-12-01T09:10:00.000Z', to: '2026-12-01T10:00:00.000Z' },
  ]);
});
