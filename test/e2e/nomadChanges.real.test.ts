import { isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startNomad } from '../servers/nomad.ts';
import { connect, readEverything, traffic } from '../support/client.ts';
import { random } from '../support/random.ts';

const READ = '{ capabilities = ["list-jobs", "read-job"] }';
const SEED = Number(process.env.SEED ?? 1);

describe('on a real Nomad', () => {
  let nomad;
  beforeAll(async () => {
    nomad = await startNomad();
    await nomad.call('POST', 'namespace/payments', { Name: 'payments' });
  });
  afterAll(() => nomad?.stop());

  const sourceWith = async (name, policy) => ({
    name,
    type: 'nomad',
    url: nomad.url,
    token: await nomad.tokenFor(name, policy),
  });

  /** Nomad moves on by itself, so a poll is judged only between two full reads that agree. */
  async function compare(poll, source, message) {
    // A probe's answer stays as it was first read, so it may differ from a new client's.
    const listsIn = ({ data }) => ({ ...data, probes: undefined });
    const everything = async () => listsIn(await readEverything(source));
    for (;;) {
      const [before, changes, after] = [await everything(), await poll(), await everything()];
      if (!isDeepStrictEqual(before, after)) continue;
      expect(listsIn(changes), message).toEqual(after);
      return changes;
    }
  }

  test('reading changes ends in the same state as reading everything', async () => {
    const source = await sourceWith('all', `namespace "*" ${READ}\nnode { policy = "read" }`);
    const poll = await connect(source);
    const next = random(SEED);
    const pick = (items) => items[Math.floor(next() * items.length)];
    const [{ ID: node }] = await nomad.call('GET', 'nodes');
    const { call } = nomad;
    const changes = {
      block: (id, namespace) => nomad.submitTooBig(`big-${id}`, namespace),
      serve: (id, namespace) =>
        nomad.submit(`web-${id}`, namespace, { script: `sleep 5 # ${next()}` }),
      run: (id, namespace) =>
        nomad.submit(`run-${id}`, namespace, { type: 'batch', script: `exit ${pick([0, 1])}` }),
      stop: (id, namespace) => call('DELETE', `job/web-${id}?namespace=${namespace}`),
      purge: (id, namespace) =>
        call(
          'DELETE',
          `job/${pick(['big', 'web', 'run'])}-${id}?namespace=${namespace}&purge=true`,
        ),
      collect: () => call('PUT', 'system/gc'),
      cordon: () =>
        call('POST', `node/${node}/eligibility`, {
          Eligibility: pick(['eligible', 'eligible', 'ineligible']),
        }),
    };
    const seen = new Set();
    let skipped = 0;
    try {
      for (let step = 0; step < 40; step++) {
        const name = pick(Object.keys(changes));
        await changes[name](pick([1, 2]), pick(['default', 'payments'])).catch((error) => {
          if (!/not found/.test(error.message)) throw error;
        });
        const { data, restAgeMs } = await compare(poll, source, `seed ${SEED}, ${step}: ${name}`);
        if (restAgeMs !== undefined) skipped++;
        for (const [list, records] of Object.entries(data)) if (records?.length) seen.add(list);
      }
    } finally {
      await nomad.purgeAll();
    }
    expect(skipped).toBeGreaterThan(10);
    expect([...seen]).toEqual(
      expect.arrayContaining(['allocations', 'deployments', 'evaluations']),
    );
  });

  test('a quiet poll reads one record of each list, and a new namespace shows at once', async () => {
    for (const id of ['a', 'b', 'c']) await nomad.submitTooBig(id);
    await nomad.submitTooBig('ledger', 'payments');
    const source = await sourceWith(
      'some',
      `namespace "default" ${READ}\nnode { policy = "read" }`,
    );
    const poll = await connect(source);
    const sent = traffic();
    const sizes = async () => {
      sent.length = 0;
      await poll();
      return [sent.length, Math.max(...sent.map(({ json }) => json.length ?? 1))];
    };
    await expect.poll(sizes).toEqual([8, 1]);

    await nomad.tokenFor('some', `namespace "*" ${READ}`);
    const { data } = await poll();
    expect(data.jobs.map(({ ID }) => ID)).toContain('ledger');
    expect(data.nodesFault.error).toContain('403');
  });
});
