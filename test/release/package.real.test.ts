// Installs the tarball as a user would, so it needs the npm registry.
import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Fleet } from '@stallwatch/simulator';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { startFront } from '../servers/clickhouse.ts';
import { freePort, launch, scratchDirectory } from '../servers/process.ts';
import { during, Product, quickly, ROOT } from '../support/product.ts';

const scratch = scratchDirectory();
const tarball = join(scratch.path, `stallwatch-${manifest.version}.tgz`);

async function run(cwd, command, ...args) {
  const handle = launch(command, args, { cwd });
  expect(await handle.exited, handle.output).toBe(0);
  return handle.stdout;
}

// Packing builds dist/ anew, so it is done in a copy: other tests may be running the checkout's.
beforeAll(async () => {
  const copy = join(scratch.path, 'checkout');
  const skipped = ['.git', 'dist', 'node_modules', 'stallwatch-data'];
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !skipped.includes(basename(path)) });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  await run(copy, 'npm', 'pack', '--pack-destination', scratch.path);
});
afterAll(scratch.remove);

/** Gives the node_modules of a new project that depends on the tarball. */
async function install(name, ...flags) {
  const project = join(scratch.path, name);
  mkdirSync(project);
  const always = ['--prefix', project, '--engine-strict', '--prefer-offline', '--no-audit'];
  await run(project, 'npm', 'install', ...always, ...flags, tarball);
  return join(project, 'node_modules');
}

function productIn(modules) {
  const product = during(new Product());
  product.program = [join(modules, '.bin', 'stallwatch')];
  return product;
}

async function expectCheckToWork(product) {
  const servers = [{ ID: 's1', Name: 'web', Status: 'ERROR', Networks: {} }];
  const file = product.write('servers.json', servers);
  expect(await product.json('check', file)).toMatchObject([
    { rule: 'provider-failed', subject: { name: 'web' } },
  ]);
}

async function expectRunToWork(product, config) {
  await product.configure({ sources: [], ...config });
  const instance = await product.start();
  expect((await product.post('/v1/heartbeats', { hostname: 'alder' })).ok).toBe(true);
  await expect.poll(async () => (await product.command(['status'])).stdout).toContain('alder');
  // It runs in a worker thread, which has an entry of its own in dist/.
  expect((await product.post('/v1/backtest', {})).status).toBe(200);
  expect(await instance.stop()).toBe(0);
}

async function expectToExplainItself(product, command, remedy) {
  await product.configure({ sources: [] });
  expect(await product.command([command, '--listen', product.listen])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(remedy),
  });
  expect(existsSync(join(product.path, 'stallwatch-data'))).toBe(false);
}

test('the tarball holds what a user needs, and nothing else', async () => {
  const listing = await run(scratch.path, 'tar', '-tzf', tarball);
  const files = listing.match(/(?<=^package\/).+/gm);
  const kinds = [
    /^(package\.json|LICENSE|README\.md|CHANGELOG\.md|bin\/stallwatch\.js)$/,
    /^dist\/([\w-]+\.js|licences\.txt|web\/index\.html|web\/assets\/[\w-]+\.(js|css|svg))$/,
    /^docs\/.+\.(md|ndjson|mjs)$/,
    /^infra\/(agent|clickhouse|kubernetes|systemd|grafana\/(dashboards|provisioning))\//,
    /^stallwatch\.(example\.yaml|(records\.)?schema\.json)$/,
    /^infra\/prometheus\/(dashboard\.json|prometheus\.yml|rules\.yml)$/,
  ];
  expect(files.filter((file) => !kinds.some((kind) => kind.test(file)))).toEqual([]);
  expect(files).toEqual(
    expect.arrayContaining([
      'LICENSE',
      'dist/licences.txt',
      'dist/main.js',
      'dist/worker.js',
      'dist/web/index.html',
      'docs/runbook.md',
      'docs/reference/configuration.md',
      'docs/sources/nomad.md',
      'infra/clickhouse/grafana-user.xml',
      'infra/grafana/dashboards/fleet.json',
      'infra/grafana/provisioning/datasources/stallwatch.yaml',
      'infra/systemd/stallwatch.service',
      'stallwatch.example.yaml',
      'stallwatch.records.schema.json',
      'stallwatch.schema.json',
    ]),
  );
});

