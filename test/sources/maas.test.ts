import { Fleet } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { during } from '../support/product.ts';
import { watch } from '../support/watch.ts';

const fleet = async () => during(await new Fleet().listen());

test('signs each request afresh, only reads, and reports images and sight', async () => {
  const { maas } = await fleet();
  maas.add('alder');
  maas.admin = false;
  const [poll] = await watch([maas.source()]);
  await poll();
  const { names, coverage } = await poll();
  expect(names).toEqual(['alder']);
  expect(coverage).toMatchObject({ images: ['ubuntu/jammy', 'ubuntu/noble'], seesAll: false });
  expect(new Set(maas.calls.map(({ method }) => method))).toEqual(new Set(['GET']));
});

test('a refused key says what to check, even if the server echoes it', async () => {
  const { maas } = await fleet();
  maas.intercept = ({ headers }) => ({
    status: 401,
    body: `bad: ${headers.authorization.slice(60)}`,
  });
  const [poll] = await watch([maas.source()]);
  const { fault } = await poll();
  expect(fault.hint).toContain('Check `apiKey`');
  expect(fault.error).not.toMatch(/simulated/);
});

test('a redirect is not followed', async () => {
  const { maas, nomad } = await fleet();
  maas.intercept = () => ({ status: 302, headers: { location: nomad.origin }, body: '' });
  const [poll] = await watch([maas.source()]);
  expect((await poll()).fault.hint).toContain('Redirects are not followed');
  expect(nomad.calls).toEqual([]);
});

test('traces a stranded node to its model, and asks only once', async () => {
  const { maas, juju } = await fleet();
  maas.add('hazel');
  juju.model('other');
  maas.allocate('hazel', juju.model('prod').uuid);
  const [pollJuju, poll] = await watch([juju.source(), maas.source()]);
  await pollJuju();
  await poll();
  maas.calls.length = 0;
  expect((await poll()).named('hazel').owner).toEqual({
    user: 'juju',
    scope: juju.model('prod').uuid,
  });
  expect(maas.calls.filter(({ url }) => url.searchParams.has('agent_name'))).toEqual([]);
});

test.each([
  ['3.6.1', undefined, '2026-07-01T08:00:00Z'],
  ['3.4.0', 'Europe/Paris', '2026-07-01T06:00:00Z'],
  ['3.4.0', undefined, undefined],
])(
  'dates an old status by the events of MAAS %s in the zone %s',
  async (version, timeZone, since) => {
    const { maas } = await fleet();
    Object.assign(maas, { version, now: () => Date.parse('2026-07-01T08:00:00Z') }).add('cedar');
    maas.set('cedar', 'Failed deployment');
    const [poll] = await watch([{ ...maas.source(), timeZone }]);
    expect((await poll()).named('cedar').since).toBe(since && Date.parse(since));
  },
);

test('filters by name, pool and tag', async () => {
  const { maas } = await fleet();
  maas.add('a', { pool: { name: 'prod' } });
  maas.add('b', { pool: { name: 'prod' }, tag_names: ['lab'] });
  maas.add('c');
  const [poll] = await watch([{ ...maas.source(), include: ['pool:prod'], exclude: ['tag:lab'] }]);
  expect((await poll()).names).toEqual(['a']);
});

test('keeps its interval after failures, honours Retry-After, and gives up on a server that hangs', async () => {
  const { maas } = await fleet();
  maas.intercept = () => ({ status: 500, body: 'no' });
  const [poll] = await watch([{ ...maas.source(), interval: '20s', timeout: '1s' }]);
  const waits = [];
  for (let n = 0; n < 4; n++) waits.push((await poll()).timing.nextInMs);
  expect(waits).toEqual([20_000, 20_000, 20_000, 20_000]);
  maas.intercept = () => ({ status: 429, headers: { 'retry-after': '600' }, body: '' });
  expect((await poll()).timing.nextInMs).toBeGreaterThanOrEqual(600_000);
  maas.intercept = () => new Promise(() => {});
  expect((await poll()).fault.error).toContain('did not answer within 1s');
});
