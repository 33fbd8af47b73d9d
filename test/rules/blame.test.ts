// Outages in which a comparison could blame the wrong thing, split one cause or merge two.
import { groupBy, MINUTE, Site } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { Invented } from '../support/invented.ts';
import { check, NomadFleet } from '../support/nomadFleet.ts';
import { Scenario } from '../support/scenario.ts';

afterEach(() => vi.restoreAllMocks());

const acme = {
  name: 'Acme',
  kinds: ['machine'],
  commands: { inspect: ({ ref }) => `acme show ${ref}` },
  dependencyOf: ({ record }) =>
    record.status === 'netboot' ? { name: 'network boot', steps: ['acme racks'] } : undefined,
};
const HOSTS = ['kvm-a', 'kvm-b', 'kvm-c'];
const BUILDING = { phase: 'provisioning', status: 'building' };
const UP = { phase: 'running', status: 'up' };
const times = (n, make) => Array.from({ length: n }, (_, index) => make(index));
const set = (machines, fields) => machines.forEach((one) => Object.assign(one, fields));
const fail = (machines, message) => set(machines, { phase: 'failed', status: 'error', message });
/** Each in words of its own, which would not join them. */
const failApart = (machines) =>
  machines.forEach((one) =>
    fail(
      [one],
      one.name.replace(/\D/g, '').replace(/\d/g, (digit) => 'ghijklmnop'[digit].repeat(3)),
    ),
  );
const sizes = (s) =>
  [...groupBy(s.alerts, ({ incident }) => incident).values()].map((all) => all.length).sort();
const blame = (alerts) =>
  alerts.map(({ cause }) => cause ?? '').filter((cause) => /suspect|at fault/i.test(cause));

function cloud() {
  const s = new Invented(new Map([['acme', acme]]));
  let made = 0;
  s.build = (host, fields = BUILDING) =>
    s.machine('acme', 'provider', {
      name: `vm${made++}`,
      layer: 'instance',
      host: host && `acme/${host}`,
      ...fields,
    });
  for (const name of HOSTS) s.add('acme', 'provider', { name, role: 'domain', kind: 'hypervisor' });
  s.old = HOSTS.map((name) => s.build(name, { image: 'jammy' }));
  return s.run('2m');
}

/** `count` builds on kvm-b, and six elsewhere that have come up. */
function badHypervisor(count) {
  const s = cloud();
  const bad = times(count, () => s.build('kvm-b'));
  const good = times(6, (n) => s.build(n % 2 ? 'kvm-a' : 'kvm-c'));
  s.run('2m');
  set(good, UP);
  return [s, bad];
}

describe('wrong blame', () => {
  test.each([
    ['hang', { phase: 'provisioning', status: 'netboot' }],
    ['fail', { phase: 'failed', status: 'netboot' }],
  ])('3 of 50 that %s do not point at a step which the other 47 got past', (_, fields) => {
    const s = cloud();
    const machines = times(50, () => s.build(undefined));
    s.run('1m');
    set(machines.slice(0, 3), fields);
    s.run('8m');
    set(machines.slice(3), UP);
    expect(blame(s.run('30m').alerts)).toEqual([]);
  });

  test('old servers that were only restarted did not come up', () => {
    const s = cloud();
    const builds = HOSTS.map((host) => s.build(host, { ...BUILDING, image: 'noble' }));
    s.run('1m');
    set(s.old, { phase: 'operating', status: 'rebooting' });
    s.run('1m');
    set(s.old, UP);
    s.run('1m');
    failApart(builds);
    expect(blame(s.run('3m').alerts)).toEqual([]);
  });

  describe('a node that runs ten other jobs well', () => {
    function cluster() {
      const s = new NomadFleet();
      const jobs = times(12, (n) => s.service(`job-${'abcdefghijkl'[n]}`, 2));
      for (const { allocations } of jobs) allocations[1].NodeID = s.nomad.lists.nodes[1].ID;
      const spoil = (n, Check) => {
        const results = [check('failure', { Check })];
        s.details.checks[jobs[n].allocations[0].ID] = { results, passed: true };
      };
      return [s.run('5m'), spoil];
    }

    test('is not blamed for one replica of two', () => {
      const [s, spoil] = cluster();
      spoil(0, 'deadlock');
      expect([s.run('15m').alerts.length, blame(s.alerts)]).toEqual([1, []]);
    });

    test('does not make one incident of two jobs that fail hours apart', () => {
      const [s, spoil] = cluster();
      spoil(0, 'deadlock');
      s.run('2h');
      spoil(1, 'certificate');
      expect(sizes(s.run('15m'))).toEqual([1, 1]);
    });
  });
});

