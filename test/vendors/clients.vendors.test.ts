// Opt-in: `npm run test:vendors` reads our simulated Juju and MAAS with the vendors' own clients.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { SimulatedJuju, SimulatedMaas } from '@stallwatch/simulator';
import { beforeAll, describe, expect, test } from 'vitest';
import { CACHE } from '../servers/downloads.ts';
import { launch } from '../servers/process.ts';
import { during, Product, ROOT } from '../support/product.ts';

const HERE = join(ROOT, 'test', 'vendors');
const VENV = join(CACHE, 'vendor-clients');
const PYTHON = join(VENV, 'bin', 'python');

beforeAll(() => {
  execFileSync('python3', ['-m', 'venv', VENV]);
  execFileSync(PYTHON, ['-m', 'pip', 'install', '--quiet', '-r', join(HERE, 'requirements.txt')]);
});

async function readWith(script, source) {
  // No proxy settings, and no client files.
  const env = { HOME: during(new Product()).path };
  const python = launch(PYTHON, [join(HERE, script), JSON.stringify(source)], { env });
  if ((await python.exited) !== 0) throw new Error(python.stderr);
  return JSON.parse(python.stdout);
}

describe('python-libjuju', () => {
  test('reads every model, and meets no field that is not in its schema', async () => {
    const juju = during(await new SimulatedJuju().listen());
    juju.model('old').setStatus('destroying');
    juju
      .model('prod')
      .addMachine('0')
      .start('0', 'abc123')
      .addMachine('0/lxd/1')
      .addMachine('1')
      .giveUp('1', 'No available machine')
      .addUnit('db/0', '0')
      .workload('db/0', 'active')
      .addUnit('nrpe/0', 'db/0');
    expect(await readWith('read_juju.py', juju.source())).toEqual({
      unknownFields: [],
      models: {
        old: { status: 'destroying', machines: {}, units: {} },
        prod: {
          status: 'available',
          machines: {
            '0': ['started', 'running', 'abc123'],
            '0/lxd/1': ['pending', 'allocating', 'pending'],
            '1': ['down', 'provisioning error', 'pending'],
          },
          units: { 'db/0': ['idle', 'active'], 'nrpe/0': ['allocating', 'waiting'] },
        },
      },
    });
  });

  test('is refused a wrong password', async () => {
    const juju = during(await new SimulatedJuju().listen());
    await expect(readWith('read_juju.py', { ...juju.source(), password: 'wrong' })).rejects.toThrow(
      /JujuAPIError: invalid entity name or password/,
    );
  });
});

describe('python-libmaas', () => {
  test('reads machines, events, images and its user', async () => {
    const maas = during(await new SimulatedMaas().listen());
    maas.now = () => Date.parse('2026-07-01T08:00:00Z');
    maas.add('alder', { tag_names: ['ssd'] });
    maas.add('cedar');
    maas.deploy('cedar', { 'juju-model-uuid': 'm' }).set('cedar', 'Failed deployment');
    const hardware = [8, 32_768, 'default', 'default'];
    expect(await readWith('read_maas.py', maas.source())).toEqual({
      version: '3.6.1',
      admin: true,
      images: ['grub-efi/uefi', 'ubuntu/jammy', 'ubuntu/noble'],
      machines: {
        alder: {
          status: 'READY',
          power: 'OFF',
          hardware,
          tags: ['ssd'],
          ownerData: {},
          events: [],
        },
        cedar: {
          status: 'FAILED_DEPLOYMENT',
          power: 'ON',
          hardware,
          tags: [],
          ownerData: { 'juju-model-uuid': 'm' },
          events: [['Node changed status', '2026-07-01T08:00:00+00:00']],
        },
      },
    });
  });

  test('is refused a wrong key', async () => {
    const maas = during(await new SimulatedMaas().listen());
    await expect(readWith('read_maas.py', { ...maas.source(), apiKey: 'a:b:c' })).rejects.toThrow(
      /401 Unauthorized/,
    );
  });
});
