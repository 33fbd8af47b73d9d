import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startNomad } from '../servers/nomad.ts';
import { freePort } from '../servers/process.ts';
import { commandsFor } from '../support/advice.ts';
import { during, Product } from '../support/product.ts';

const SECOND = 1e9;
const SLEEP = 'exec sleep 120';
const RULES = ['deployment-stalled', 'placement-blocked', 'replicas-missing', 'workload-failed'];
const Update = { MinHealthyTime: SECOND / 10, HealthCheck: 'task_states' };
const policy = (more = '') =>
  `namespace "*" { capabilities = ["list-jobs", "read-job"${more}] }\nnode { policy = "read" }`;
const task = (fields, script = SLEEP) => ({
  Name: 'app',
  Driver: 'raw_exec',
  Config: { command: '/bin/sh', args: ['-c', script] },
  Resources: { CPU: 10, MemoryMB: 10 },
  Env: { DB: 'hunter2' },
  ...fields,
});

let nomad;
beforeAll(async () => {
  nomad = await startNomad();
  await nomad.call('POST', 'namespace/shop', { Name: 'shop' });
  await nomad.addClient('edge');
});
afterAll(() => nomad?.purgeAll().finally(nomad.stop));

const submit = (id, { group, ...options } = {}) =>
  nomad.submit(id, 'shop', { script: SLEEP, ...options, group: { Update, ...group } });
const statuses = async (id) =>
  (await nomad.call('GET', `job/${id}/allocations?namespace=shop`)).map((one) => one.ClientStatus);

