import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startNomad } from '../servers/nomad.ts';
import { commandsFor } from '../support/advice.ts';
import { during, Product } from '../support/product.ts';

const SECOND = 1e9;

describe('on a real Nomad', () => {
  let nomad;
  beforeAll(async () => (nomad = await startNomad()));
  afterAll(() => nomad?.purgeAll().finally(nomad.stop));

  // Nomad takes up to half a minute to miss a client.
  test(
    'a flapping client, a service that keeps exiting and a periodic run that hangs each alert',
    { timeout: 300_000 },
    async () => {
      const client = await nomad.addClient('shaky');
      const policy =
        'namespace "*" { capabilities = ["list-jobs", "read-job"] }\nnode { policy = "read" }';
      const product = await during(new Product()).configure({
        sources: [
          {
            name: 'jobs',
            type: 'nomad',
            url: nomad.url,
            token: await nomad.tokenFor('stallwatch', policy),
            interval: '500ms',
          },
        ],
        rules: {
          'workload-failed': { after: '1s' },
          'workload-stalled': {
            overrides: [{ match: { name: 'backup', status: 'running' }, after: '1s' }],
          },
        },
      });
      const run = await product.start();
      await product.polled(run, 1);

      const RestartPolicy = {
        Attempts: 1000,
        Delay: 5 * SECOND,
        Interval: 86_400 * SECOND,
        Mode: 'delay',
      };
      await nomad.submit('quitter', 'default', { script: 'sleep 1', group: { RestartPolicy } });
      const Periodic = {
        Enabled: true,
        SpecType: 'cron',
        Spec: '*/5 * * * * * *',
        ProhibitOverlap: true,
      };
      await nomad.submit('backup', 'default', {
        type: 'batch',
        script: 'sleep 280',
        job: { Periodic },
      });

      const seen = (phase) =>
        run.until(
          async () =>
            (await product.get('/v1/status?kind=machine&search=shaky')).items[0]?.phase === phase,
        );
      for (let n = 0; n < 3; n++) {
        client.child.kill('SIGSTOP');
        await seen('lost');
        client.child.kill('SIGCONT');
        await seen('running');
      }

      const open = async () =>
        Object.fromEntries((await product.alerts('open')).map((one) => [one.subject.name, one]));
      await expect.poll(open).toEqual({
        shaky: expect.objectContaining({ rule: 'flapping', zones: ['dc2'] }),
        quitter: expect.objectContaining({
          rule: 'workload-failed',
          cause: expect.stringMatching(/on node node-1: .*Exit Code: 0.*restarted \d+ times/),
        }),
        backup: expect.objectContaining({
          rule: 'workload-stalled',
          cause: expect.stringContaining('due 5s after it began'),
        }),
      });
      expect(
        await product.json('sql', "SELECT DISTINCT host FROM status WHERE kind = 'allocation'"),
      ).toEqual([{ host: 'node-1' }]);
      expect((await product.command(['timeline', 'quitter'])).stdout).toContain(
        'restarting on node-1',
      );

      const commands = commandsFor('nomad', await product.alerts('open'));
      expect(commands.join()).toContain('node eligibility -disable');
      for (const command of commands) await nomad.shell(command);
    },
  );
});
