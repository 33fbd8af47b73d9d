import { HOUR, iso, MINUTE, unique } from '@stallwatch/core';

import { Watcher } from '@stallwatch/collector';
import { read, sourceConfigSchema, sourceType, VENDORS } from '@stallwatch/sources';
import { describe, expect, onTestFinished, test } from 'vitest';
import { monotonicClock } from '../support/client.ts';
import { during } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';

const VOLUME = '0b0e4a52-6a3c-4b57-9d1a-3f6f3c1c2d11';
const HUGE = { original_name: 'huge', ram: 40_000_000 };

/** A cloud with one server on compute-1, whose polls go through the real client and then the rules. */
async function cloud({ admin = true, underJuju = false, ...settings } = {}) {
  const pass = monotonicClock();
  const s = new Scenario({}, { fresh: true });
  const openstack = Object.assign(during(await s.openstack.listen()), {
    admin,
    tokenLifeMs: 100 * HOUR,
  });
  openstack.set(openstack.create('steady'), 'ACTIVE');
  openstack.service('nova-scheduler', 'ctl');
  const sources = [{ ...openstack.source(), ...settings }];
  if (underJuju) sources.unshift(during(await s.juju.listen()).source());
  const watchers = await Watcher.forAll(
    sources.map((one) => sourceConfigSchema.parse(one)),
    {},
  );
  onTestFinished(() => Promise.all(watchers.map(({ client }) => client.close())));
  const { signal } = new AbortController();
  /** Polls once a minute, and gives the requests of the last poll. */
  async function run(minutes = 3) {
    for (let n = 0; n < minutes; n++) {
      pass(MINUTE);
      s.now += MINUTE;
      openstack.calls.length = 0;
      for (const watcher of watchers) {
        const { data } = await watcher.poll(signal);
        const { name: source, type } = watcher.config;
        s.record({
          at: iso(s.now),
          source,
          type,
          nextInMs: MINUTE,
          data: watcher.type.dataSchema.parse(data),
        });
      }
    }
    return openstack.calls.map(({ method, url }) => `${method} ${url.pathname}${url.search}`);
  }
  const alert = (name) => s.alerts.findLast(({ subject }) => subject.name === name);
  const incidents = () => new Set(s.alerts.map(({ incident }) => incident)).size;
  const compute = (host = 'compute-1') => openstack.service('nova-compute', host);
  return { s, openstack, run, alert, incidents, compute, client: watchers.at(-1).client };
}

const disable = (service) =>
  Object.assign(service, { status: 'disabled', disabled_reason: 'CHG-3' });

