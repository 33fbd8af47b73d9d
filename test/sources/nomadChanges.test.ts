import { MINUTE } from '@stallwatch/core';
import { SimulatedNomad } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { connect, monotonicClock } from '../support/client.ts';
import { during } from '../support/product.ts';

async function polled(settings = {}) {
  const nomad = Object.assign(during(await new SimulatedNomad().listen()), settings);
  nomad.namespaces.push('payments');
  nomad.addNode('worker');
  for (const id of ['api', 'web']) nomad.place(nomad.addJob(id), 0);
  nomad.addJob('ledger', { Namespace: 'payments' });
  const poll = await connect(nomad.source());
  const first = await poll();
  nomad.calls.length = 0;
  /** The lists that were read whole since the last call. */
  const fetched = () =>
    nomad.calls
      .splice(0)
      .filter(({ url }) => !url.searchParams.has('per_page'))
      .map(({ url }) => url.pathname.replace('/v1/', ''))
      .filter((path) => path in nomad.lists);
  return {
    nomad,
    poll,
    first,
    fetched,
    jobs: async () => (await poll()).data.jobs.map(({ ID }) => ID),
  };
}

/** Answers for the jobs with this index, whatever they hold. */
const jobsAt = (nomad, index, { paged = true } = {}) => {
  nomad.intercept = ({ url }) => {
    if (url.pathname !== '/v1/jobs') return undefined;
    const size = paged && url.searchParams.has('per_page') ? 1 : Infinity;
    return {
      headers: index ? { 'x-nomad-index': index } : {},
      body: nomad.lists.jobs.slice(0, size),
    };
  };
};

test('fetches only the lists whose index has moved', async () => {
  const { nomad, poll, first, fetched } = await polled();
  expect(first.restAgeMs).toBeUndefined();
  expect(await poll()).toEqual({ data: first.data, restAgeMs: expect.any(Number) });
  expect(fetched()).toEqual([]);
  nomad.lists.allocations[1].ClientStatus = 'failed';
  expect((await poll()).data.allocations[1].ClientStatus).toBe('failed');
  expect(fetched()).toEqual(['allocations']);
});

test('notices an index that goes backwards, and another cluster at the same index', async () => {
  const { nomad, poll, jobs } = await polled();
  jobsAt(nomad, '900');
  await poll();
  nomad.lists.jobs.pop();
  jobsAt(nomad, '12');
  expect(await jobs()).toEqual(['api', 'web']);
  nomad.lists.jobs.pop();
  nomad.lists.jobs[0].SubmitTime = 5;
  expect(await jobs()).toEqual(['api']);
});

test('finds a change that moves no index within five minutes', async () => {
  const pass = monotonicClock();
  const { nomad, jobs } = await polled();
  jobsAt(nomad, '1');
  nomad.lists.jobs.pop();
  pass(4 * MINUTE);
  expect(await jobs()).toHaveLength(3);
  pass(MINUTE);
  expect(await jobs()).toHaveLength(2);
});

test('reads again when the token gains or loses a namespace', async () => {
  const { nomad, jobs } = await polled({ granted: ['default'] });
  nomad.granted = ['default', 'payments'];
  expect(await jobs()).toEqual(['api', 'web', 'ledger']);
  nomad.granted = ['default'];
  expect(await jobs()).toEqual(['api', 'web']);
});

test.each([
  ['ignores per_page', '7', { paged: false }],
  ['sends no index', undefined, {}],
])('asks once for a changed list of a server that %s', async (_, index, options) => {
  const { nomad, poll, jobs } = await polled();
  jobsAt(nomad, index && '6', options);
  await poll();
  nomad.lists.jobs.pop();
  jobsAt(nomad, index, options);
  nomad.calls.length = 0;
  expect(await jobs()).toEqual(['api', 'web']);
  expect(nomad.calls.filter(({ url }) => url.pathname === '/v1/jobs')).toHaveLength(1);
});

test('an unmoved index from a cluster without a leader confirms nothing', async () => {
  const { nomad, poll } = await polled();
  const headers = { 'x-nomad-knownleader': 'false', 'x-nomad-index': '1' };
  nomad.intercept = ({ url }) =>
    url.pathname === '/v1/jobs' ? { headers, body: nomad.lists.jobs.slice(0, 1) } : undefined;
  await expect(poll()).rejects.toThrow('no leader');
});

test('does not pass off the nodes that it holds as read while they are forbidden', async () => {
  const { nomad, poll, first } = await polled();
  nomad.intercept = ({ url }) =>
    url.pathname === '/v1/nodes' ? { status: 403, body: 'Permission denied' } : undefined;
  expect((await poll()).data).toMatchObject({
    nodes: [],
    nodesFault: { error: expect.any(String) },
  });
  nomad.intercept = undefined;
  expect((await poll()).data).toEqual(first.data);
});

test('fetches a list at the next poll if fetching it failed', async () => {
  const { nomad, poll, jobs } = await polled();
  nomad.addJob('new');
  nomad.intercept = ({ url }) =>
    url.pathname === '/v1/jobs' && !url.searchParams.has('per_page')
      ? { status: 500, body: '' }
      : undefined;
  await expect(poll()).rejects.toThrow('500');
  nomad.intercept = undefined;
  expect(await jobs()).toContain('new');
});
