// The heartbeat agent, with the real curl.
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Fleet, Simulator } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { launch } from '../servers/process.ts';
import { during, Product, quickly, ROOT } from '../support/product.ts';

const tokens = { ingest: { east: 'ingest-east-0123456789', west: 'ingest-west-0123456789' } };

test.each(['juju', 'maas'])(
  'the agent that the snippet for %s installs reports to the gateway',
  async (via) => {
    const fleet = during(await new Fleet().listen()).running('prod/0', 'alder');
    const product = await during(new Product()).configure({
      tokens,
      sources: [quickly(fleet.maas, { site: 'east' })],
    });
    await product.start();
    const { stdout } = await product.command(['agent', via, '--site', 'east']);
    const cloudInit = via === 'juju' ? parse(parse(stdout)['cloudinit-userdata']) : parse(stdout);
    expect(cloudInit[via === 'juju' ? 'preruncmd' : 'runcmd'].at(-1)).toContain('enable --now');

    // A machine, as far as the script looks: its files, and stand-ins for its two commands.
    const root = during(new Product()).path;
    const service = via === 'juju' ? 'jujuagentd-machine-0' : 'jujud-machine-0';
    const files = [
      ...cloudInit.write_files,
      {
        path: '/var/lib/cloud/data/instance-id',
        content: `${fleet.maas.machine('alder').system_id}\n`,
      },
      { path: '/proc/sys/kernel/random/boot_id', content: 'boot-1\n' },
      { path: '/var/lib/juju/agents/machine-0/agent.conf', content: '' },
      {
        path: '/bin/cloud-init',
        content: `#!/bin/sh\nprintf '%s\\n' 'status: "error" \\ ${via}'; exit 1`,
        permissions: '0755',
      },
      {
        path: '/bin/systemctl',
        content: `#!/bin/sh\ncase "$*" in "cat ${service}.service") ;; "is-active ${service}") echo failed; exit 3 ;; *) exit 4 ;; esac`,
        permissions: '0755',
      },
    ];
    for (const { path, content, permissions = '0644' } of files) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content);
      chmodSync(join(root, path), permissions);
    }
    const script = launch(join(root, 'usr/local/bin/stallwatch-heartbeat'), [], {
      env: { STALLWATCH_ROOT: root, PATH: `${root}/bin:${process.env.PATH}` },
    });
    expect([await script.exited, script.output]).toEqual([0, '']);
    const expected = {
      site: 'east',
      subject: `maas/machine/${fleet.maas.machine('alder').system_id}`,
      message: `cloud-init: error  ${via}, juju-agent: failed`,
    };
    await expect
      .poll(() => product.json('status', '--source', 'heartbeats', '--kind', 'machine'))
      .toContainEqual(expect.objectContaining(expected));
  },
);

test('the agent waits for as long as a busy gateway asks, and then sends its heartbeat again', async () => {
  class Busy extends Simulator {
    heardAt = [];
    answer() {
      const isFirst = this.heardAt.push(performance.now()) === 1;
      return isFirst
        ? { status: 429, headers: { 'retry-after': '2' }, body: {} }
        : { status: 202, body: {} };
    }
  }
  const gateway = during(await new Busy().listen());
  const { path } = during(new Product());
  const env = { PATH: process.env.PATH, STALLWATCH_ROOT: path, STALLWATCH_URL: gateway.origin };
  const agent = launch('sh', [join(ROOT, 'infra/agent/stallwatch-heartbeat')], { env });
  expect(await agent.exited).toBe(0);
  const [first, second] = gateway.heardAt;
  expect(second - first).toBeGreaterThan(1900);
});