describe('No valid host', () => {
  test.each([
    [HUGE, /^No host has 40 TB of memory, which flavor huge asks for. The largest has 131.1 GB/],
    [{ vcpus: 64 }, /^No host has 64 vCPUs, .* The largest has 32 vCPUs/],
    [{ disk: 4096 }, /^No host has 4 TB of disk/],
    [{ extra_specs: { 'trait:CUSTOM_SSD': 'required' } }, /^No host has the trait CUSTOM_SSD/],
    [
      { vcpus: 64, extra_specs: { 'resources:VCPU': '0', 'resources:CUSTOM_GOLD': '1' } },
      /^No host has 1 of CUSTOM_GOLD,/,
    ],
    [{ extra_specs: { 'hw:mem_page_size': '1GB' } }, /1 host had room .* hw:mem_page_size=1GB/],
  ])('says what no host has: %j', async (flavor, cause) => {
    const { openstack, run, alert } = await cloud();
    openstack.refuse('db', flavor);
    await run();
    expect(alert('db').cause).toMatch(cause);
    expect(alert('db').suggestion).not.toMatch(/--enable/);
  });

  test('does not count the root disk of a server that boots from a volume', async () => {
    const { openstack, run, alert } = await cloud();
    openstack.servers.get(openstack.refuse('db', { disk: 4096 })).image = '';
    await run();
    expect(alert('db').cause).toMatch(/had room/);
  });

  test('keeps two causes apart, and each as it was when the build failed', async () => {
    const { s, openstack, run, alert, incidents, compute } = await cloud();
    openstack.capacity.of('compute-1').used.MEMORY_MB = 131_000;
    openstack.refuse('first');
    await run();
    openstack.capacity.of('compute-1').used.MEMORY_MB = 0;
    disable(compute());
    openstack.refuse('second');
    await run(7);
    expect(alert('first').cause).toMatch(/^No host has 2 GB of memory free/);
    expect(alert('second').cause).toMatch(
      /^The only host, compute-1, is disabled: CHG-3\. OpenStack/,
    );
    expect(alert('second').suggestion).toMatch(
      /^#.*: openstack compute service set --enable compute-1/m,
    );
    expect([incidents(), alert('nova-compute').incident]).toEqual([2, alert('second').incident]);

    compute().status = 'enabled';
    await run();
    expect(s.named('second')[0].diagnosis.text).toMatch(/was disabled: CHG-3.*takes servers again/);
    expect(alert('second').suggestion).not.toMatch(/--enable/);
  });

  test('tells of the zone that was asked for, and of a host that fits but is disabled', async () => {
    const { openstack, run, alert, compute } = await cloud();
    compute().zone = 'nova';
    for (const host of ['b-1', 'b-2']) Object.assign(compute(host), { zone: 'b', state: 'down' });
    disable(compute('big')).zone = 'nova';
    openstack.capacity.of('big').total.VCPU = 128;
    openstack.refuse('in-b', {}, 'b');
    openstack.refuse('in-c', {}, 'c');
    openstack.refuse('wide', { vcpus: 64 });
    await run();
    expect(alert('in-b').cause).toMatch(
      /^None of the 2 hosts in zone b .*b-1 is down and b-2 is down/,
    );
    expect(alert('in-b').suggestion).not.toMatch(/--enable/);
    expect(alert('in-c').cause).toMatch(/^There is no compute host in zone c/);
    expect(alert('wide').cause).toMatch(/^The only host with room for it, big, is disabled/);
  });

  test("does not take today's state for the cause of an old failure", async () => {
    const { s, openstack, run, alert, compute } = await cloud();
    openstack.refuse('oldest');
    s.now += HOUR;
    openstack.set(openstack.create('built-since'), 'ACTIVE');
    s.now += HOUR;
    openstack.refuse('old');
    s.now += HOUR;
    disable(compute());
    await run();
    expect(alert('oldest').cause).not.toMatch(/disabled/);
    expect(alert('old').cause).toMatch(/disabled: CHG-3. That is the cause if it was so when/);
  });

  test('gives a member the size, commands that a member may run, and one refusal', async () => {
    const { openstack, run, alert, incidents, client } = await cloud({ admin: false });
    await run(1);
    expect(client.unseen().join()).toMatch(/admin role .*placement:resource_providers:list/);
    openstack.refuse('db', HUGE);
    await run();
    openstack.refuse('app');
    expect((await run(1)).filter((one) => /os-services|placement/.test(one))).toEqual([]);
    await run();
    expect(alert('db').cause).toMatch(/flavor huge \(1 vCPU, 40 TB of memory and 10 GB of disk\)/);
    expect(alert('db').suggestion).not.toMatch(/^openstack compute service/m);
    expect(incidents()).toBe(2);
  });

  test('5,000 with one cause cost one look, and have one diagnosis at once', async () => {
    const { openstack, compute, client } = await cloud();
    disable(compute());
    for (let n = 0; n < 5000; n++) openstack.refuse(`s-${n}`, { ram: 1024 * (1 + (n % 3)) });
    // Nova gives faults only by id here, which has a budget of its own.
    const { data } = await client.poll(new AbortController().signal);
    const probes = openstack.calls.filter(
      ({ url }) => !/servers\/(detail|[\da-f-]+)$/.test(url.pathname),
    );
    expect(probes.length).toBeLessThanOrEqual(12);
    const type = sourceType('openstack');
    const { observed } = read(type, data, { name: 'openstack', at: Date.now() });
    const failed = observed.filter(({ name }) => name.startsWith('s-'));
    expect(failed).toHaveLength(5000);
    expect(unique(failed.map(({ diagnosis }) => diagnosis?.shared.title))).toEqual([
      'The only host, compute-1, is disabled: CHG-3',
    ]);
  });
});

