// Runs on the throwaway cluster that KUBECONFIG names, in namespaces called stallwatch-test-*.
// TEST_IMAGE has `sh`, as busybox does. The settings are the defaults, so the tests wait side by side.
import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test, type TestContext } from 'vitest';
import { commandsFor } from '../support/advice.ts';
import { namespaceNamed, operatorOf, webIn } from '../support/kubectl.ts';
import { Product } from '../support/product.ts';

const { KUBECONFIG = '', TEST_IMAGE: image = '' } = process.env;
const { shell, apply } = operatorOf(process.env);
const EARLY_SECONDS = 90;

beforeAll(() => {
  if (!KUBECONFIG || !image)
    throw new Error('Set KUBECONFIG to a throwaway cluster, and TEST_IMAGE to an image with `sh`.');
});

/** A new namespace, which goes when the test ends. */
async function openNamespace({ onTestFinished }: TestContext) {
  const namespace = `stallwatch-test-${randomUUID().slice(0, 8)}`;
  const product = new Product();
  await apply(namespaceNamed(namespace));
  onTestFinished(async () => {
    await product.close();
    await shell(`kubectl delete namespace ${namespace} --wait=false`);
  });
  return {
    namespace,
    product,
    runJob: (script: string, backoffLimit: number) => {
      const { template } = webIn(
        namespace,
        { image, command: ['sh', '-c', script] },
        { pod: { restartPolicy: 'Never' } },
      ).spec;
      return apply({
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { name: 'web', namespace },
        spec: { backoffLimit, template },
      });
    },
    deploy: (script: string, container = {}, options = {}) =>
      apply(webIn(namespace, { image, command: ['sh', '-c', script], ...container }, options)),
    async wait(...flags: string[]) {
      const args = ['wait', 'name=web', `namespace=${namespace}`, '--timeout', '150s', '--json'];
      const { code, stdout, stderr } = await product.exec([...args, ...flags], {
        env: { KUBECONFIG },
      });
      if (!stdout) throw new Error(`exit ${code}: ${stderr}`);
      return { code, ...JSON.parse(stdout) };
    },
  };
}

const SERVE = 'sleep 3600';
const isLook = (command: string) => / (get|describe|logs) /.test(command);

/** Runs every look that is suggested, and the one change that fits. Gives what the looks printed. */
async function follow(alerts: object[], change?: RegExp) {
  const commands = commandsFor('kubectl', alerts);
  let printed = '';
  for (const command of commands.filter(isLook)) printed += await shell(command);
  if (change) {
    const changes = commands.filter((command) => change.test(command));
    expect(changes).toHaveLength(1);
    await shell(changes[0].replace('=IMAGE', `=${image}`));
  }
  return printed;
}

test.concurrent(
  'a first rollout and an update pass, and not before the new pods are ready',
  async (context) => {
    const { namespace, deploy, wait } = await openNamespace(context);
    const readinessProbe = { exec: { command: ['sh', '-c', '[ -e /tmp/up ]'] }, periodSeconds: 2 };
    for (const release of ['one', 'two']) {
      const env = [{ name: 'RELEASE', value: release }];
      await deploy(`sleep 20; : >/tmp/up; ${SERVE}`, { readinessProbe, env }, { replicas: 2 });
      expect(await wait()).toMatchObject({ code: 0, result: 'up' });
      const { status } = JSON.parse(await shell(`kubectl -n ${namespace} get deploy/web -o json`));
      expect(status).toMatchObject({ replicas: 2, updatedReplicas: 2, readyReplicas: 2 });
    }
  },
);

test.concurrent(
  'a bad image fails early with its name, and passes once the advice has set another',
  async (context) => {
    const { deploy, wait } = await openNamespace(context);
    const missing = `${image.replace(/(:[^:/]+)?(@.*)?$/, '')}:no-such-tag`;
    await deploy(SERVE, { image: missing });
    const { code, seconds, alerts } = await wait();
    expect([code, alerts.length]).toEqual([1, 1]);
    expect(alerts[0].cause).toContain(`The registry has no image ${missing}`);
    expect(seconds).toBeLessThan(EARLY_SECONDS);
    await follow(alerts, / set image /);
    expect(await wait()).toMatchObject({ code: 0 });
  },
);