describe('one cause is one incident', () => {
  test('from the third on, if builds fail on a bad hypervisor two minutes apart, each in other words', () => {
    const [s, bad] = badHypervisor(4);
    for (const one of bad) {
      failApart([one]);
      s.run('2m');
    }
    expect(sizes(s.run('5m'))).toEqual([1, 3]);
  });

  test('and is named, if like failures on a bad hypervisor come two minutes apart', () => {
    const [s, bad] = badHypervisor(4);
    for (const one of bad) {
      fail([one], 'timed out');
      s.run('2m');
    }
    expect([sizes(s.run('5m')), s.alerts.at(-1).cause]).toEqual([
      [4],
      expect.stringContaining('kvm-b'),
    ]);
  });

  test('if two builds fail on a bad hypervisor and two hang', () => {
    const [s, bad] = badHypervisor(4);
    failApart(bad.slice(2));
    expect(sizes(s.run('35m')).length).toBeLessThan(4);
  });

  test('if stalls that were one incident time out in turn', () => {
    const [s, bad] = badHypervisor(3);
    expect(sizes(s.run('35m'))).toEqual([3]);
    for (const one of bad) {
      failApart([one]);
      s.run('3m');
    }
    expect(sizes(s)).toEqual([6]);
  });

  test('if three jobs fail on a node on which a log shipper still runs', () => {
    const s = new NomadFleet();
    const elsewhere = s.nomad.lists.nodes[1].ID;
    const bad = ['shop', 'cart', 'mail'].map((name) => s.service(name, 1).allocations[0]);
    s.service('logs', 2, { Type: 'system' }).allocations[1].NodeID = elsewhere;
    for (const name of 'abcdefghijklmnop') s.service(name, 1).allocations[0].NodeID = elsewhere;
    s.run('5m');
    for (const { ID } of bad) s.details.checks[ID] = { results: [check('failure')], passed: true };
    expect(sizes(s.run('15m'))).toEqual([3]);
  });
});

describe('two causes are two incidents', () => {
  test('if a bad hypervisor and a bad image fail in the same general words', () => {
    const s = cloud();
    const build = (host, image) => s.build(host, { ...BUILDING, image });
    const onHost = ['a', 'b', 'c'].map((image) => build('kvm-b', image));
    const ofImage = ['kvm-a', 'kvm-c', 'kvm-a'].map((host) => build(host, 'broken'));
    const good = times(18, (n) => build(n % 2 ? 'kvm-a' : 'kvm-c', 'abc'[n % 3]));
    s.run('2m');
    set(good, UP);
    fail([...onHost, ...ofImage], 'timed out');
    const titles = new Set(s.run('3m').alerts.map(({ commonCause }) => commonCause.title));
    expect([titles.size, sizes(s)]).toEqual([2, [3, 3]]);
  });

  test('if one pod has a mistyped tag, and hours later the registry is down for another', () => {
    const s = Object.assign(new Scenario({}, { fresh: true }), { sources: ['juju'] });
    const prod = s.running('prod/0', 'alder').juju.model('prod');
    for (const unit of ['toy/0', 'shop/0']) prod.addUnit(unit, '0').workload(unit, 'active');
    const pull = (image, why) =>
      `ErrImagePull: failed to pull and unpack image "ghcr.io/acme/${image}": ${why}`;
    s.run('2m');
    prod.workload('toy/0', 'error', pull('toy:lastest', 'not found'));
    s.run('2h');
    prod.workload('shop/0', 'error', pull('shop:1.4', 'dial tcp: i/o timeout'));
    expect(sizes(s.run('15m'))).toEqual([1, 1]);
  });
});