describe('the quota', () => {
  test.each([
    [{ instances: 1 }, /It uses 1 of 1 instances/, '--instances 2'],
    [{ cores: 1 }, /It uses 1 of 1 cores/, '--cores 2'],
    [{ ram: 4000 }, /2048 of 4000 MB of RAM, which leaves too little for .* small/, '--ram 4096'],
  ])('%j is a warning until it is raised', async (quota, cause, flag) => {
    const { s, openstack, run } = await cloud({ admin: false });
    Object.assign(openstack.capacity.quota, quota);
    await run(7);
    expect(s.alerts).toMatchObject([{ severity: 'warning', cause: expect.stringMatching(cause) }]);
    expect(s.alert.suggestion).toContain(`as an administrator: openstack quota set ${flag} lab-id`);
    Object.assign(openstack.capacity.quota, { instances: 9, cores: 9, ram: 9000 });
    await run(7);
    expect(s.ended).toEqual(['component-down quota of project lab: recovered']);
  });

  test.each([{ instances: 0 }, { cores: 0, instances: 1 }, { instances: 2, ram: 4096 }])(
    '%j is quiet, and costs a poll one request',
    async (quota) => {
      const { s, openstack, run } = await cloud();
      Object.assign(openstack.capacity.quota, quota);
      const asked = await run(7);
      expect(s.alerts).toEqual([]);
      expect(asked.filter((one) => !/servers\/|os-services/.test(one))).toEqual([
        'GET /v2.1/limits',
      ]);
    },
  );
});

