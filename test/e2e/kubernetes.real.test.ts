import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '@stallwatch/core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startKubernetes } from '../servers/kubernetes.ts';
import { commandsFor } from '../support/advice.ts';
import { readEverything } from '../support/client.ts';
import { namespaceNamed, webIn } from '../support/kubectl.ts';
import { during, Product, ROOT } from '../support/product.ts';
import { skipAhead } from '../support/serve.ts';
import { watch } from '../support/watch.ts';

const image = 'images.test/app:1.0';
const ACCOUNT = 'system:serviceaccount:stallwatch:stallwatch';
const READY = [{ type: 'Ready', status: 'True' }];
const RULES = ['replicas-missing', 'removal-stalled', 'placement-blocked', 'source-unreachable'];

let cluster, kubeconfig, waiting;
const pipeline = new Product();

const tokenOf = async (account, more = '') =>
  (await cluster.shell(`kubectl -n stallwatch create token ${account} ${more}`)).trim();
const sourceWith = (kubeconfig) => ({ name: 'lab', type: 'kubernetes', kubeconfig });

beforeAll(async () => {
  cluster = await startKubernetes();
  await cluster.shell(`kubectl apply -f '${join(ROOT, 'infra/kubernetes/role.yaml')}'`);
  kubeconfig = cluster.kubeconfig({ token: await tokenOf('stallwatch') });
  const status = { conditions: READY, allocatable: { cpu: '2', memory: '4Gi', pods: '20' } };
  await cluster.apply(
    { apiVersion: 'v1', kind: 'Node', metadata: { name: 'worker-1' }, status },
    namespaceNamed('picky'),
    webIn(
      'picky',
      { image, command: ['serve', '--key=in-a-command'], env: [{ name: 'A', value: 'in-an-env' }] },
      { pod: { nodeSelector: { disk: 'nvme' } } },
    ),
  );
  // An autoscaler gets a minute to add a node, so the other tests run meanwhile.
  waiting = pipeline.exec(['wait', 'name=web', 'namespace=picky', '--json'], {
    env: { KUBECONFIG: cluster.admin },
  });
});
afterAll(async () => {
  await pipeline.close();
  await cluster?.stop();
});

/** The product, with short deadlines. `rules` gives the rule of each open alert, by its subject. */
async function watching(kubeconfig) {
  const product = await during(new Product()).configure({
    sources: [{ ...sourceWith(kubeconfig), interval: '500ms' }],
    rules: Object.fromEntries(RULES.map((rule) => [rule, { after: '1s' }])),
    resolveAfter: '1s',
  });
  const instance = await product.serve();
  const rules = async () =>
    Object.fromEntries((await product.alerts('open')).map((one) => [one.subject.name, one.rule]));
  await expect.poll(rules).toMatchObject({ 'picky/web': 'placement-blocked' });
  return { product, instance, rules };
}

/** Makes an account, and gives its kubeconfig. `bind` is the kubectl command that gives it a role. */
async function accountWith(name, bind, namespace?: string) {
  await cluster.shell(`kubectl -n stallwatch create serviceaccount ${name}`);
  await cluster.shell(`kubectl ${bind} --serviceaccount stallwatch:${name}`);
  return cluster.kubeconfig({ token: await tokenOf(name) }, namespace);
}

test('the shipped role lacks nothing, and a recording has no environment or command', async () => {
  const product = await during(new Product()).configure({ sources: [sourceWith(kubeconfig)] });
  const doctor = await product.command(['doctor', 'lab']);
  expect([doctor.code, doctor.stdout]).toEqual([0, expect.not.stringContaining('would add')]);
  await expect.poll(() => cluster.shell('kubectl -n picky get pods')).toContain('Pending');
  const { stdout } = await product.command(['record', '--for', '1s']);
  expect(stdout).toContain(image);
  expect(stdout).not.toMatch(/in-a-command|in-an-env|last-applied/);
});

