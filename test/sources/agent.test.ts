import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { certificateFor } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { during, Product } from '../support/product.ts';

const configured = (config = {}) =>
  during(new Product()).configure({ externalUrl: 'https://stallwatch.example', ...config });

test('the snippet for Juju uses no key that Juju refuses, and keeps modes as text', async () => {
  const { stdout } = await (await configured()).command(['agent', 'juju']);
  const userData = parse(parse(stdout)['cloudinit-userdata'], { version: '1.1' });
  expect(Object.keys(userData)).toEqual(['write_files', 'preruncmd']);
  expect(userData.write_files[0]).toMatchObject({
    path: '/etc/stallwatch/heartbeat.env',
    permissions: '0600',
  });
});

test('the shell script installs what the cloud-init snippet does', async () => {
  const product = await configured({ tokens: { ingest: 'ingest-0123456789abcdef' } });
  const snippet = parse((await product.command(['agent', 'maas'])).stdout);
  const script = product.write('install', (await product.command(['agent', 'shell'])).stdout);
  const root = product.path;
  chmodSync(join(root, product.write('systemctl', '#!/bin/sh\necho systemctl "$@"')), '0755');
  const env = { STALLWATCH_ROOT: root, PATH: `${root}:${process.env.PATH}` };
  const ran = execFileSync('sh', [script], { cwd: root, env, encoding: 'utf8' });

  expect(ran.trim().split('\n')).toEqual(snippet.runcmd);
  const installed = snippet.write_files.map(({ path }) => ({
    path,
    permissions: statSync(root + path)
      .mode.toString(8)
      .slice(-4),
    content: readFileSync(root + path, 'utf8'),
  }));
  expect(installed).toEqual(snippet.write_files);
});

test('ships the certificate of --ca, and not a key in the same file', async () => {
  const product = await configured();
  const { cert, key } = await certificateFor('stallwatch.example');
  const both = product.write('both.pem', `${key}\n${cert}`);
  const { stdout } = await product.command(['agent', 'maas', '--ca', both]);
  const { content } = parse(stdout).write_files.find(({ path }) => path.endsWith('ca.pem'));
  expect(content.trim()).toBe(cert.replaceAll('\r', '').trim());
});

test.each([
  [{ tokens: { read: 'read-0123456789abcdef' } }, [], 'Set `tokens.ingest`'],
  [{}, ['--url', 'stallwatch.example:9470'], 'write a URL such as'],
  [{}, ['--ca', 'stallwatch.yaml'], 'holds no certificate'],
])('prints no snippet that could never report (%#)', async (config, flags, advice) => {
  expect(await (await configured(config)).command(['agent', 'openstack', ...flags])).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(advice),
  });
});