describe('one server', () => {
  test.each([
    ['Connection to cinder host failed: refused', 'Cinder', 'volume service list'],
    [`Volume ${VOLUME} did not finish being created`, 'Cinder', `volume show ${VOLUME}`],
    ['Failed to allocate the network(s), not rescheduling.', 'Neutron', 'network agent list'],
    [`Image ${VOLUME} could not be found.`, 'Glance', 'image list'],
    ['Unable to communicate with the Placement API.', 'Placement', 'catalog show placement'],
    ['MessagingTimeout', 'the message queue', 'rabbitmqctl'],
    ['DBConnectionError', 'the database', 'mysqladmin'],
  ])('whose fault is “%s” gets the commands for %s', async (fault, name, command) => {
    const { openstack, run, alert } = await cloud();
    openstack.volumes.set(VOLUME, 'error');
    openstack.set(openstack.create('db'), 'ERROR', { fault });
    await run();
    expect(alert('db').cause).toContain(name);
    expect(alert('db').suggestion).toContain(command);
  });

  test('says which step failed and where, and keeps the fault through a reboot', async () => {
    const { openstack, run, alert } = await cloud();
    const id = openstack.create('db');
    openstack.set(id, 'ERROR', { fault: 'No space left on device' });
    Object.assign(openstack.servers.get(id), {
      locked: true,
      'OS-SRV-USG:launched_at': '2026-01-01',
    });
    openstack.steps.set(id, [
      { event: 'compute_rebuild', host: 'compute-1', result: 'Error', finish_time: 'x' },
    ]);
    await run();
    expect(alert('db').cause).toMatch(
      /User a-user asked .* failed at compute_rebuild on compute-1/,
    );
    expect(alert('db').suggestion).toContain(
      `server unlock ${id} && openstack server reboot --hard`,
    );
    openstack.set(id, 'ERROR', { fault: 'InstanceNotRunning' });
    await run();
    expect(alert('db').cause).toMatch(/first error was: No space left/);
  });

  test('is left alone on its normal way, and looked at once it stands still', async () => {
    const { s, openstack, run } = await cloud();
    const id = openstack.create('db');
    openstack.ports.push({
      id: 'p-1',
      device_id: id,
      status: 'DOWN',
      'binding:vif_type': 'binding_failed',
      'binding:host_id': 'compute-1',
    });
    openstack.steps.set(id, [{ event: 'compute_build', host: 'compute-1' }]);
    expect((await run(1)).filter((one) => /actions|ports/.test(one))).toEqual([]);
    await run();
    expect(s.named('db')[0].diagnosis.text).toMatch(
      /could not bind its port p-1 on compute-1.*compute_build on compute-1 has not ended/,
    );
    expect((await run(1)).filter((one) => /actions|ports/.test(one))).toEqual([]);
  });

  test('that is not watched is not looked at', async () => {
    const { openstack, run } = await cloud({ exclude: ['scratch-*'] });
    openstack.set(openstack.create('scratch-1'), 'ERROR', { fault: 'PortBindingFailed' });
    openstack.refuse('scratch-2');
    expect((await run(1)).filter((one) => /actions|placement/.test(one))).toEqual([]);
  });

  test('of 30 that fail, only ten are asked about at a poll', async () => {
    const { openstack, run } = await cloud();
    for (let n = 0; n < 30; n++)
      openstack.set(openstack.create(`s-${n}`), 'ERROR', { fault: 'PortBindingFailed' });
    openstack.ports.push({ id: 'p-1', device_id: '', status: 'DOWN' });
    expect((await run(1)).filter((one) => /actions|ports/.test(one))).toHaveLength(30);
  });

  test.each([true, false])(
    'that never calls home has its port looked at, and its console if quoteLogs is %s',
    async (quoteLogs) => {
      const { s, openstack, run } = await cloud({ quoteLogs, underJuju: true });
      const id = openstack.create('guest');
      openstack
        .set(id, 'ACTIVE')
        .consoles.set(id, 'password=hunter2\nNo route to the metadata service\n');
      openstack.ports.push({ id: 'p-1', device_id: id, status: 'DOWN', admin_state_up: false });
      s.juju.model('web').addMachine('0').instance('0', 'running', 'ACTIVE', id);
      const asked = [];
      for (let n = 0; n < 17; n++) asked.push(...(await run(1)));
      expect(s.alert.rule).toBe('agent-never-started');
      expect(s.alert.cause).toMatch(/Its port p-1 is disabled/);
      expect(s.alert.suggestion).toMatch(/port set --enable p-1/);
      expect(s.alert.cause.includes('No route to the metadata service')).toBe(quoteLogs);
      expect(asked.some((one) => one.startsWith('POST /v2.1'))).toBe(quoteLogs);
      expect(s.lines.join()).not.toContain('hunter2');
    },
  );

  test.each([
    ['BUILD', 'scheduling', 'the message queue or the conductor'],
    ['ACTIVE', 'deleting', 'the message queue or the conductor'],
    ['REBOOT', 'rebooting', 'the message queue or the conductor'],
    ['BUILD', 'block_device_mapping', 'Cinder'],
    ['BUILD', 'networking', 'Neutron'],
    ['VERIFY_RESIZE', undefined, undefined],
  ])('in %s (%s) depends on %s', (status, task, name) => {
    const s = new Scenario();
    s.openstack.set(s.openstack.create('db'), status, { task });
    const [record] = s.poll(['openstack']).named('db');
    expect(VENDORS.get('openstack').dependencyOf({ record, ref: record.ref })?.name).toBe(name);
    expect(record.traits).toEqual({ flavor: 'small', subnet: 'private' });
  });
});