test('a quota and a finalizer are named, their advice ends the alerts, and nothing is listed twice', async () => {
  const before = cluster.requests().length;
  const { product, rules } = await watching(kubeconfig);
  await cluster.apply(namespaceNamed('tight'), namespaceNamed('old'), {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'kept', namespace: 'old', finalizers: ['example.com/backup'] },
  });
  await cluster.shell('kubectl delete namespace old --wait=false');
  await cluster.shell('kubectl -n tight create quota small --hard pods=1');
  await cluster.apply(webIn('tight', { image }));
  /** Says what a kubelet would, of each pod that there is. */
  async function runPods(count) {
    const pods = async () =>
      (await cluster.shell('kubectl -n tight get pods -o name --field-selector spec.nodeName!='))
        .split('\n')
        .filter(Boolean);
    await expect.poll(pods).toHaveLength(count);
    const patch = JSON.stringify({ status: { phase: 'Running', conditions: READY } });
    for (const pod of await pods())
      await cluster.shell(`kubectl -n tight patch ${pod} --subresource status -p '${patch}'`);
  }
  await runPods(1);
  await expect.poll(() => cluster.shell('kubectl -n tight get deployment web')).toContain('1/1');
  await cluster.shell('kubectl -n tight scale deployment web --replicas 2');

  const alertOn = async (name) =>
    (await product.alerts('open')).find(({ subject }) => subject.name === name);
  await expect
    .poll(() => alertOn('tight/web'))
    .toMatchObject({ rule: 'replicas-missing', cause: expect.stringContaining('quota: small') });
  for (const command of commandsFor('kubectl', [await alertOn('tight/web')]))
    await cluster.shell(`KUBE_EDITOR="sed -i.old 's/pods: .1./pods: 2/'" ${command}`);
  await runPods(2);

  await expect
    .poll(() => alertOn('old'))
    .toMatchObject({
      rule: 'removal-stalled',
      cause: expect.stringContaining('example.com/backup'),
    });
  const commands = commandsFor('kubectl', [await alertOn('old')]);
  let printed = '';
  for (const command of commands)
    printed += await cluster.shell(command.replace('KIND/NAME', 'configmap/kept'));
  expect(printed).toMatch(/^configmap\/kept .*^configmap\/kept patched/ms);

  await expect.poll(rules).toEqual({ 'picky/web': 'placement-blocked' });
  const asked = cluster
    .requests()
    .slice(before)
    .filter(({ user }) => user.username === ACCOUNT);
  // A pod's own events are looked up for an autoscaler's word, and one pod is asked for to learn the role's reach.
  const lists = asked
    .filter(
      ({ verb, requestURI }) => verb === 'list' && !/involvedObject|limit=1\b/.test(requestURI),
    )
    .map(({ objectRef }) => objectRef.resource);
  expect(lists).toContain('pods');
  expect(lists).toEqual([...new Set(lists)]);
});

test("an edit of a CronJob is dated, apart from its controller's writes", async () => {
  const kubectl = (command) => cluster.shell(`kubectl -n picky ${command}`);
  const patch = (change, more = '') =>
    kubectl(`patch cronjob report --type merge -p '${JSON.stringify(change)}' ${more}`);
  await kubectl(`create cronjob report --image ${image} --schedule '0 3 29 2 *'`);
  await patch({ spec: { schedule: '0 4 29 2 *', startingDeadlineSeconds: 60 } });
  await patch({ status: { lastScheduleTime: '2024-02-29T03:00:00Z' } }, '--subresource status');
  const [{ metadata, spec }] = (await readEverything(sourceWith(kubeconfig))).data.cronJobs;
  await kubectl('delete cronjob report');
  const time = expect.stringMatching(/^\d{4}-/);
  expect(spec.startingDeadlineSeconds).toBe(60);
  expect(metadata.managedFields).toEqual([{ time }, { time }, { time, subresource: 'status' }]);
});

