import { copyFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { blocksOf, read } from '../docs/pages.ts';
import { during, Product, ROOT } from '../support/product.ts';

const lab = { name: 'lab', type: 'custom', witness: 'provider' };
const withSource = (source, more) =>
  during(new Product()).configure({ sources: [{ ...lab, ...source }], ...more });
const doctor = async (product, env) =>
  (await product.command(['doctor', 'lab'], { env })).stdout.replace(/\s+/g, ' ');

test("the manual's example finds a dead Proxmox node, and has one alert for all on it", async () => {
  const { sources } = parse(blocksOf(read('docs/sources/custom.md'), 'yaml')[0]);
  const product = during(new Product());
  copyFileSync(join(ROOT, 'docs/examples/proxmox.mjs'), join(product.path, 'proxmox.mjs'));
  product.write('resources.json', [
    { id: 'node/pve1', type: 'node', node: 'pve1', status: 'online' },
    { id: 'node/pve2', type: 'node', node: 'pve2', status: 'offline' },
    { id: 'qemu/101', type: 'qemu', node: 'pve1', name: 'build-7', status: 'running' },
    { id: 'qemu/102', type: 'qemu', node: 'pve2', status: 'unknown' },
    {
      id: 'storage/pve2/local',
      type: 'storage',
      node: 'pve2',
      storage: 'local',
      status: 'unknown',
    },
    { id: '/pool/ci', type: 'pool' },
  ]);
  // The stand-in takes the place of ssh and all its arguments.
  const command = [...sources[0].command.slice(0, 2), 'sh', '-c', 'cat resources.json'];
  await product.configure({ sources: [{ ...sources[0], command }] });
  expect(await product.json('run', '--dry-run')).toMatchObject([
    {
      rule: 'host-down',
      summary: expect.stringContaining('proxmox says that hypervisor pve2 is offline'),
    },
  ]);
});

test.each([
  [['no-such-program'], 'could not be started (ENOENT)'],
  [['sh', '-c', 'echo []; exit 3'], 'sh exited with 3'],
  [['echo', 'Welcome! []'], 'not valid JSON'],
  [['true'], 'there is no text'],
  [['yes'], 'printed over 8 MiB'],
])('%j is no list', async (command, text) => {
  expect(await doctor(await withSource({ command }))).toContain(text);
});

test('a command that hangs is killed with all that it started', async () => {
  const command = ['sh', '-c', 'sleep 600 & echo $! > pid; wait'];
  const product = await withSource({ command, timeout: '1s' });
  expect(await doctor(product)).toContain('did not finish within 1s');
  const stat = `/proc/${readFileSync(join(product.path, 'pid'), 'utf8').trim()}/stat`;
  await expect.poll(() => !existsSync(stat) || / Z /.test(readFileSync(stat, 'utf8'))).toBe(true);
});

test('a command gets only its own secrets, and its errors give none away', async () => {
  const command = ['sh', '-c', 'echo "denied [$NOMAD_TOKEN] [$API_TOKEN]" >&2; exit 1'];
  const source = { command, env: { API_TOKEN: '${MINE}' } };
  const env = { NOMAD_TOKEN: 'theirs', MINE: 'open-sesame' };
  expect(await doctor(await withSource(source), env)).not.toContain('denied');
  const quoted = await doctor(await withSource({ ...source, quoteLogs: true }), env);
  expect(quoted).toContain('denied [] [[secret]]');
});

test("a command runs in its configuration's folder, and may print UTF-16", async () => {
  const product = during(new Product());
  mkdirSync(join(product.path, 'etc'));
  product.write('etc/a.yaml', { sources: [{ ...lab, command: ['cat', 'list'] }] });
  product.write('etc/list', Buffer.from('\uFEFF[{"id":"café","phase":"failed"}]\r\n', 'utf16le'));
  expect(await product.json('run', '--dry-run', '--config', 'etc/a.yaml')).toMatchObject([
    { subject: { name: 'café' } },
  ]);
});

test('a recording keeps the witness, for a replay with no configuration', async () => {
  const message = 'cannot fetch https://ci:hunter2@files.example/a';
  const command = [
    'echo',
    JSON.stringify([{ id: 'a', phase: 'failed', password: 'hunter2', message }]),
  ];
  const product = await withSource({ command, witness: 'orchestrator', interval: '200ms' });
  const { stdout } = await product.exec(['record', '--for', '1s']);
  expect(stdout).not.toContain('hunter2');
  await product.configure({ rules: { 'provisioning-failed': { after: '0s' } } });
  expect(await product.json('replay', product.write('a.ndjson', stdout))).toMatchObject([
    { rule: 'provisioning-failed' },
  ]);
});

test('`wait` does not pass over a bad record that its pattern may fit', async () => {
  const command = ['echo', '[{"id":"web-1","phase":"running"},{"id":"web-2"}]'];
  const { code, stderr } = await (await withSource({ command })).exec(['wait', 'name=web-*']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('record 2 (id web-2)')]);
});

test.concurrent("`wait` passes a provider's volume", async ({ onTestFinished }) => {
  const product = new Product();
  onTestFinished(() => product.close());
  const command = ['echo', '[{"id":"data","kind":"volume","phase":"running"}]'];
  await product.configure({ sources: [{ ...lab, command, interval: '500ms' }] });
  expect(await product.exec(['wait', 'name=data'])).toMatchObject({ code: 0 });
});

test.concurrent(
  '`wait` passes on new pushes, and not on an old one',
  async ({ onTestFinished }) => {
    const [product, token] = [new Product(), 't'.repeat(20)];
    onTestFinished(() => product.close());
    await product.configure({ sources: [{ ...lab, witness: 'orchestrator', token }] });
    expect((await product.exec(['wait', 'name=a'])).stderr).toContain('Set STALLWATCH_URL');
    await product.start();
    const push = () =>
      fetch(`${product.url}/v1/sources/lab/records`, {
        method: 'PUT',
        headers: { authorization: `Bearer ${token}` },
        body: '[{"id":"a","phase":"running"}]',
      });
    await push();
    const patient = product.spawn(['wait', 'name=a']);
    expect(await product.exec(['wait', 'name=a', '--timeout', '9s'])).toMatchObject({ code: 124 });
    await push();
    expect(await patient.exited).toBe(0);
  },
);
