import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { during, Product } from '../support/product.ts';
import { NOMAD, sample } from './support.ts';

/** A report with one status, a bundle that looks like another, an old log and a program. */
function report() {
  const product = during(new Product());
  const files = {
    'dump/sos_commands/nodes': NOMAD['node status'],
    'dump/bundle.yaml': 'applications:\n  db:\n    charm: db\nmachines:\n  "0": {}\n',
    'dump/var/log/old': NOMAD['job status big'],
    'dump/bin': Buffer.alloc(300_000),
  };
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(product.path, name, '..'), { recursive: true });
    product.write(name, content);
  }
  symlinkSync('.', join(product.path, 'dump/loop'));
  product.write(
    'r.zip',
    Buffer.from(
      zipSync(
        Object.fromEntries(
          Object.entries(files).map(([name, content]) => [name, Buffer.from(content)]),
        ),
      ),
    ),
  );
  for (const name of ['r.tar', 'r.tar.gz'])
    execFileSync('tar', ['-caf', name, 'dump'], { cwd: product.path });
  // The same folder, packed beforehand, since not every machine has xz.
  product.write('r.tar.xz', readFileSync(new URL('samples/report.tar.xz', import.meta.url)));
  return product;
}

test.each(['dump', 'r.tar', 'r.tar.gz', 'r.tar.xz', 'r.zip'])(
  'finds what it can read in %s, and unpacks nothing',
  async (name) => {
    const product = report();
    const before = readdirSync(product.path, { recursive: false });
    const { code, stdout, stderr } = await product.command(['check', name, '--json']);
    expect([code, JSON.parse(stdout)]).toMatchObject([1, [{ rule: 'agent-lost' }]]);
    expect(stderr).toMatch(
      /^Read \S*nodes in \S+: a table of Nomad nodes.\nPassed over 3 other files/,
    );
    expect(readdirSync(product.path)).toEqual(before);
  },
);

test.each(['r.tar', 'r.tar.gz', 'r.tar.xz', 'r.zip'])(
  '%s cut short is no all-clear',
  async (name) => {
    const product = report();
    const whole = readFileSync(join(product.path, name));
    const files = [
      product.write('cut', whole.subarray(0, Math.floor(whole.length / 2))),
      product.write('ok', NOMAD['job status ok']),
    ];
    const { code, stderr } = await product.command(['check', ...files]);
    expect([code > 0, stderr]).toEqual([true, expect.stringContaining('Cannot read cut')]);
  },
);

test.each([
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['CR', (text) => text.replaceAll('\n', '\r')],
  ['UTF-16', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  [
    'Windows-1252 with no-break spaces',
    (text) => Buffer.from(text.replaceAll(' ', '\u00A0'), 'latin1'),
  ],
])('a table saved in %s gives the same', async (_, save) => {
  const product = during(new Product());
  const text = `${sample('nova-show')}\n${NOMAD['job status big']}`;
  const [plain, saved] = [
    await product.command(['check', '-'], { input: text }),
    await product.command(['check', '-'], { input: save(text) }),
  ];
  expect(saved).toEqual(plain);
  expect(plain.stdout).toContain('2 findings');
});

test.each([
  ['| Name | Size | Status |\n| data | 1 | available |', 0],
  ['| Name | Size | Status |\n| data | 1 | error |', 2],
  ['ERROR cannot connect to the controller', 2],
])('in an archive, a list that says %j beside a good status exits %i', async (list, expected) => {
  const product = during(new Product());
  const zip = zipSync({
    'job-status': Buffer.from(NOMAD['job status ok']),
    'volume-list': Buffer.from(list),
  });
  expect((await product.command(['check', product.write('r.zip', Buffer.from(zip))])).code).toBe(
    expected,
  );
});

test('a configuration with no-break spaces is read', async () => {
  const product = during(new Product());
  product.write('stallwatch.yaml', 'ignore:\n  - name: big-1\n'.replaceAll(' ', '\u00A0'));
  const { code } = await product.command(['check', '-'], {
    input: JSON.stringify({ servers: [{ id: '1', name: 'big-1', status: 'ERROR' }] }),
  });
  expect(code).toBe(0);
});
