// Opt-in: `npm run test:openstack` tries the cloud that the OS_* variables name. See docs/testing.md#opt-in-suites.
import { execSync } from 'node:child_process';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect, readEverything, traffic } from '../support/client.ts';
import { during, Product } from '../support/product.ts';
import { random } from '../support/random.ts';
import { adminEnv, env, logIn, nova, watching } from './cloud.ts';

const {
  TEST_ADMIN_CLOUD,
  TEST_IMAGE,
  TEST_PAUSE_COMPUTE,
  TEST_RESUME_COMPUTE,
  TEST_UNPLACEABLE_FLAVOR,
} = process.env;

test('logs in and reads the servers', async () => {
  const { code, stdout } = await during(new Product()).command(['doctor'], { env });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/ok +openstack: Read /)]);
});

const source = { name: 'cloud', type: 'openstack' };
const ours = ({ data }) => data.servers.filter(({ name }) => name?.startsWith('stallwatch-test-'));

describe.skipIf(!TEST_IMAGE)('with servers of its own', () => {
  test('reading changes ends in the same state as reading everything', async () => {
    const create = await nova();
    await create('stallwatch-test-bystander');
    const poll = await connect(source, { env });
    await poll();
    const sent = traffic();
    const next = random(1);
    const servers = [];
    for (let step = 0; step < 20; step++) {
      const choice = Math.floor(next() * 5);
      let server = servers[Math.floor(next() * servers.length)];
      if (!server || (choice < 2 && servers.length < 4)) {
        const flavor = choice === 0 ? TEST_UNPLACEABLE_FLAVOR : undefined;
        servers.push((server = await create(`stallwatch-test-${step}`, flavor)));
      } else if (choice === 2) await servers.splice(servers.indexOf(server), 1)[0].remove();
      else {
        const action = { ACTIVE: 'os-stop', SHUTOFF: 'os-start' }[await server.status()];
        await (action && choice > 2
          ? server.act(action)
          : server.rename(`stallwatch-test-${step}`));
      }
      await poll();
      await expect.poll(server.isSettled, { interval: 200 }).toBe(true);
      const changes = await poll();
      expect(changes.restAgeMs).toBeDefined();
      const everything = await readEverything(source, { env });
      expect(ours(changes), `step ${step}`).toEqual(ours(everything));
    }
    expect(sent.some(({ url }) => url.searchParams.has('changes-since'))).toBe(true);
  }, 600_000);

  test.skipIf(!TEST_UNPLACEABLE_FLAVOR)(
    "a build that fails alerts with Nova's fault, and is retired by the suggested delete",
    async () => {
      const [create, heard] = [await nova(), await watching()];
      const server = await create('stallwatch-test-failed', TEST_UNPLACEABLE_FLAVOR);
      await expect
        .poll(() => heard('opened'))
        .toEqual([
          expect.stringMatching(/^provider-failed stallwatch-test-failed: .*No valid host/),
        ]);
      await heard.followAdvice();
      await expect.poll(server.status).toBeUndefined();
      await expect.poll(() => heard('closed')).toHaveLength(1);
    },
  );

  test.skipIf(!TEST_PAUSE_COMPUTE)(
    'a stalled build and a stalled delete alert, and end when the host is back',
    async () => {
      const create = await nova();
      const doomed = await create('stallwatch-test-delete');
      await expect.poll(doomed.status, { interval: 500 }).toBe('ACTIVE');
      const heard = await watching();

      execSync(TEST_PAUSE_COMPUTE);
      onTestFinished(() => void execSync(TEST_RESUME_COMPUTE));
      await create('stallwatch-test-build');
      await doomed.remove();
      const both = [
        expect.stringMatching(/^provisioning-stalled stallwatch-test-build/),
        expect.stringMatching(/^removal-stalled stallwatch-test-delete/),
      ];
      await expect.poll(() => heard('opened')).toEqual(both);
      await heard.followAdvice();
      execSync(TEST_RESUME_COMPUTE);
      await expect.poll(() => [...heard('closed'), ...heard('recovered')].sort()).toEqual(both);
    },
  );
});

