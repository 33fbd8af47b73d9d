// The real client reads the simulator, and what it finds goes through the rules.
import { MINUTE } from '@stallwatch/core';
import { sourceConfigSchema, sourceType, VENDORS } from '@stallwatch/sources';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect, monotonicClock } from '../support/client.ts';
import { during } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';

const INSTALL =
  'Marking node failed - Installation failed (refer to the installation log for more information).';
const SIZE = 500;
const TIMEOUT = "Marking node failed - Node operation 'Deploying' timed out after 30 minutes.";

/** alder and birch boot from rack-a, and cedar from rack-b. */
async function region(settings = {}) {
  const advance = monotonicClock();
  const s = Object.assign(new Scenario({}, { fresh: true }), { sources: ['maas'] });
  const maas = during(await s.maas.listen());
  maas.racks.serve('a', 'rack-a').serve('b', 'rack-b');
  for (const [name, fabric] of Object.entries({ alder: 'a', birch: 'a', cedar: 'b' })) {
    maas.add(name);
    maas.connect(name, fabric);
  }
  const poll = await connect({ ...maas.source(), ...settings });
  /** Three polls, so that the racks are read too, and then the minutes pass with no change. */
  const pass = async (minutes = 2) => {
    const { data } = await poll().then(poll).then(poll);
    s.tamper = (source, own) => (source === 'maas' ? data : own);
    s.run(`${minutes}m`).now += MINUTE;
    advance(Math.min(minutes, 6) * MINUTE);
    return data;
  };
  await pass();
  const deploy = (name, ...steps) => {
    maas.allocate(name, '').set(name, 'Deploying');
    for (const step of steps) maas.log(name, 'INFO', step);
    return maas;
  };
  const alertOn = (name) => s.alerts.findLast(({ subject }) => subject.name === name);
  return { s, maas, poll, pass, deploy, alertOn };
}

const incidentsIn = (s) => new Set(s.alerts.map(({ incident }) => incident)).size;

