import { groupBy } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { describe, expect, test } from 'vitest';
import { Invented } from '../support/invented.ts';
import { random } from '../support/random.ts';

const acme = {
  name: 'Acme',
  kinds: ['machine'],
  commands: { inspect: ({ ref }) => `acme show ${ref}` },
  dependencyOf: ({ record }) =>
    record.status === 'queued' ? { name: 'the queue', steps: ['acme queues'] } : undefined,
};
const VENDORS = new Map([['acme', acme]]);
const HOSTS = ['kvm-a', 'kvm-b', 'kvm-c'];

/** A provider of no known vendor, with an old and healthy guest on each hypervisor. */
function cloud(hosts = HOSTS) {
  const s = new Invented(VENDORS);
  let made = 0;
  s.build = (host, fields = { phase: 'provisioning', status: 'building' }) =>
    s.machine('acme', 'provider', {
      name: `vm${made++}`,
      layer: 'instance',
      host: host && `acme/${host}`,
      ...fields,
    });
  for (const name of hosts) {
    s.add('acme', 'provider', { name, role: 'domain', kind: 'hypervisor' });
    s.build(name, {});
  }
  return s.run('2m');
}

const UP = { phase: 'running', status: 'up' };
/** Each in words of its own, which would not join them. */
const failed = ({ name }) => ({
  phase: 'failed',
  status: 'error',
  message: name.replace(/\d/g, (digit) => 'ghijklmnop'[digit].repeat(3)).slice(1),
});

/** Lets new machines come up, apart from those that `fails` picks. */
function settle(s, machines, fails) {
  s.run('2m');
  for (const one of machines) Object.assign(one, fails(one) ? failed(one) : UP);
  return s.run('3m');
}
const threeOnEach = (s) => HOSTS.flatMap((host) => [1, 2, 3].map(() => s.build(host)));
const sizes = (s) =>
  [...groupBy(s.alerts, ({ incident }) => incident).values()].map((all) => all.length);
const blamed = (s) => s.alerts.filter(({ cause }) => /suspect/i.test(cause ?? ''));

describe('troubles that share a trait', () => {
  test('that their healthy peers lack are one incident, which says so, also after a restart', () => {
    const s = cloud();
    settle(s, threeOnEach(s), ({ host }) => host === 'acme/kvm-b');
    s.fold = new Fold('default', VENDORS, JSON.parse(JSON.stringify(s.fold.save())));
    expect(sizes(s.run('40m'))).toEqual([3]);
    for (const { cause, suggestion, commonCause } of s.alerts) {
      expect(cause).toMatch(/all 3 .* hypervisor kvm-b .* 6 machines on other hypervisors/);
      expect([suggestion, commonCause.title]).toEqual([
        expect.stringContaining('acme show kvm-b'),
        expect.stringContaining('kvm-b'),
      ]);
    }
  });

  test.each([
    ['image', (name) => ({ image: name })],
    ...['rack', 'subnet', 'flavor', 'version'].map((noun) => [
      noun,
      (name) => ({ traits: { [noun]: name } }),
    ]),
  ])('can have the same %s, on any hypervisor', (noun, having) => {
    const s = cloud();
    const machines = threeOnEach(s).map((one, n) =>
      Object.assign(one, having(n % 3 ? 'good' : 'bad')),
    );
    settle(s, machines, (one) => machines.indexOf(one) % 3 === 0);
    expect([sizes(s), s.alerts[0].cause]).toEqual([[3], expect.stringContaining(`${noun} bad in`)]);
  });

  test('with another that fits as well name both', () => {
    const s = cloud();
    const machines = threeOnEach(s);
    for (const one of machines) one.image = one.host === 'acme/kvm-b' ? 'noble' : 'jammy';
    settle(s, machines, ({ image }) => image === 'noble');
    expect(s.alerts[0].cause).toMatch(/hypervisor kvm-b.*image noble/);
  });

  test('are compared with all that runs, if they had been running', () => {
    const s = cloud();
    const machines = threeOnEach(s).map((one, n) =>
      Object.assign(one, UP, { traits: { subnet: n % 3 ? 'a' : 'b' } }),
    );
    s.run('1h');
    for (const one of machines) if (one.traits.subnet === 'b') one.flaw = { text: 'no route' };
    expect([sizes(s.run('35m')), blamed(s).length]).toEqual([[3], 3]);
  });
});

describe('nothing is blamed', () => {
  test.each([
    ['for one failure on each hypervisor', (_, n) => n % 3 === 0],
    ['for two failures', (_, n) => n < 2],
    ['if as many fail elsewhere', (_, n) => n < 3 || n % 3 > 0],
  ])('%s', (_, fails) => {
    const s = cloud();
    const machines = threeOnEach(s);
    settle(s, machines, (one) => fails(one, machines.indexOf(one)));
    expect([s.alerts.length > 1, blamed(s)]).toEqual([true, []]);
  });

  test('if nothing else was tried since, whatever came up before', () => {
    const s = cloud();
    settle(s, threeOnEach(s), () => false).run('1h');
    settle(
      s,
      [1, 2, 3].map(() => s.build('kvm-b')),
      () => true,
    );
    expect([sizes(s), blamed(s)]).toEqual([[1, 1, 1], []]);
  });

  test('for failures that are hours apart', () => {
    const s = cloud();
    for (let n = 0; n < 3; n++)
      settle(
        s,
        HOSTS.map((host) => s.build(host)),
        ({ host }) => host === 'acme/kvm-b',
      ).run('1h');
    expect([sizes(s), blamed(s)]).toEqual([[1, 1, 1], []]);
  });

  test.each([1, 2, 3, 4, 5])(
    'for one failure in five, scattered over 60 hypervisors (seed %i)',
    (seed) => {
      const next = random(seed);
      const hosts = Array.from({ length: 60 }, (_, n) => `kvm-${n}`);
      const s = cloud(hosts);
      const machines = hosts.flatMap((host) => [1, 2, 3].map(() => s.build(host)));
      // Some hypervisor is bound to have all three, and that is no news.
      settle(s, machines, ({ host }) => host === 'acme/kvm-7' || next() < 0.2);
      expect([s.alerts.length > 20, blamed(s)]).toEqual([true, []]);
    },
  );
});

describe('steps that hang everywhere', () => {
  const queued = (phase) => ({ phase, status: 'queued' });
  const hang = (s, hosts) =>
    hosts.flatMap((host) => [
      s.build(host, queued('removing')),
      s.build(host, queued('provisioning')),
    ]);

  test('are one incident across rules, which points at what they all need', () => {
    const s = cloud();
    hang(s, HOSTS);
    expect(sizes(s.run('35m'))).toEqual([6]);
    expect(new Set(s.alerts.map(({ rule }) => rule)).size).toBe(2);
    for (const { cause, suggestion } of s.alerts)
      expect([cause, suggestion]).toEqual([
        expect.stringContaining('needs the queue'),
        expect.stringMatching(/^acme queues/),
      ]);
  });

  test('point at nothing if they are on one hypervisor, or if others get through', () => {
    const [alone, passed] = [cloud(), cloud()];
    hang(alone, ['kvm-a', 'kvm-a']);
    hang(passed, HOSTS);
    settle(
      passed.run('10m'),
      HOSTS.map((host) => passed.build(host)),
      () => false,
    );
    expect([alone, passed].map((s) => blamed(s.run('25m')))).toEqual([[], []]);
  });
});
