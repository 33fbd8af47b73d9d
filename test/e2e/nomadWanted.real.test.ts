import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startNomad } from '../servers/nomad.ts';
import { commandsFor } from '../support/advice.ts';
import { during, Product } from '../support/product.ts';

const SECOND = 1e9;
const POLICY =
  'namespace "*" { capabilities = ["list-jobs", "read-job"] }\nnode { policy = "read" }';

const task = (Name, script, fields = {}) => ({
  Name,
  Driver: 'raw_exec',
  Config: { command: '/bin/sh', args: ['-c', script] },
  Resources: { CPU: 10, MemoryMB: 10 },
  ...fields,
});

/** Stands for a service's health endpoint, whose status a test can change. */
async function endpoint() {
  const state = { status: 200, port: 0 };
  const server = createServer((_, response) => response.writeHead(state.status).end('hunter2'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(state, { port: server.address().port });
}

describe('on a real Nomad with three servers', () => {
  let nomad;
  beforeAll(async () => (nomad = await startNomad({ servers: 3 })));
  afterAll(() => nomad?.purgeAll().finally(nomad.stop));

  // The servers take most of a minute to miss one of them.
  test(
    'a failing check, a dead group and a lost server each alert',
    { timeout: 300_000 },
    async () => {
      const health = await endpoint();
      const Update = { MinHealthyTime: SECOND };
      const check = { Name: 'ready', Type: 'http', Path: '/', Interval: SECOND, Timeout: SECOND };
      await nomad.submit('shop', 'default', {
        job: { Meta: { team: 'sales', db_password: 'hunter2' } },
        group: {
          Update,
          Networks: [{ ReservedPorts: [{ Label: 'http', Value: health.port }] }],
          Services: [{ Name: 'shop', Provider: 'nomad', PortLabel: 'http', Checks: [check] }],
          Tasks: [
            task('app', 'sleep 280'),
            task('init', 'true', { Lifecycle: { Hook: 'prestart' } }),
          ],
        },
      });
      const group = (Name) => ({
        Name,
        Update,
        RestartPolicy: { Attempts: 0, Mode: 'fail' },
        ReschedulePolicy: { Attempts: 0, Unlimited: false },
        Tasks: [task(Name, 'exec sleep 280')],
      });
      await nomad.submit('stack', 'default', { job: { TaskGroups: [group('web'), group('db')] } });

      const token = await nomad.tokenFor('stallwatch', POLICY);
      const product = await during(new Product()).configure({
        sources: [{ name: 'jobs', type: 'nomad', url: nomad.url, token, interval: '1s' }],
        rules: { 'workload-failed': { after: '1s' }, 'component-down': { after: '1s' } },
      });
      const run = await product.start();
      const records = async (kind) => (await product.get(`/v1/status?kind=${kind}`)).items;
      const areWell = async (kind, number) =>
        (await records(kind)).filter(({ health }) => health === 'well').length === number;
      await run.until(async () => (await areWell('job', 2)) && areWell('quorum', 1));
      expect(await product.alerts('open')).toEqual([]);

      await nomad.otherServers[0].stop('SIGKILL');
      health.status = 503;
      await run.until(async () => {
        const [db] = (await nomad.call('GET', 'job/stack/allocations')).filter(
          ({ TaskGroup }) => TaskGroup === 'db',
        );
        return nomad.call('POST', `client/allocation/${db.ID}/signal`, { Signal: 'SIGKILL' });
      });

      await run.until(async () => (await product.alerts('open')).length >= 3);
      const open = await product.alerts('open');
      expect(Object.fromEntries(open.map((one) => [one.subject.name, one]))).toEqual({
        shop: expect.objectContaining({
          cause: expect.stringContaining('check "ready" of service shop fails with status 503'),
        }),
        stack: expect.objectContaining({ cause: expect.stringContaining('stack.db[0]') }),
        'the server cluster': expect.objectContaining({
          rule: 'component-down',
          cause: expect.stringMatching(/2 of 3 servers work.*server-2/),
        }),
      });
      const waited = await product.exec(['wait', 'name=shop', '--timeout', '10s']);
      expect([waited.code > 0, waited.stdout + waited.stderr]).toEqual([
        true,
        expect.stringContaining('status 503'),
      ]);
      const jobs = await records('job');
      expect(jobs.find(({ name }) => name === 'shop').labels).toEqual({ team: 'sales' });
      expect(JSON.stringify([open, jobs])).not.toContain('hunter2');
      for (const command of commandsFor('nomad', open)) await nomad.shell(command);
      await nomad.shell('nomad operator raft list-peers -stale');
    },
  );
});
