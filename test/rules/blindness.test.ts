// What stallwatch says when it cannot see, or cannot believe what it sees.
import { DEFAULT_POLICY, MINUTE, SECOND, Writer } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { VENDORS } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import { Scenario, START } from '../support/scenario.ts';

describe('with Juju as the only witness', () => {
  const onlyJuju = (s, duration) => s.run(duration, undefined, ['juju']);
  function withLostMachine() {
    const s = new Scenario({}, { fresh: true }).running('prod/0', 'oak');
    const prod = s.juju.model('prod').addUnit('db/0', '0').workload('db/0', 'active');
    onlyJuju(s, '2m');
    prod.connected('0', false);
    expect(onlyJuju(s, '10m').open).toEqual(['agent-lost prod/0']);
    s.now += MINUTE;
    return { s, prod };
  }
  const EMPTIED = {
    'no model': (data) => ({ ...data, models: [] }),
    'a model with nothing in it': (data) =>
      JSON.parse(JSON.stringify(data), (key, value) =>
        key === 'machines' || key === 'applications' ? {} : value,
      ),
  };

  test.each(Object.keys(EMPTIED))('one listing of %s removes nothing, and says so', (what) => {
    const { s } = withLostMachine();
    s.tamper = (_, data) => EMPTIED[what](data);
    s.poll(['juju']).now += MINUTE;
    expect(s.named('juju')).toMatchObject([{ status: 'partly read' }]);
    expect(s.named('prod/0')).toMatchObject([{ phase: 'lost' }]);
    s.tamper = (_, data) => data;
    expect([onlyJuju(s, '10m').open, s.ended]).toEqual([['agent-lost prod/0'], []]);
  });

  test('a controller that goes on listing nothing is reported, and ends no alert', () => {
    const { s } = withLostMachine();
    s.tamper = (_, data) => EMPTIED['no model'](data);
    expect([onlyJuju(s, '1h').open, s.ended]).toEqual([
      ['agent-lost prod/0', 'source-unreachable juju'],
      [],
    ]);
  });

  test('a model that was really emptied is believed, and pages nobody', () => {
    const { s } = withLostMachine();
    s.tamper = (_, data) => EMPTIED['a model with nothing in it'](data);
    expect([onlyJuju(s, '10m').open, s.ended]).toEqual([[], ['agent-lost prod/0: retired']]);
  });
});

test.each([
  [3, []],
  [30, ['source-unreachable maas']],
])('a provider with no other witness that loses all %i machines at once', (size, open) => {
  const s = new Scenario();
  for (let n = 0; n < size; n++) s.maas.add(`node-${n}`);
  s.run('2m').maas.machines.clear();
  expect(s.run('20m').open).toEqual(open);
});

/** A live site, in which an alerter ticks every 15 s. */
class Live {
  now = START;
  fold = new Fold('default', VENDORS);
  #writers = new Map();

  constructor(sources = []) {
    this.log('alerter', { type: 'configured', policy: { ...DEFAULT_POLICY, sources } });
  }

  /** Each writer is on a host of its own, unless `host` names another's. */
  log(name, payload, host = name) {
    const writer = this.#writers.get(name) ?? new Writer('default', name);
    this.#writers.set(name, writer);
    const clock = { id: Buffer.from(host.padEnd(4)).toString('hex'), uptime: this.now - START };
    this.fold.apply(writer.stamp(payload, this.now, clock));
    this.fold = new Fold('default', VENDORS, JSON.parse(JSON.stringify(this.fold.save())));
  }

  run(ms, each = () => {}) {
    for (const until = this.now + ms; this.now < until;) {
      this.now += 15 * SECOND;
      this.log('alerter', { type: 'tick', upSince: START });
      each();
    }
    return this.fold.alerts.map(({ rule, subject }) => `${rule} ${subject.name}`).sort();
  }

  hear(gateway, hosts, { upSince = START, host } = {}) {
    const beats = hosts.map((hostname) => ({ hostname }));
    this.log(gateway, { type: 'heartbeats', upSince, beats }, host);
  }
}

test('a source that asks us to stay away for an hour is reported at the deadline', () => {
  const source = { system: 'nomad', witness: 'orchestrator' };
  const site = new Live([{ name: 'nomad', ...source, interval: 15 * SECOND }]);
  site.run(MINUTE / 4);
  const timing = { startedAt: START, tookMs: 0, nextInMs: 60 * MINUTE };
  site.log('poller', { type: 'poll-failed', source: 'nomad', ...source, ...timing, error: '429' });
  expect(site.run(2.75 * MINUTE)).toEqual([]);
  expect(site.run(MINUTE / 4)).toEqual(['source-unreachable nomad']);
});

describe('of two gateways', () => {
  const [EAST, WEST] = [
    ['e1', 'e2', 'e3'],
    ['w1', 'w2', 'w3'],
  ];
  function site() {
    const live = new Live();
    live.run(5 * MINUTE, () => [live.hear('east', EAST), live.hear('west', WEST)]);
    return live;
  }

  test('one that is cut off is blamed in place of its agents, and the other’s are still watched', () => {
    const s = site();
    expect(s.run(20 * MINUTE, () => s.hear('west', ['w1', 'w2']))).toEqual([
      'agent-lost w3',
      'source-unreachable heartbeats',
    ]);
    expect(s.fold.alerts.find(({ rule }) => rule !== 'agent-lost').cause).toContain(
      'e1, e2 and e3',
    );

    const upSince = s.now;
    s.hear('east', [], { upSince });
    const back = () => [s.hear('west', ['w1', 'w2']), s.hear('east', ['e1', 'e2'], { upSince })];
    expect(s.run(4 * MINUTE, back)).toEqual(['agent-lost w3']);
    expect(s.run(5 * MINUTE, back)).toEqual(['agent-lost e3', 'agent-lost w3']);
  });

  test('one whose agents have moved to the other is not missed, and one that has not moved is', () => {
    const s = site();
    expect(s.run(10 * MINUTE, () => s.hear('west', [...WEST, 'e1', 'e2']))).toEqual([
      'agent-lost e3',
    ]);
  });

  test('one that restarts takes its old place', () => {
    const s = site();
    const again = { upSince: s.now, host: 'east' };
    const beat = () => [s.hear('west', [...WEST, 'w4', 'w5']), s.hear('east again', [], again)];
    expect(s.run(10 * MINUTE, beat)).toEqual(EAST.map((host) => `agent-lost ${host}`));
  });

  test('one that is cut off stays blamed when the other restarts', () => {
    const s = site();
    s.run(10 * MINUTE, () => s.hear('west', WEST));
    s.run(MINUTE / 2);
    const again = { upSince: s.now, host: 'west' };
    expect(s.run(20 * MINUTE, () => s.hear('west again', WEST, again))).toEqual([
      'source-unreachable heartbeats',
    ]);
  });

  test('one that is slow hides no dead machine, its own or the other’s', () => {
    const s = site();
    let ticks = 0;
    const beat = () => [s.hear('west', ['w1', 'w2']), ++ticks % 4 || s.hear('east', ['e1', 'e2'])];
    expect(s.run(20 * MINUTE, beat)).toEqual(['agent-lost e3', 'agent-lost w3']);
  });

  test('both being cut off is one alert', () => {
    expect(site().run(20 * MINUTE)).toEqual(['source-unreachable heartbeats']);
  });
});