describe('more variations', () => {
  test('deletes that hang are not blamed on their image because builds of another came up', () => {
    const s = cloud();
    set(s.old, { phase: 'removing', status: 'deleting' });
    const replacements = HOSTS.map((host) => s.build(host, { ...BUILDING, image: 'noble' }));
    s.run('2m');
    set(replacements, UP);
    expect(blame(s.run('20m').alerts)).toEqual([]);
  });

  test('a step that hangs for all is one incident, if requests come six minutes apart', () => {
    const s = cloud();
    for (let n = 0; n < 5; n++) {
      s.build(HOSTS[n % 3], { phase: 'provisioning', status: 'netboot' });
      s.run('6m');
    }
    expect(sizes(s.run('35m'))).toEqual([5]);
  });

  test('the incidents do not depend on which machine has which name', () => {
    const incidents = (isBridgeFirst) => {
      const s = cloud();
      const bad = times(3, () => s.build('kvm-b'));
      const stray = s.build('kvm-a');
      stray.id = 'acme/a-stray';
      const good = times(12, (n) => s.build(n % 2 ? 'kvm-a' : 'kvm-c'));
      s.run('2m');
      set(good, UP);
      failApart(bad);
      fail([stray, bad[isBridgeFirst ? 0 : 2]], 'timed out');
      return sizes(s.run('3m'));
    };
    expect(incidents(true)).toEqual(incidents(false));
  });

  test('a bad hypervisor under Juju, with four peers', () => {
    const s = Object.assign(new Scenario({}, { fresh: true }), { sources: ['juju', 'openstack'] });
    s.serving('prod/9', 'kvm-a');
    s.run('2m');
    const prod = s.juju.model('prod');
    const ids = times(7, (n) => {
      prod.addMachine(`${n}`);
      const id = s.openstack.create(`juju-prod-${n}`, s.juju.tags('prod', `${n}`));
      s.openstack.set(id, 'ACTIVE').place(id, n < 3 ? 'kvm-b' : HOSTS[2 * (n % 2)], 'nova');
      prod.instance(`${n}`, 'running', 'ACTIVE', id);
      return id;
    });
    s.run('3m');
    for (let n = 3; n < 7; n++) prod.start(`${n}`, ids[n]);
    expect([sizes(s.run('35m')), blame(s.alerts).length]).toEqual([[3], 3]);
  });

  test('a snapshot at every poll changes nothing', () => {
    const alerts = (restarts) => {
      const [s, bad] = badHypervisor(5);
      for (let minute = 0; minute < 40; minute++) {
        if (minute === 33) failApart(bad.slice(2));
        if (restarts) {
          const saved = JSON.parse(JSON.stringify(s.fold.save()));
          s.fold = new Fold('default', new Map([['acme', acme]]), saved);
        }
        s.run('1m');
      }
      return s.alerts.filter(({ resolvedAt }) => !resolvedAt);
    };
    expect(alerts(true)).toEqual(alerts(false));
  });
});

describe('cost', () => {
  test('the chance of a trait is worked out once, and not for each of its failures', () => {
    const s = cloud();
    const bad = times(300, () => s.build('kvm-b'));
    const good = times(6, () => s.build('kvm-a'));
    s.run('1m');
    set(good, UP);
    fail(bad, 'timed out');
    let calls = 0;
    const { log } = Math;
    Math.log = (x) => (calls++, log(x));
    try {
      s.run('3m');
    } finally {
      Math.log = log;
    }
    expect(calls).toBeLessThan(10 * bad.length);
  });

  test('old failures at the first poll do not each walk the fleet', () => {
    const s = new Invented(new Map([['acme', acme]]));
    for (let n = 0; n < 200; n++)
      s.machine('acme', 'provider', {
        name: `vm${n}`,
        layer: 'instance',
        phase: 'failed',
        status: 'error',
        since: s.now - (60 + 2 * n) * MINUTE,
      });
    const all = vi.spyOn(Site.prototype, 'all');
    expect(s.run('3m').alerts).toHaveLength(200);
    expect(all.mock.calls.length).toBeLessThan(50);
  });
});
