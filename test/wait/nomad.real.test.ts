import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { blocksOf, read } from '../docs/pages.ts';
import { startNomad } from '../servers/nomad.ts';
import { Product, ROOT } from '../support/product.ts';

const SECOND = 1e9;
const Update = {
  MinHealthyTime: 2 * SECOND,
  HealthyDeadline: 15 * SECOND,
  ProgressDeadline: 20 * SECOND,
  HealthCheck: 'task_states',
};
const ONE_TRY = {
  RestartPolicy: { Attempts: 0, Mode: 'fail' },
  ReschedulePolicy: { Attempts: 0, Unlimited: false },
};

// They mostly wait, so they do it side by side.
describe.concurrent('`wait` on a real Nomad', { timeout: 240_000 }, () => {
  let nomad;
  const product = new Product();
  beforeAll(async () => {
    nomad = await startNomad();
    await nomad.call('POST', 'namespace/shop', { Name: 'shop' });
  });
  afterAll(async () => {
    await product.close();
    await nomad?.purgeAll().finally(nomad.stop);
  });

  /** With no configuration file, as in CI. */
  const wait = (...args) =>
    product.exec(['wait', '--timeout', '90s', ...args], {
      env: { NOMAD_ADDR: nomad.url, NOMAD_TOKEN: nomad.token },
    });
  const deployment = (job, namespace = 'default') =>
    nomad.call('GET', `job/${job}/deployment?namespace=${namespace}`);
  const failsWith = (pattern) => ({ code: 1, stdout: expect.stringMatching(pattern) });

  test('fails a version that crashes, after its rollback and after that is forgotten, and passes the fix', async ({
    expect,
  }) => {
    const group = {
      Count: 2,
      Update: { ...Update, AutoRevert: true },
      RestartPolicy: ONE_TRY.RestartPolicy,
    };
    const submit = (script) => nomad.submit('web', 'shop', { script, group });
    await submit('sleep 200');
    expect(await wait('name=web')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('1 of 1 up'),
    });
    expect(await deployment('web', 'shop')).toMatchObject({ JobVersion: 0, Status: 'successful' });

    await submit('exit 3');
    await expect
      .poll(() => nomad.call('GET', 'job/web/allocations?namespace=shop'))
      .toContainEqual(expect.objectContaining({ ClientStatus: 'failed' }));
    expect(await wait('name=web', '--patience', '2s')).toMatchObject(
      failsWith(/Exit Code: 3[^]*nomad (alloc logs|job status)/),
    );
    await expect
      .poll(() => deployment('web', 'shop'))
      .toMatchObject({ JobVersion: 2, Status: 'successful' });
    expect(await wait('namespace=shop', 'name=web')).toMatchObject(
      failsWith(/web v1 .*did not ship/),
    );

    // The collection would also take the other tests' dead jobs.
    await Promise.allSettled(withDeadJobs);
    await expect
      .poll(async () => {
        await nomad.call('PUT', 'system/gc');
        return (await nomad.call('GET', 'deployments?namespace=shop')).map((one) => one.Status);
      })
      .not.toContain('failed');
    for (const matcher of ['name=web', 'namespace=shop'])
      expect(await wait(matcher)).toMatchObject(failsWith(/web v1 .*did not ship/));

    // Nomad makes no new version of what runs already.
    await submit('sleep 200');
    expect(await wait('namespace=shop')).toMatchObject({ code: 0 });
    expect(await deployment('web', 'shop')).toMatchObject({ JobVersion: 2 });
  });

  const withDeadJobs = [];
  const beforeCollection = (name, run) =>
    test(name, async (context) => {
      withDeadJobs.push(run(context));
      await withDeadJobs.at(-1);
    });

  beforeCollection(
    'fails a migration that runs for a while and then fails, and at once when asked again',
    async ({ expect }) => {
      await nomad.submit('migration', 'default', {
        type: 'batch',
        script: 'sleep 20; exit 4',
        group: ONE_TRY,
      });
      const [done, up] = await Promise.all([
        wait('name=migration'),
        wait('name=migration', '--until', 'up'),
      ]);
      expect([done, up]).toMatchObject([failsWith(/Exit Code: 4/), { code: 0 }]);
      const again = await wait('id=migration');
      expect(again).toMatchObject(failsWith(/Exit Code: 4/));
    },
  );

  beforeCollection(
    'does not call a batch job done that was killed, or that fits no node',
    async ({ expect }) => {
      const Constraints = [{ LTarget: '${attr.kernel.name}', Operand: '=', RTarget: 'plan9' }];
      await nomad.submit('nowhere', 'default', { type: 'sysbatch', job: { Constraints } });
      await nomad.submit('killed', 'default', {
        type: 'batch',
        script: 'sleep 200',
        group: ONE_TRY,
      });
      const allocations = () => nomad.call('GET', 'job/killed/allocations');
      await expect.poll(allocations).toMatchObject([{ ClientStatus: 'running' }]);
      await nomad.shell(`nomad alloc stop -detach ${(await allocations())[0].ID}`);
      expect(await wait('name=killed')).toMatchObject(failsWith(/was stopped before it ended/));
      expect(await wait('name=nowhere')).toMatchObject(failsWith(/no allocation of it ran/));
    },
  );

  test('fails at the third 404 of an artifact, and early for a job that cannot be placed', async ({
    expect,
    onTestFinished,
  }) => {
    const server = createServer((_, reply) => reply.writeHead(404).end());
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void server.close());
    const task = {
      ...{ Name: 'app', Driver: 'raw_exec', Config: { command: '/bin/true' } },
      Resources: { CPU: 10, MemoryMB: 10 },
      Artifacts: [{ GetterSource: `http://127.0.0.1:${server.address().port}/app.bin` }],
    };
    const RestartPolicy = {
      Attempts: 10,
      Delay: 3 * SECOND,
      Interval: 600 * SECOND,
      Mode: 'delay',
    };
    await nomad.submit('fetcher', 'default', { group: { Tasks: [task], RestartPolicy } });
    expect(await wait('name=fetcher')).toMatchObject(failsWith(/404/));

    await nomad.submitTooBig('big');
    expect(await wait('name=big', '--patience', '2s')).toMatchObject(
      failsWith(/placement-blocked big[^]*memory is exhausted/),
    );
  });

  test('passes a canary that waits for a person only if asked to, and counts jobs', async ({
    expect,
  }) => {
    const group = { Update: { ...Update, Canary: 1 } };
    await nomad.submit('bird', 'default', { script: 'sleep 200', group });
    await expect.poll(() => deployment('bird')).toMatchObject({ Status: 'successful' });
    await nomad.submit('bird', 'default', { script: 'sleep 201', group });
    expect(await wait('name=bird', '--until', 'promotable')).toMatchObject({ code: 0 });
    expect(await wait('name=bird', '--timeout', '10s')).toMatchObject({ code: 124 });
    await nomad.shell('nomad job promote -detach bird');

    const both = wait('name=bird*', '--count', '2');
    expect(await wait('name=bird*')).toMatchObject({ code: 0 });
    await nomad.submit('bird-2', 'default', { script: 'sleep 200', group: { Update } });
    expect(await both).toMatchObject({ code: 0, stdout: expect.stringContaining('2 of 2') });
  });

  beforeCollection('runs the guide’s pipeline, and sees its teardown', async ({ expect }) => {
    const jobFile = (name, type, script) =>
      `job "${name}" {
        type = "${type}"
        group "app" {
          task "app" {
            driver = "raw_exec"
            config {
              command = "/bin/sh"
              args = ["-c", "${script}"]
            }
            resources {
              cpu = 10
              memory = 10
            }
          }
        }
      }`;
    product.write('migrate.hcl', jobFile('migrate', 'batch', 'sleep 8'));
    product.write('api.hcl', jobFile('api', 'service', 'sleep 200'));
    mkdirSync(join(product.path, 'bin'));
    symlinkSync(join(ROOT, 'bin/stallwatch.js'), join(product.path, 'bin/stallwatch'));
    const step = (run) =>
      nomad.shell(
        `set -e; cd '${product.path}'; export HOME=$PWD PATH=$PWD/bin:$PATH GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=summary.md\n${run}`,
        90_000,
      );
    const { steps } = parse(blocksOf(read('docs/guide.md'), 'yml').join(''));
    const [migrate, deploy] = steps.flatMap(({ run }) => run ?? []);
    await step(migrate);
    expect(await nomad.call('GET', 'job/migrate')).toMatchObject({ Status: 'dead' });
    await step(deploy);
    expect(await deployment('api')).toMatchObject({ Status: 'successful' });
    const file = (name) => readFileSync(join(product.path, name), 'utf8');
    expect(file('summary.md')).toMatch(/job migrate[^]*job api/);
    expect(file('reports/api.xml')).toMatch(/tests="1" failures="0"/);

    expect(await wait('name=api', '--until', 'gone', '--timeout', '10s')).toMatchObject({
      code: 124,
    });
    await nomad.shell('nomad job stop -detach api');
    expect(await wait('name=api', '--until', 'gone')).toMatchObject({ code: 0 });
    expect(await wait('namespace=none', '--until', 'gone')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Nothing matches'),
    });
  });
});
