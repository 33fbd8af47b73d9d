import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startNomad } from '../servers/nomad.ts';
import { commandsFor } from '../support/advice.ts';
import { during, Product } from '../support/product.ts';

const SECOND = 1e9;
const SLEEP = 'sleep 200';
const RULES = [
  'agent-lost',
  'deployment-stalled',
  'deployment-waiting',
  'placement-blocked',
  'removal-stalled',
  'replicas-missing',
  'workload-failed',
];

const nameOf = ({ name }) => name.replace('shop/', '');

const task = (Name, script) => ({
  Name,
  Driver: 'raw_exec',
  Config: { command: '/bin/sh', args: ['-c', script] },
  Resources: { CPU: 10, MemoryMB: 10 },
});

describe('every suggested command runs on a real Nomad', { timeout: 200_000 }, () => {
  let nomad;
  beforeAll(async () => {
    nomad = await startNomad();
    await nomad.call('POST', 'namespace/shop', { Name: 'shop' });
  });
  afterAll(() => nomad?.purgeAll().finally(nomad.stop));

  async function watch() {
    const { url, token } = nomad;
    const product = await during(new Product()).configure({
      sources: [{ name: 'jobs', type: 'nomad', url, token, region: 'global', interval: '500ms' }],
      rules: Object.fromEntries(RULES.map((rule) => [rule, { after: '3s' }])),
      resolveAfter: '1s',
    });
    await product.polled(await product.start(), 1);
    const rules = async () =>
      Object.fromEntries(
        (await product.alerts('open')).map(({ subject, rule }) => [nameOf(subject), rule]),
      );
    /** Waits for these alerts, runs all that they suggest, and gives each command with its output. */
    async function follow(expected) {
      await expect.poll(rules).toMatchObject(expected);
      const alerts = (await product.alerts('open')).filter(
        ({ subject }) => nameOf(subject) in expected,
      );
      let transcript = '';
      for (const command of commandsFor('nomad', alerts)) {
        expect(command).toContain(' -region=global');
        const { stdout, stderr } = await nomad.shell(command);
        transcript += `${command}\n${stdout}${stderr}`;
      }
      return transcript;
    }
    return { rules, follow };
  }

  const deployment = (job) => nomad.call('GET', `job/${job}/deployment?namespace=shop`);
  const Update = { MinHealthyTime: SECOND / 10, HealthCheck: 'task_states' };

  test('about jobs', async () => {
    const { rules, follow } = await watch();
    const submit = (id, options) => nomad.submit(id, 'shop', { script: SLEEP, ...options });
    const canary = { Update: { ...Update, Canary: 1 } };
    const slow = { Update: { ...Update, MinHealthyTime: 200 * SECOND } };
    const hopeless = { ...Update, HealthyDeadline: SECOND, ProgressDeadline: 6 * SECOND };

    await nomad.submitTooBig('-big', 'shop');
    await submit('canary', { group: canary });
    await submit('slow', { group: slow });
    await submit('paused', { group: slow });
    await submit('broken', { script: 'exit 1', group: { Update: hopeless } });
    await submit('nowhere', { type: 'system', job: { Datacenters: ['none'] } });
    await submit('pair', {
      group: {
        Tasks: [task('proxy', SLEEP), task('worker', 'echo out of luck >&2; exit 1')],
        RestartPolicy: {
          Attempts: 100,
          Delay: 5 * SECOND,
          Interval: 3600 * SECOND,
          Mode: 'delay',
        },
        Update: { MaxParallel: 0 },
      },
    });
    await expect.poll(() => deployment('canary')).toMatchObject({ Status: 'successful' });
    await submit('canary', { script: `${SLEEP}; true`, group: canary });
    const { ID } = await deployment('paused');
    await nomad.call('POST', `deployment/pause/${ID}?namespace=shop`, {
      DeploymentID: ID,
      Pause: true,
    });

    const transcript = await follow({
      '-big': 'placement-blocked',
      broken: 'deployment-failed',
      canary: 'deployment-waiting',
      nowhere: 'replicas-missing',
      pair: 'workload-failed',
      paused: 'deployment-waiting',
      slow: 'deployment-stalled',
    });
    expect(transcript).toMatch(/-task=worker .*\nout of luck/);
    expect(transcript).toContain('nomad job eval');
    expect(await deployment('paused')).toMatchObject({ Status: 'running' });
    await expect.poll(rules).not.toHaveProperty('canary');
  });

  test('about nodes', async () => {
    const client = await nomad.addClient('edge');
    const { rules, follow } = await watch();
    const { ID } = (await nomad.call('GET', 'nodes')).find(({ Name }) => Name === 'edge');
    const pinned = { job: { Datacenters: ['dc2'] }, group: { Update } };
    await nomad.submit('pinned', 'shop', { script: 'sleep 60', ...pinned });
    await expect.poll(() => deployment('pinned')).toMatchObject({ Status: 'successful' });

    await nomad.shell(`nomad node drain -enable -yes -force -detach ${ID}`);
    expect(await follow({ pinned: 'placement-blocked' })).toMatch(
      /eligibility -enable|drain -disable/,
    );
    await expect.poll(rules).not.toHaveProperty('pinned');
    await nomad.shell('nomad job stop -namespace=shop -detach pinned');
    await expect
      .poll(async () =>
        (await nomad.call('GET', `node/${ID}/allocations`)).map((one) => one.ClientStatus),
      )
      .not.toContain('running');

    await client.stop('SIGKILL');
    expect(await follow({ edge: 'agent-lost' })).toMatch(/Status += down/);
  });
});