test('names the cause of each mishap on a real Nomad, and its advice ends the alert', async () => {
  const service = createServer((_, response) => response.writeHead(503).end('the pool is empty'));
  await once(service.listen(0, '127.0.0.1'), 'listening');
  during({ close: () => void service.close().closeAllConnections() });
  const port = await freePort();
  const listens = (Value) => ({ Networks: [{ ReservedPorts: [{ Label: 'http', Value }] }] });
  const needs = (LTarget, RTarget) => [{ LTarget, Operand: '=', RTarget }];

  await nomad.shell('nomad operator scheduler set-config -preempt-service-scheduler=true');
  const edge = (await nomad.call('GET', 'nodes')).find(({ Name }) => Name === 'edge');
  await nomad.shell(`nomad node eligibility -disable ${edge.ID}`);
  // The port is given out once for each address, and loopback may have two.
  const { NodeResources } = await nomad.call('GET', `node/${edge.ID}`);
  const Count = NodeResources.NodeNetworks.flatMap(({ Addresses }) => Addresses ?? []).length;
  await submit('holder', { group: { ...listens(port), Count } });
  await submit('reports', { memory: 600, job: { Priority: 10 } });
  await expect.poll(() => statuses('reports')).toEqual(['running']);

  const everywhere = { Datacenters: ['*'] };
  await submit('urgent', { memory: 600 });
  await submit('second', { group: listens(port) });
  await submit('racked', { job: { Constraints: needs('${meta.rack}', 'r9') } });
  await submit('windows', {
    job: { ...everywhere, Constraints: needs('${attr.kernel.name}', 'windows') },
  });
  await submit('agent', {
    type: 'system',
    job: { Constraints: needs('${attr.kernel.name}', 'plan9') },
  });
  await submit('big', { memory: 2000, job: everywhere });
  await submit('hungry', { group: { Tasks: [task({ Resources: { CPU: 1990, MemoryMB: 10 } })] } });
  await submit('apart', { group: { Count: 2, Constraints: [{ Operand: 'distinct_hosts' }] } });
  await submit('astray', { job: { Datacenters: ['dc9'] } });
  await submit('remote', { job: { Datacenters: ['dc2'] } });
  await submit('stored', {
    group: { Volumes: { data: { Name: 'data', Type: 'host', Source: 'pgdata' } } },
  });
  await submit('boxed', {
    group: { Tasks: [task({ Driver: 'docker', Config: { image: 'none' } })] },
  });
  const EmbeddedTmpl = '{{ with nomadVar "nomad/jobs/templated" }}{{ .KEY }}{{ end }}';
  await submit('templated', {
    group: { Tasks: [task({ Templates: [{ EmbeddedTmpl, DestPath: 'local/key' }] })] },
  });
  const noRetry = {
    RestartPolicy: { Attempts: 0, Mode: 'fail' },
    ReschedulePolicy: { Attempts: 0, Unlimited: false },
    Update: { MaxParallel: 0 },
  };
  const dies = (id, script) => submit(id, { group: { ...noRetry, Tasks: [task({}, script)] } });
  await dies('crashes', 'echo starting; echo "no such table; password=$DB" >&2; exit 3');
  await dies('mutters', 'echo only on stdout; exit 4');
  const Checks = [{ Name: 'ready', Type: 'http', Path: '/', Interval: SECOND, Timeout: SECOND }];
  await submit('unready', {
    group: {
      ...listens(service.address().port),
      Services: [{ Name: 'unready', Provider: 'nomad', PortLabel: 'http', Checks }],
      Update: { ...Update, HealthCheck: 'checks', HealthyDeadline: 3 * SECOND },
    },
  });

  const source = { type: 'nomad', url: nomad.url, region: 'global', interval: '1s' };
  const least = await nomad.tokenFor('least', policy());
  const product = await during(new Product()).configure({
    sources: [
      { ...source, name: 'least', token: least },
      { ...source, name: 'refused', token: least, quoteLogs: true },
      {
        ...source,
        name: 'quoting',
        token: await nomad.tokenFor('logs', policy(', "read-logs"')),
        quoteLogs: true,
      },
    ],
    rules: Object.fromEntries(RULES.map((rule) => [rule, { after: '2s' }])),
    resolveAfter: '1s',
  });
  await product.polled(await product.start(), 3);
  const alerts = async (from = 'least') =>
    Object.fromEntries(
      (await product.alerts('open'))
        .filter(({ evidence }) => evidence[0].source === from)
        .map((alert) => [alert.subject.name.replace('shop/', ''), alert]),
    );
  const causes = (from, expected) =>
    expect
      .poll(async () =>
        Object.fromEntries(
          Object.entries(await alerts(from)).map(([job, { cause }]) => [job, cause]),
        ),
      )
      .toMatchObject(
        Object.fromEntries(
          Object.entries(expected).map(([job, cause]) => [job, expect.stringMatching(cause)]),
        ),
      );

  await causes('least', {
    reports:
      /preempted on node-1 by job shop\/urgent.*600 MB of memory: on node-1 3\d\d of 1024 MB are free/,
    second: `static port ${port}: on node-1 it is held by job shop/holder`,
    racked: /\$\{meta.rack\} = r9: on node-1 it is not set/,
    windows: /= windows: on node-1 it is "linux"/,
    agent: /= plan9: on node-1 it is "linux"/,
    big: /2000 MB of memory: on node-1 there are only 1024 MB in all/,
    hungry: /1990 MHz of CPU: on node-1 19\d\d of 2000 MHz are free/,
    apart: /distinct_hosts\): on node-1 one already runs/,
    astray: /datacenters \(dc9\). They are in dc1 and dc2/,
    remote: /It would fit on: edge/,
    stored: /host volume "pgdata": on node-1 there is none/,
    boxed: /docker driver: on node-1 it is not detected/,
    templated: /waits for the Nomad variable nomad\/jobs\/templated/,
    crashes: /Exit Code: 3/,
    unready: /fails with status 503/,
  });
  await causes('quoting', {
    crashes: /stderr of task app: “no such table; password=\[masked\]”/,
    mutters: /stdout of task app: “only on stdout”/,
    unready: /response to check "ready": “the pool is empty”/,
  });
  await causes('refused', { crashes: /Exit Code: 3/ });
  expect((await product.command(['doctor'])).stdout.match(/read-logs/g)).toHaveLength(1);

  const open = await alerts();
  expect(JSON.stringify(open)).not.toMatch(/hunter2|no such table|pool is empty/);
  expect(open.crashes.suggestion).toContain('With quoteLogs: true on source least');
  expect(open.second.suggestion).not.toContain('capacity');
  const uncordons = Object.keys(open).filter((job) =>
    /eligibility -enable/.test(open[job].suggestion),
  );
  expect(uncordons).toEqual(['remote']);

  for (const command of commandsFor('nomad', Object.values(open))) await nomad.shell(command);
  const volume =
    'type = "host"\nname = "pgdata"\nplugin_id = "mkdir"\ncapability {\naccess_mode = "single-node-writer"\nattachment_mode = "file-system"\n}';
  const node = (await nomad.call('GET', 'nodes')).find(({ Name }) => Name === 'node-1');
  await nomad.shell(
    `echo '${volume}\nnode_id = "${node.ID}"' | nomad volume create -namespace=shop -detach -`,
  );
  await submit('big');
  await submit('astray');
  await submit('boxed');
  const mended = [
    'reports',
    'second',
    'racked',
    'remote',
    'templated',
    'stored',
    'big',
    'astray',
    'boxed',
  ];
  await expect
    .poll(async () => Object.keys(await alerts()).filter((job) => mended.includes(job)))
    .toEqual([]);
  for (const job of mended) expect(await statuses(job), job).toContain('running');
  await expect
    .poll(async () => JSON.stringify(await product.json('status', '--kind', 'machine')))
    .toContain('"rack":"r9"');

  await nomad.shell('nomad job stop -namespace=shop -detach remote');
  await expect.poll(() => statuses('remote')).not.toContain('running');
});