test('a client certificate and an exec plugin log in', async () => {
  await cluster.shell(
    'kubectl create clusterrolebinding carol --clusterrole stallwatch --user carol',
  );
  const { cert, key } = cluster.carol;
  const apiVersion = 'client.authentication.k8s.io/v1';
  const status = { token: await tokenOf('stallwatch') };
  const printed = cluster.file('credential.json', { apiVersion, kind: 'ExecCredential', status });
  for (const user of [
    { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) },
    { exec: { apiVersion, command: '/bin/cat', args: [printed], interactiveMode: 'Never' } },
  ]) {
    const [poll] = await watch([sourceWith(cluster.kubeconfig(user))]);
    expect((await poll()).names).toContain('worker-1');
  }
});

test('a token that is withdrawn is said to be, and the one that replaces it in its file is taken up', async () => {
  await cluster.shell('kubectl -n stallwatch create secret generic lease');
  const bound = '--bound-object-kind Secret --bound-object-name lease';
  const tokenFile = cluster.file('token', await tokenOf('stallwatch', bound));
  const [poll] = await watch([sourceWith(cluster.kubeconfig({ tokenFile }))]);
  expect((await poll()).names).toContain('worker-1');
  await cluster.shell('kubectl -n stallwatch delete secret lease');
  // The API server remembers a good token for ten seconds.
  await expect.poll(async () => (await poll()).fault?.error, { interval: 1000 }).toContain('401');
  writeFileSync(tokenFile, await tokenOf('stallwatch'));
  expect((await poll()).names).toContain('worker-1');
});

test.each([
  ['viewer', 'create clusterrolebinding viewer --clusterrole view', /nodes would add lost nodes/],
  ['tenant', '-n picky create rolebinding tenant --clusterrole stallwatch', /its own namespace/],
])(
  'the narrow role of a %s raises no false alert, and doctor says what is lost',
  async (name, bind, lost) => {
    const { product, instance, rules } = await watching(await accountWith(name, bind, 'picky'));
    for (let polls = 0; polls < 3; polls++) await product.polled(instance, 1);
    expect(await rules()).toEqual({ 'picky/web': 'placement-blocked' });
    expect((await product.command(['doctor', 'lab'])).stdout).toMatch(lost);
  },
);

test('an API server that is down is an alert, and a privilege that is revoked is another. Neither ends one', async () => {
  const { product, rules } = await watching(kubeconfig);
  const blocked = { 'picky/web': 'placement-blocked' };
  // The watches that are open outlive the privilege, until the restart ends them.
  const revoke = JSON.stringify([{ op: 'remove', path: '/rules/1' }]);
  await cluster.shell(`kubectl patch clusterrole stallwatch --type json -p '${revoke}'`);
  await cluster.restart(() =>
    expect.poll(rules).toEqual({ ...blocked, lab: 'source-unreachable' }),
  );
  const causes = async () => (await product.alerts('open')).map(({ cause }) => cause).join();
  await expect.poll(causes).toMatch(/deployments.*may not list/);
  expect(await rules()).toMatchObject(blocked);

  await cluster.shell(`kubectl apply -f '${join(ROOT, 'infra/kubernetes/role.yaml')}'`);
  // A list that was refused is asked for again after a minute.
  skipAhead(MINUTE);
  await expect.poll(rules).toEqual(blocked);
  const others = (await product.alerts()).filter(({ rule }) => rule !== 'source-unreachable');
  expect(others).toMatchObject([{ rule: 'placement-blocked', resolvedAt: null }]);
});

test('wait has failed early for a pod that cannot be placed, with the reason', async () => {
  const { code, stdout } = await waiting;
  const { seconds, alerts } = JSON.parse(stdout);
  expect([code, alerts.length]).toEqual([1, 1]);
  expect(alerts[0].cause).toContain('It selects disk=nvme, which no node has');
  expect(seconds).toBeLessThan(90);
});