test.concurrent(
  'an update that cannot be placed fails early though the old pod serves, and passes once undone',
  async (context) => {
    const { deploy, wait } = await openNamespace(context);
    await deploy(SERVE);
    expect(await wait()).toMatchObject({ code: 0 });
    await deploy(SERVE, { resources: { requests: { cpu: '4000' } } });
    const { code, seconds, alerts } = await wait();
    expect([code, alerts.length]).toEqual([1, 1]);
    expect(alerts[0].cause).toContain('It asks for 4000 cpu');
    expect(seconds).toBeLessThan(EARLY_SECONDS);
    await follow(alerts, / rollout undo /);
    expect(await wait()).toMatchObject({ code: 0 });
  },
);

test.concurrent(
  'a crash loop fails at its third crash with its exit code, and with its last words only if quoteLogs is set',
  async (context) => {
    const { product, deploy, wait } = await openNamespace(context);
    await deploy('echo "no route to the" ledger; exit 3');
    const source = { name: 'cluster', type: 'kubernetes', quoteLogs: true };
    const quoting = product.write('quoting.yaml', { sources: [source] });
    const [plain, quoted] = await Promise.all([wait(), wait('-c', quoting)]);
    for (const { code, alerts } of [plain, quoted]) {
      expect([code, alerts.length]).toEqual([1, 1]);
      expect(alerts[0].cause).toContain('exited with code 3');
    }
    expect(JSON.stringify(plain)).not.toContain('ledger');
    expect(JSON.stringify(quoted)).toContain('no route to the ledger');
    expect(await follow(plain.alerts)).toContain('no route to the ledger');
  },
);

test.concurrent.for([
  ['sleep 20', 0, 0, 20],
  ['sleep 20; exit 4', 0, 1, 20],
  ['exit 4', 10, 1, 25],
] as const)(
  'a Job that runs `%s`, with %i retries, gives %i',
  async ([script, retries, status, least], context) => {
    const { runJob, wait } = await openNamespace(context);
    await runJob(script, retries);
    const { code, seconds, alerts } = await wait();
    expect([code, alerts.map(({ cause }) => cause.includes('code 4'))]).toEqual([
      status,
      status ? [true] : [],
    ]);
    expect(seconds).toBeGreaterThanOrEqual(least - 5);
    expect(seconds).toBeLessThan(EARLY_SECONDS);
  },
);

test.concurrent('a teardown passes only when the last pod has stopped', async (context) => {
  const { namespace, deploy, wait } = await openNamespace(context);
  await deploy(SERVE, {}, { pod: { terminationGracePeriodSeconds: 25 } });
  expect(await wait()).toMatchObject({ code: 0 });
  await shell(`kubectl -n ${namespace} delete deployment web`);
  expect(await wait('--until', 'gone')).toMatchObject({ code: 0, total: 1 });
  expect(await shell(`kubectl -n ${namespace} get pods -o name`)).toBe('');
});

test.concurrent('a rollout that is paused part-way is promotable, and not up', async (context) => {
  const { namespace, deploy, wait } = await openNamespace(context);
  const readinessProbe = { exec: { command: ['true'] }, initialDelaySeconds: 8 };
  await deploy(SERVE, { readinessProbe }, { replicas: 3 });
  expect(await wait()).toMatchObject({ code: 0 });
  await deploy(`:; ${SERVE}`, { readinessProbe }, { replicas: 3 });
  await expect.poll(() => shell(`kubectl -n ${namespace} get pods`)).toContain('0/1');
  await shell(`kubectl -n ${namespace} rollout pause deployment web`);
  expect(await wait('--until', 'promotable')).toMatchObject({ code: 0 });
  expect(await shell(`kubectl -n ${namespace} get pods`)).not.toContain('0/1');
  expect(await wait('--timeout', '10s')).toMatchObject({ code: 124 });
});