describe('installed', () => {
  let modules;
  beforeAll(async () => {
    modules = await install('whole', '--ignore-scripts');
  });

  test('it knows its version', async () => {
    expect((await productIn(modules).command(['--version'])).stdout).toBe(`${manifest.version}\n`);
  });

  test('demo serves its page and raises an alert', async () => {
    const product = productIn(modules);
    const listen = `127.0.0.1:${await freePort()}`;
    product.url = `http://${listen}`;
    const demo = product.spawn(['demo', '--listen', listen]);
    await demo.until(() => demo.stdout.includes(product.url));

    const page = await (await fetch(product.url)).text();
    const assets = readdirSync(join(modules, 'stallwatch/dist/web/assets'));
    const linked = page.match(/(?<="\/assets\/)[^"]+/g);
    expect(linked).toContainEqual(expect.stringMatching(/\.js$/));
    expect(assets).toEqual(expect.arrayContaining(linked));
    for (const name of assets) {
      const { status, headers } = await fetch(`${product.url}/assets/${name}`);
      expect(`${status} ${headers.get('content-type')}`).toMatch(/^200 .*(javascript|css|svg)/);
    }

    await demo.until(async () => (await product.alerts()).length > 0);
    expect(await demo.stop('SIGINT')).toBe(0);
  });

  test('check finds a failed server', () => expectCheckToWork(productIn(modules)));

  test('run takes a heartbeat, and status shows it', () => expectRunToWork(productIn(modules)));

  test('agent finds the files that it prints', async () => {
    const args = ['agent', 'shell', '--url', 'http://stallwatch.example:9470'];
    expect((await productIn(modules).command(args)).stdout).toContain('[Service]');
  });

  // On Windows or Alpine, npm installs chDB's JavaScript and none of its engines.
  test("run explains itself where chDB's engine is missing", async () => {
    const engines = join(modules, '@chdb');
    renameSync(engines, `${engines}-away`);
    onTestFinished(() => renameSync(`${engines}-away`, engines));
    await expectToExplainItself(productIn(modules), 'run', /glibc.*`clickhouse\.url`/);
  });
});

describe('installed light', () => {
  let modules;
  beforeAll(async () => {
    modules = await install('light', '--omit=optional');
  });

  test('it takes under 15 MB', async () => {
    expect(parseInt(await run(modules, 'du', '-sk'))).toBeLessThan(15_000);
  });

  test('wait passes once a machine is up', async () => {
    const { maas } = during(await new Fleet().listen());
    maas.add('elm');
    maas.set('elm', 'Deployed');
    const product = await productIn(modules).configure({ sources: [quickly(maas)] });
    expect(await product.command(['wait', 'name=elm'])).toMatchObject({ code: 0 });
  });

  test('wait ends at once where there is nothing to watch', async () => {
    expect(await productIn(modules).command(['wait', 'name=elm'])).toMatchObject({ code: 2 });
  });

  test('doctor says that run would lack its database', async () => {
    const product = await productIn(modules).configure({ sources: [] });
    expect(await product.command(['doctor'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('--omit=optional'),
    });
  });

  test('check finds a failed server', () => expectCheckToWork(productIn(modules)));

  test('replay finds the alerts of a recording', async () => {
    const recording = join(modules, 'stallwatch/docs/examples/cedar.ndjson');
    expect(await productIn(modules).json('replay', recording)).toContainEqual(
      expect.objectContaining({ rule: 'provider-failed' }),
    );
  });

  test.each(['run', 'demo'])('%s explains itself', (command) =>
    expectToExplainItself(productIn(modules), command, /without --omit=optional/),
  );

  test('run works on a ClickHouse server', async () => {
    const server = await startFront();
    onTestFinished(server.stop);
    await expectRunToWork(productIn(modules), { clickhouse: server.config });
  });
});
