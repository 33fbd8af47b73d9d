import { Fleet, noMatch } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { during, Product, quickly } from '../support/product.ts';

async function setUp(config = {}) {
  const fleet = during(await new Fleet().listen());
  fleet.running('prod/0', 'oak').deploying('prod/1', 'cedar').deploying('staging/0', 'elm');
  fleet.maas.set('elm', 'Failed deployment');
  const product = await during(new Product()).configure({
    sources: fleet.all.map((one) => quickly(one)),
    ...config,
  });
  async function waiting(...args) {
    const wait = product.spawn(['wait', ...args]);
    await wait.until(() => / up; /.test(wait.stderr));
    return wait;
  }
  return { fleet, product, waiting };
}

test('passes once a model is up and settled, whatever fails elsewhere, and lists no fleet', async () => {
  const { fleet, waiting } = await setUp();
  for (let n = 0; n < 100; n++) fleet.maas.add(`spare-${n}`);
  const prod = fleet.juju.model('prod').addUnit('db/0', '1');
  const wait = await waiting('model=prod');
  const nomadCalls = fleet.nomad.calls.length;
  fleet.deployed('prod/1', 'cedar');
  prod.workload('db/0', 'active', '', ['executing', 'running start hook']);
  await wait.until(() =>
    ['2 of 3 up', 'unit db/0: running its start hook'].every((text) => wait.stderr.includes(text)),
  );
  prod.workload('db/0', 'active');
  const upAt = Date.now();

  expect(await wait.exited).toBe(0);
  expect(Date.now() - upAt).toBeGreaterThanOrEqual(5000);
  expect(wait.stdout).toMatch(/^model=prod is up after .*: 3 of 3 up\.\n$/);
  expect(wait.stderr.match(/machine prod\/1: Deploying/g)).toHaveLength(1);
  const asked = fleet.maas.calls
    .filter(({ url }) => url.pathname.endsWith('/machines/'))
    .map(({ url }) => url.searchParams.getAll('id'));
  expect(asked).not.toContainEqual([]);
  expect(new Set(asked.flat())).toEqual(
    new Set(['oak', 'cedar'].map((host) => fleet.maas.machine(host).system_id)),
  );
  expect(fleet.nomad.calls).toHaveLength(nomadCalls);
});

test('fails as soon as MAAS has failed the machine of a unit, though Juju says pending and the model is ignored', async () => {
  const { fleet, waiting } = await setUp({
    ignore: [{ model: 'prod' }],
    rules: { 'provider-failed': { after: '1s' } },
  });
  fleet.juju.model('prod').addUnit('db/0', '1');
  const wait = await waiting('name=db');
  fleet.maas.set('cedar', 'Failed deployment', 'disk not found');
  expect(await wait.exited).toBe(1);
  expect(wait.stdout).toMatch(
    /provider-failed prod\/1[^]*disk not found[^]*maas \$PROFILE events query/,
  );
});

test('at the timeout says what is outstanding and why, and --patience makes that a failure', async () => {
  const { product } = await setUp();
  const { code, stdout } = await product.command([
    'wait',
    'name=cedar',
    '--timeout',
    '10s',
    '--json',
  ]);
  expect([code, JSON.parse(stdout)]).toMatchObject([
    124,
    {
      result: 'timeout',
      up: 0,
      total: 1,
      outstanding: [
        {
          stage: expect.stringContaining('Deploying'),
          why: expect.stringContaining('no progress'),
        },
      ],
    },
  ]);
  expect(await product.json('wait', 'model=prod', '--patience', '1s')).toMatchObject({
    result: 'failed',
    alerts: [{ rule: 'provisioning-stalled' }],
  });
});

test('does not explain a refusal from the few machines that it has read', async () => {
  const { fleet, product } = await setUp();
  fleet.maas.add('free');
  fleet.juju
    .model('prod')
    .addMachine('2')
    .giveUp('2', noMatch({ tags: 'gpu' }));
  const { alerts } = await product.json('wait', 'name=prod/2', '--patience', '0s');
  expect(alerts).toMatchObject([
    { cause: expect.stringContaining('`stallwatch run --dry-run` reads the whole fleet') },
  ]);
});