describe('a machine that does not boot', () => {
  test.each([
    ['runs without dhcpd', (racks) => racks.set('rack-a', 'dhcpd', 'dead')],
    ['is disconnected', (racks) => racks.disconnect('rack-a')],
  ])('is in the incident of its rack, which %s, and stays explained', async (fault, spoil) => {
    const { s, maas, pass, deploy, alertOn } = await region();
    spoil(maas.racks);
    await pass(60);
    for (const name of ['alder', 'cedar']) deploy(name);
    await pass(3);
    expect(s.named('cedar')[0].diagnosis).toBeUndefined();
    await pass(28);
    expect(alertOn('alder')).toMatchObject({
      rule: 'provisioning-stalled',
      incident: alertOn('rack-a').incident,
      cause: expect.stringContaining(`rack-a ${fault}`),
    });
    expect(alertOn('cedar').cause).toMatch(/^It has not asked to boot from the network/);

    maas.set('alder', 'Failed deployment', TIMEOUT);
    await pass();
    expect(alertOn('alder')).toMatchObject({
      rule: 'provider-failed',
      incident: alertOn('rack-a').incident,
    });
    maas.racks.add('rack-a');
    await pass(10);
    expect(alertOn('alder').cause).toContain(`rack-a ${fault}`);
    expect(alertOn('alder').suggestion).not.toMatch(/installation/);
    expect(incidentsIn(s)).toBe(2);
  });

  test('is not blamed on a rack that dies afterwards, or whose partner serves', async () => {
    const { maas, pass, deploy, alertOn } = await region();
    maas.racks.serve('c', 'rack-c', 'rack-d').disconnect('rack-c');
    maas.connect('birch', 'c');
    await pass();
    for (const name of ['alder', 'birch']) deploy(name).set(name, 'Failed deployment', TIMEOUT);
    await pass();
    maas.racks.disconnect('rack-a');
    await pass(10);
    for (const name of ['alder', 'birch'])
      expect(alertOn(name).cause).toMatch(/^It never asked to boot from the network/);
  });

  test.each([
    [{}, true],
    [{ external_dhcp: '10.0.0.1' }, false],
    [{ relay_vlan: { dhcp_on: true } }, false],
  ])('on a VLAN whose DHCP is off, with %j, is blamed on that: %s', async (fields, isBlamed) => {
    const { maas, pass, deploy, alertOn } = await region();
    Object.assign(maas.racks.serve('c').vlan('c'), fields);
    maas.connect('alder', 'c');
    deploy('alder');
    await pass(31);
    expect(alertOn('alder').cause.includes('DHCP is off on its VLAN c/untagged')).toBe(isBlamed);
    expect(/^# .*vlan update 2 0 dhcp_on=true/m.test(alertOn('alder').suggestion)).toBe(isBlamed);
  });

  test('under `wait`, has its rack read once it has stood still', async () => {
    const advance = monotonicClock();
    const maas = during(await new Scenario().maas.listen());
    maas.racks.serve('a', 'rack-a').disconnect('rack-a');
    maas.add('alder');
    maas.connect('alder', 'a');
    const client = await sourceType('maas').connect(sourceConfigSchema.parse(maas.source()), {
      peers: { modelUuids: () => [], instanceIds: () => [] },
      focus: { names: ['alder'] },
      env: {},
    });
    onTestFinished(() => client.close());
    const racks = async () => (await client.poll(new AbortController().signal)).data.probes.rack;
    await racks();
    maas.set('alder', 'Deploying');
    expect(await racks()).toBeUndefined();
    advance(3 * MINUTE);
    expect(Object.values(await racks())).toMatchObject([{ hostname: 'rack-a' }]);
  });
});

test.each([
  [[], /network boot/, false],
  [['Powering on', 'Performing PXE boot'], /network boot/, false],
  [['Performing PXE boot', 'Loading ephemeral'], /metadata service/, false],
  [['Configuring storage'], /^nothing$/, true],
  [['Installing OS', 'Configuring OS'], /archive/, true],
  [['Configuring OS', 'Rebooting'], /metadata service/, true],
])('a stall or a timeout after %j depends on %s', async (steps, needs, hasLog) => {
  const { s, maas, pass, deploy } = await region();
  const dependency = () => {
    const [record] = s.named('alder');
    return VENDORS.get('maas').dependencyOf({ record, ref: record.ref })?.name ?? 'nothing';
  };
  deploy('alder', ...steps).failBmc('alder');
  await pass();
  expect(dependency()).toMatch(needs);
  maas.set('alder', 'Failed deployment', TIMEOUT);
  await pass();
  expect(dependency()).toMatch(needs);
  expect(s.alert.suggestion.includes('current-installation')).toBe(hasLog);
});

test('timeouts at different steps are different incidents', async () => {
  const { s, pass, deploy } = await region();
  for (const [name, ...steps] of [['alder'], ['birch'], ['cedar', 'Rebooting']])
    deploy(name, ...steps).set(name, 'Failed deployment', TIMEOUT);
  await pass();
  expect([s.alerts.length, incidentsIn(s)]).toEqual([3, 2]);
});

test('a machine has its rack and subnet as traits, also while the racks cannot be read', async () => {
  const { s, maas, pass } = await region();
  maas.racks.fault = 500;
  await pass();
  expect(s.named('cedar')[0].traits).toEqual({ rack: 'rack-b', subnet: '10.21.0.0/24' });
});

describe('the installer', () => {
  const fail = (maas, name) =>
    maas
      .log(name, 'ERROR', "Node installation failure - 'curtin' curtin command install")
      .set(name, 'Failed deployment', INSTALL);

  test('has its stage from a report that MAAS logs late, and that parts two causes', async () => {
    const { s, maas, poll, pass, deploy, alertOn } = await region();
    for (const name of ['alder', 'birch', 'cedar']) fail(deploy(name, 'Installing OS'), name);
    await poll();
    const stages = [
      'configuring installed system',
      'configuring installed system',
      'configuring storage',
    ];
    for (const [n, name] of ['alder', 'birch', 'cedar'].entries())
      maas.log(name, 'DEBUG', `Node status event - 'curtin' ${stages[n]}`);
    await pass();
    expect(alertOn('alder').cause).toMatch(
      /^The installer, curtin, failed in the stage “configuring installed/,
    );
    expect(alertOn('alder').suggestion).toContain('package-repositories read');
    expect(incidentsIn(s)).toBe(2);
  });

  test('is the cause, and neither an error that the machine got past nor a later one', async () => {
    const { s, maas, pass, deploy } = await region();
    deploy('alder').log('alder', 'ERROR', 'Failed to power on node - busy');
    fail(maas.log('alder', 'INFO', 'Installing OS'), 'alder');
    await pass(0);
    maas.log(
      'alder',
      'ERROR',
      'Marking node failed - Missing boot image ubuntu/amd64/generic/focal.',
    );
    await pass();
    expect(s.alert.cause).toMatch(
      /curtin, failed in or after the step “Installing OS”.*not the cause/,
    );
    expect(JSON.stringify(s.alert)).not.toMatch(/busy|usable image|No focal/);
  });

  test.each([
    ['Marking node failed - Activity task failed', undefined, /could not power it on/],
    [TIMEOUT, 'Failed to power on node - Incorrect password', /power it on.*Incorrect password/],
    [INSTALL, "Node installation failure - 'cloudinit' running config-apt", /^cloud-init failed/],
  ])(
    'never ran before "%s", so its log is neither read nor offered',
    async (last, first, cause) => {
      const { s, maas, pass, deploy } = await region({ quoteLogs: true });
      deploy('alder');
      if (first) maas.log('alder', 'ERROR', first);
      maas.set('alder', 'Failed deployment', last);
      await pass();
      expect(s.alert.cause).toMatch(cause);
      expect(s.alert.suggestion).not.toMatch(/installation/);
      expect(maas.calls.filter(({ url }) => url.pathname.includes('results'))).toEqual([]);
    },
  );

  test.each([
    [true, 3000, 1],
    [true, 200_000, 1],
    [false, 3000, 0],
  ])('with quoteLogs %s, has a log of %i lines read %i times', async (quoteLogs, lines, reads) => {
    const { s, maas, pass, deploy } = await region({ quoteLogs });
    const filler = "Running command ['udevadm', 'settle'] with allowed return codes [0]\n";
    maas.logs.set(
      'alder',
      `${filler.repeat(lines)}token_secret: hunter2\nE: Failed to fetch linux.deb\n`,
    );
    fail(deploy('alder'), 'alder');
    expect(JSON.stringify(await pass())).not.toContain('hunter2');
    expect(s.alert.cause.includes('E: Failed to fetch')).toBe(quoteLogs && lines === 3000);
    expect(maas.calls.filter(({ url }) => url.search.includes('download'))).toHaveLength(reads);
  });
});

test('a script that failed is given with its disk, exit status and output, if the key may read them', async () => {
  const { maas, pass, alertOn } = await region({ quoteLogs: true });
  maas.admin = false;
  maas.machine('alder').owner = 'stallwatch';
  for (const name of ['alder', 'birch']) {
    maas.failedScripts.set(name, ['smartctl-validate on sdb']);
    maas.logs.set(name, 'FAILURE: SMART tests have FAILED for: /dev/sdb\n');
    maas.set(name, 'Testing').set(name, 'Failed testing');
  }
  await pass();
  expect(alertOn('alder').cause).toMatch(
    /smartctl-validate failed on sdb with exit status 1.*SMART tests/,
  );
  expect(alertOn('birch').cause).toBe('MAAS: Failed testing. Failed script: smartctl-validate.');
  expect(alertOn('birch').incident).toBe(alertOn('alder').incident);
});

test('deployments that a full subnet sends back are one incident, and no BMC is blamed', async () => {
  const { s, maas, pass, alertOn } = await region();
  maas.fullSubnets.add(0);
  for (const name of ['alder', 'birch', 'cedar']) maas.allocate(name, '').revert(name);
  await pass(11);
  expect(alertOn('alder').cause).toContain('10.20.0.0/24 has no free address');
  expect(alertOn('alder').suggestion).toMatch(/subnet statistics 0 .*level=DEBUG/s);
  expect(alertOn('alder').suggestion).not.toContain('power');
  expect(alertOn('cedar').suggestion).toContain('query-power-state');
  expect([alertOn('birch').incident, incidentsIn(s)]).toEqual([alertOn('alder').incident, 2]);
  expect(new Set(maas.calls.map(({ method }) => method))).toEqual(new Set(['GET']));
});

test('a full subnet is found on an interface that the machine does not boot from', async () => {
  const { s, maas, pass } = await region();
  const links = [{ mode: 'auto', subnet: { id: 7, cidr: '10.99.0.0/29' } }];
  maas.intercept = ({ url }) =>
    url.pathname.endsWith('interfaces/') ? { body: [{ links }] } : undefined;
  maas.fullSubnets.add(7);
  maas.allocate('alder', '').revert('alder');
  await pass(11);
  expect(s.alert.cause).toContain('10.99.0.0/29 has no free address');
});

test('probes that fail cost only their own detail', async () => {
  const { s, maas, pass, deploy } = await region({ quoteLogs: true });
  maas.intercept = ({ url }) =>
    /(nodes|subnets)\/./.test(url.pathname) ? { status: 500, body: 'oops' } : undefined;
  maas.allocate('alder', '').revert('alder');
  deploy('birch').set('birch', 'Failed deployment', INSTALL);
  await pass(11);
  expect(s.open).toEqual(['allocated-not-deployed alder', 'provider-failed birch']);
});

describe('an image', () => {
  test('that is incomplete is not called a missing kernel, until it is complete', async () => {
    const { s, maas, pass, alertOn } = await region();
    s.sources = ['juju', 'maas'];
    maas.images.push('ubuntu/focal');
    maas.incompleteImages = ['ubuntu/focal'];
    await pass();
    const refusal =
      'unexpected: ServerError: 400 Bad Request ({"hwe_kernel": ["focal has no kernels available."]})';
    s.juju.model('prod').addMachine('0').giveUp('0', refusal);
    maas.allocate('alder', '');
    await pass(11);
    expect(alertOn('prod/0').cause).toContain(
      'lists the image ubuntu/focal, and has yet to download',
    );
    expect(alertOn('alder').cause).toContain('If it is for ubuntu/focal');
    maas.incompleteImages = [];
    await pass();
    expect(alertOn('alder').cause).not.toContain('focal');
  });

  test.each([
    ['custom/amd64/generic/debian-site', /^MAAS lists the image custom\/debian-site/],
    ['ubuntu/amd64/generic/focal', /no usable image for ubuntu\/focal/],
  ])('that a machine misses as %s is looked up in the list', async (image, cause) => {
    const { s, maas, pass, deploy } = await region();
    maas.images.push('debian-site');
    deploy('alder').set(
      'alder',
      'Failed deployment',
      `Marking node failed - Missing boot image ${image}.`,
    );
    await pass();
    expect(s.alert.cause).toMatch(cause);
  });
});

test.each([true, false])(
  'doctor says what an administrator’s key would add, with admin %s',
  async (admin) => {
    const maas = Object.assign(during(await new Scenario().maas.listen()), { admin });
    const client = await sourceType('maas').connect(sourceConfigSchema.parse(maas.source()), {
      peers: { modelUuids: () => [], instanceIds: () => [] },
      env: {},
    });
    onTestFinished(() => client.close());
    await client.sample(new AbortController().signal);
    expect(client.unseen()).toEqual(
      admin ? [] : [expect.stringContaining('script results and logs')],
    );
  },
);

test('a locked machine that has failed is unlocked before it is released', async () => {
  const { s, maas, pass, deploy } = await region();
  deploy('alder').set('alder', 'Failed deployment', INSTALL).machine('alder').locked = true;
  await pass();
  const { system_id: id } = maas.machine('alder');
  expect(s.alert.suggestion).toContain(
    `: maas $PROFILE machine unlock ${id} && maas $PROFILE machine release ${id}`,
  );
});

describe('the cost of looking closer', () => {
  async function closerLooks(maas, poll) {
    maas.calls.length = 0;
    const { data } = await poll();
    const isCloser = ({ pathname, searchParams }) =>
      /(nodes|subnets|boot-resources)\/./.test(pathname) ||
      (pathname.endsWith('events/') && searchParams.has('id'));
    return { data, count: maas.calls.filter(({ url }) => isCloser(url)).length };
  }

  test('is one request for each image of a healthy fleet, three at a poll, and then none', async () => {
    const { maas, poll, deploy } = await region();
    maas.images.push('a', 'b', 'c', 'd');
    deploy('alder', 'Installing OS');
    const counts = [];
    for (let n = 0; n < 3; n++) counts.push((await closerLooks(maas, poll)).count);
    expect(counts).toEqual([3, 1, 0]);
  });

  test('is bounded when many fail at once, and each has its first error all the same', async () => {
    const { maas, poll } = await region({ quoteLogs: true });
    for (let n = 0; n < SIZE; n++) {
      const name = `m${n}`;
      maas.add(name, { system_id: String(n).padStart(6, 'a') });
      if (n % 2) maas.failedScripts.set(name, ['memtester']);
      maas.set(name, n % 2 ? 'Testing' : 'Deploying');
      if (n % 2) maas.set(name, 'Failed testing');
      else maas.set(name, 'Failed deployment', INSTALL);
    }
    const { data, count } = await closerLooks(maas, poll);
    const explained = Object.values(data.failures).filter((one) => one.firstError ?? one.scripts);
    expect([count, explained.length]).toEqual([15, SIZE]);
    expect(Object.keys(data.probes.scripts)).toContain(String(SIZE - 1).padStart(6, 'a'));
  });
});