describe.skipIf(!TEST_IMAGE || !TEST_ADMIN_CLOUD)('on a throwaway cloud with one host', () => {
  /** Gives the administrator's calls, the host's name and size, and a function that makes a flavor. */
  async function throwaway() {
    const [admin, { project }] = [await logIn(adminEnv), await logIn()];
    const [{ service, memory_mb }] = (await admin('GET', 'os-hypervisors/detail')).hypervisors;
    const quota = (quota_set) => admin('PUT', `os-quota-sets/${project.id}`, { quota_set });
    await quota({ cores: -1, ram: -1 });
    onTestFinished(() => admin('DELETE', `os-quota-sets/${project.id}`));
    const compute = { host: service.host, binary: 'nova-compute' };
    onTestFinished(async () => {
      await admin('PUT', 'os-services/enable', compute);
      await admin('PUT', 'os-services/force-down', { ...compute, forced_down: false });
    });
    async function flavor(name, size, extra_specs) {
      const id = `stallwatch-test-${name}`;
      await admin('POST', 'flavors', {
        flavor: { id, name: id, vcpus: 1, ram: 512, disk: 1, ...size },
      });
      onTestFinished(() => admin('DELETE', `flavors/${id}`));
      if (extra_specs) await admin('POST', `flavors/${id}/os-extra_specs`, { extra_specs });
      return id;
    }
    return { admin, quota, compute, flavor, memory: memory_mb, create: await nova() };
  }
  const matching = (...patterns) => patterns.map((one) => expect.stringMatching(one));
  const becomes = (server, status) => expect.poll(server.status, { interval: 500 }).toBe(status);

  test('each thing that no host has is named, and is an incident of its own', async () => {
    const { flavor, create } = await throwaway();
    const heard = await watching({ asAdmin: true });
    const flavors = {
      cpu: await flavor('cpu', { vcpus: 5000 }),
      disk: await flavor('disk', { disk: 2_000_000 }),
      gpu: await flavor('gpu', {}, { 'resources:CUSTOM_STALLWATCH': '1' }),
      ram: await flavor('ram', { ram: 40_000_000 }),
      trait: await flavor('trait', {}, { 'trait:HW_CPU_X86_SGX': 'required' }),
    };
    for (const [name, id] of Object.entries(flavors)) await create(`stallwatch-test-${name}`, id);
    await create('stallwatch-test-ram-2', flavors.ram);
    await expect
      .poll(() => heard('opened'))
      .toEqual(
        matching(
          /cpu: No host has 5000 vCPUs, .* The largest has \d+ vCPUs/,
          /disk: No host has 2 PB of disk/,
          /gpu: No host has 1 of CUSTOM_STALLWATCH,/,
          /ram-2: No host has 40 TB of memory/,
          /ram: No host has 40 TB of memory/,
          /trait: No host has the trait HW_CPU_X86_SGX/,
        ),
      );
    await expect.poll(heard.incidents).toBe(5);
    await heard.followAdvice();
    await expect.poll(heard.open).toEqual([]);
  }, 400_000);

  test('a member is told the size of the flavor, and doctor what a role would add', async () => {
    const { flavor, create } = await throwaway();
    const heard = await watching();
    await create('stallwatch-test-big', await flavor('ram', { ram: 40_000_000 }));
    await expect.poll(heard.open).toEqual(matching(/no host for flavor .*40 TB of memory/));
    await heard.followAdvice();
    await expect.poll(heard.open).toEqual([]);
    const { stdout } = await during(new Product()).command(['doctor'], { env });
    expect(stdout).toMatch(/admin role .*placement:resource_providers:list/s);
  });

  test.each([
    ['disable-log-reason', { disabled_reason: 'CHG-3' }, 'disabled: CHG-3', 1],
    ['force-down', { forced_down: true }, 'forced down', 2],
  ])(
    'after %s, the only host is named, and the advice brings it back',
    async (path, body, state, incidents) => {
      const { admin, compute, create } = await throwaway();
      const heard = await watching({ asAdmin: true });
      await admin('PUT', `os-services/${path}`, { ...compute, ...body });
      await create('stallwatch-test-app');
      await expect
        .poll(heard.open)
        .toEqual(
          matching(
            /^component-down nova-compute/,
            `app: The only host, ${compute.host}, is ${state}\\.`,
          ),
        );
      expect(await heard.incidents()).toBe(incidents);
      await heard.followAdvice();
      await becomes(await create('stallwatch-test-again'), 'ACTIVE');
      await expect.poll(heard.open, { timeout: 120_000 }).toEqual([]);
    },
    300_000,
  );

  test('a host that is full is told from one that is too small', async () => {
    const { flavor, memory, create } = await throwaway();
    const heard = await watching({ asAdmin: true });
    const most = await flavor('most', { ram: Math.floor(memory * 0.9) });
    const first = await create('stallwatch-test-first', most);
    await becomes(first, 'ACTIVE');
    await create('stallwatch-test-second', most);
    await expect.poll(heard.open).toEqual(matching(/second: No host has .* of memory free/));
    await heard.followAdvice();
    await expect.poll(heard.open).toEqual([]);
    await first.remove();
    await becomes(first, undefined);
    await becomes(await create('stallwatch-test-third', most), 'ACTIVE');
  });

  test('a server group that the one host cannot satisfy is put down to a filter', async () => {
    const { create } = await throwaway();
    const [heard, call] = [await watching({ asAdmin: true }), await logIn()];
    const server_group = { name: 'stallwatch-test', policies: ['anti-affinity'] };
    const { id } = (await call('POST', 'os-server-groups', { server_group })).server_group;
    onTestFinished(() => call('DELETE', `os-server-groups/${id}`));
    const inGroup = (name) => create(name, undefined, { hints: { group: id } });
    await becomes(await inGroup('stallwatch-test-first'), 'ACTIVE');
    await inGroup('stallwatch-test-second');
    await expect.poll(heard.open).toEqual(matching(/second: .*had room for it.*a server group/));
    await heard.followAdvice();
    await expect.poll(heard.open).toEqual([]);
  });

  test('a full quota is a warning until the advice makes room, and one of zero is none', async () => {
    const { quota, create } = await throwaway();
    await quota({ instances: 0 });
    const heard = await watching();
    expect(await heard.open()).toEqual([]);
    await quota({ instances: 1 });
    await create('stallwatch-test-last');
    await expect
      .poll(heard.open)
      .toEqual(matching(/quota of project .*: It uses 1 of 1 instances/));
    await expect(create('stallwatch-test-refused')).rejects.toThrow(/Quota exceeded/);
    await heard.followAdvice();
    await expect.poll(() => heard('recovered')).toHaveLength(1);
  });

  test("a fault that names Neutron gets Neutron's commands, and a locked server is unlocked first", async () => {
    const { admin, create } = await throwaway();
    const neutron = (method, path, body) => admin(method, `v2.0/${path}`, body, 'neutron');
    const { network } = await neutron('POST', 'networks', {
      network: { name: 'stallwatch-test', shared: true },
    });
    onTestFinished(() => neutron('DELETE', `networks/${network.id}`));
    const allocation_pools = [{ start: '198.51.100.2', end: '198.51.100.2' }];
    const subnet = {
      network_id: network.id,
      cidr: '198.51.100.0/29',
      ip_version: 4,
      enable_dhcp: false,
    };
    await neutron('POST', 'subnets', { subnet: { ...subnet, allocation_pools } });
    const { port } = await neutron('POST', 'ports', { port: { network_id: network.id } });
    onTestFinished(() => neutron('DELETE', `ports/${port.id}`));
    const heard = await watching();
    const server = await create('stallwatch-test-net', undefined, {
      networks: [{ uuid: network.id }],
    });
    await becomes(server, 'ERROR');
    await server.act('lock');
    await expect
      .poll(heard.open)
      .toEqual(matching(/net: .*depends on Neutron.*asked for “create”/));
    await expect.poll(heard.advice).toMatch(/port list.*server unlock/s);
    await heard.followAdvice();
    await expect.poll(heard.open).toEqual([]);
  });
});