test('takes neither the old charm’s success nor a source that has gone quiet for this one’s', async () => {
  const { fleet, waiting } = await setUp();
  const prod = fleet.juju.model('prod').addUnit('web/0', '0').workload('web/0', 'active');
  const unit = prod.applications.web.units['web/0'];
  unit.charm = 'ch:web-1';
  const wait = await waiting('name=web', '--patience', '8s');
  expect(wait.stderr).toContain('unit web/0: the new version has yet to reach it');
  unit.charm = '';
  await wait.until(() => wait.stderr.includes('1 of 1 up'));
  await fleet.juju.close();
  expect(await wait.exited).toBe(1);
  expect(wait.stdout).toContain('source-unreachable');
});

test('an interruption is no success', async () => {
  const wait = await (await setUp()).waiting('model=prod');
  expect(await wait.stop('SIGINT')).toBe(130);
});

test('a terminal has one line that is drawn again', async () => {
  const { product } = await setUp();
  const terminal = product.write('terminal.cjs', 'process.stderr.isTTY = true;');
  const wait = product.spawn(['wait', 'model=prod'], { NODE_OPTIONS: `--require=./${terminal}` });
  const line = /\r[^\r\n]*1 of 2 up; slowest: machine prod\/1, Deploying/g;
  await wait.until(() => wait.stderr.match(line)?.length > 1);
  expect(wait.stderr).not.toMatch(/ up; .*\n/);
  expect(await wait.stop('SIGINT')).toBe(130);
});

test('refuses what it cannot wait for, and gives the nearest name', async () => {
  const { fleet, product } = await setUp();
  fleet.juju.model('empty');
  for (const [args, advice] of [
    [['model=admin/prod'], 'The nearest is model=prod.'],
    [['model=prod', 'model=stagin'], 'The nearest is model=staging.'],
    [['name=prod/11'], 'The nearest is name=prod/1.'],
    [['model=empty'], 'No machine, unit or job that should run'],
    [['source=jju'], 'source=juju'],
    [['rule=agent-lost'], 'Say what to wait for'],
    [['model=prod', '--timeout', '5'], 'Write a duration'],
  ]) {
    expect(await product.command(['wait', ...args]), args.join(' ')).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(advice),
    });
  }
  await fleet.juju.close();
  expect(await product.command(['wait', 'model=prod'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Cannot tell what matches model=prod. juju:'),
  });
});

test.each([
  ['model=prod*', { summaryError: 'boom' }],
  ['name=*/1', { fault: { error: 'boom' } }],
])('%s cannot be told while a model that might match is unreadable', async (matcher, fault) => {
  const { fleet, product } = await setUp();
  fleet.deployed('prod/1', 'cedar');
  Object.assign(fleet.juju.model('prod-b'), fault);
  expect(await product.command(['wait', matcher, '--timeout', '20s'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Cannot tell what matches'),
  });
});

test('one name that is up does not pass for another that has nothing left, nor a node for its jobs', async () => {
  const { fleet, product, waiting } = await setUp();
  const wait = await waiting('name=prod/0', 'name=prod/1', '--timeout', '12s');
  fleet.juju.model('prod').removeMachine('1');
  fleet.maas.set('cedar', 'Ready');
  fleet.nomad.addNode('n1');
  const job = fleet.nomad.addJob('web');
  fleet.nomad.deploy(job, 1);
  fleet.nomad.place(job, 0);
  const onNode = await product.command(['wait', 'host=n1', '--timeout', '8s']);
  expect([onNode.code, onNode.stdout]).toEqual([124, expect.stringContaining('web')]);
  expect([await wait.exited, wait.stdout]).toEqual([
    124,
    expect.stringContaining('prod/1: has no machine'),
  ]);
});

test('a teardown finds what was left of a model that had gone before it began', async () => {
  const { fleet, product } = await setUp();
  fleet.juju.models.delete('prod');
  fleet.maas.set('cedar', 'Ready');
  expect(
    await product.json('wait', 'model=prod', '--until', 'gone', '--patience', '0s'),
  ).toMatchObject({
    result: 'failed',
    outstanding: [{ subject: { name: 'oak' }, final: true }],
  });
});
