import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startNomad } from '../servers/nomad.ts';
import { Inbox } from '../support/inbox.ts';
import { during, Product } from '../support/product.ts';

const SECOND = 1e9;
const Update = {
  MinHealthyTime: 2 * SECOND,
  HealthyDeadline: 15 * SECOND,
  ProgressDeadline: 20 * SECOND,
  HealthCheck: 'task_states',
};

describe('on a real Nomad', { timeout: 240_000 }, () => {
  let nomad;
  beforeAll(async () => {
    nomad = await startNomad();
    await nomad.call('POST', 'namespace/shop', { Name: 'shop' });
  });
  afterAll(() => nomad?.purgeAll().finally(nomad.stop));

  const deployment = (job) => nomad.call('GET', `job/${job}/deployment?namespace=shop`);

  test('a node’s maintenance, from drain to return, pages nobody', async () => {
    const client = await nomad.addClient('c2');
    const { ID } = (await nomad.call('GET', 'nodes')).find(({ Name }) => Name === 'c2');
    await nomad.submit('pinned', 'shop', {
      script: 'sleep 200',
      job: { Datacenters: ['dc2'] },
      group: { Update },
    });
    await expect.poll(() => deployment('pinned')).toMatchObject({ Status: 'successful' });
    const inbox = during(await new Inbox().listen());
    const product = await during(new Product()).configure({
      sources: [
        { name: 'jobs', type: 'nomad', url: nomad.url, token: nomad.token, interval: '300ms' },
      ],
      receivers: [inbox.receiver()],
      rules: Object.fromEntries(
        ['placement-blocked', 'agent-lost', 'replicas-missing', 'removal-stalled'].map((rule) => [
          rule,
          { after: '1s' },
        ]),
      ),
      resolveAfter: '20s',
    });
    await product.polled(await product.start(), 1);
    const silence = await product.json('silence', 'host=c2');
    expect(silence.covers).toMatchObject({ things: { items: [{ name: 'c2' }] }, warnings: [] });
    const statusOf = async (name) =>
      (await product.get(`/v1/why?name=${name}`)).nodes[0].witnesses[0].status;

    await nomad.shell(`nomad node drain -enable -yes ${ID}`);
    await expect
      .poll(() => product.alerts('open'))
      .toMatchObject([{ rule: 'placement-blocked', subject: { name: 'shop/pinned' } }]);
    expect((await product.command(['why', 'pinned'])).stdout).toMatch(
      /lacks machine c2[^]*Changes just before[^]*c2 \(jobs\)/,
    );
    await client.stop('SIGKILL');
    await expect.poll(() => statusOf('c2')).toBe('down');
    await nomad.addClient('c2');
    await nomad.shell(`nomad node eligibility -enable ${ID}`);
    const pinned = () => product.get('/v1/fleet?kind=job&search=pinned');
    await expect
      .poll(pinned)
      .toMatchObject({ items: [{ phase: 'running', replicas: { working: 1 } }] });

    // The silence ends while the alert waits out `resolveAfter`.
    await fetch(`${product.url}/v1/silences/${silence.id}`, { method: 'DELETE' });
    expect(await product.alerts('open')).not.toEqual([]);
    await expect.poll(() => product.alerts('open')).toEqual([]);
    await nomad.submitTooBig('canary');
    await expect.poll(() => inbox.heard).toEqual(['opened canary']);
    await nomad.shell(`nomad node drain -enable -yes -force ${ID}`);
  });
});
