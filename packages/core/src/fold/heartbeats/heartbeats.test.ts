import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  DEFAULT_POLICY,
  MINUTE,
  parseEvent,
  project,
  repeatedBy,
  RollWriter,
  SECOND,
  Site,
  Writer,
} from '../../index.ts';

const beat = { hostname: 'pine', instanceId: 'i-1', bootId: 'b', checks: { jujud: 'active' } };

function heardOnce() {
  const [site, writer] = [new Site('default', new Map()), new Writer('default', 'gateway')];
  const hear = (at, batch) =>
    project(site, writer.stamp({ type: 'heartbeats', upSince: 0, beats: [], ...batch }, at));
  hear(1, { beats: [beat] });
  return { site, hear };
}

test('only a beat that says exactly what is known is a repeat', () => {
  const { site } = heardOnce();
  expect(repeatedBy(site.liveAgents, { ...beat, hostname: 'PINE.' })).toBe('i-1');
  const others = [
    { bootId: 'c' },
    { hostname: 'oak' },
    { instanceId: ['i-1'] },
    { instanceId: undefined },
    { checks: { jujud: 'failed' } },
    { checks: { ...beat.checks, more: 'x' } },
    { checks: 'active' },
  ].map((change) => ({ ...beat, ...change }));
  expect(
    [null, 7, 'pine', ...others].filter((input) => repeatedBy(site.liveAgents, input)),
  ).toEqual([]);
});

test('an agent is alive for as long as it is on the roll, which is not archived', () => {
  const { hear } = heardOnce();
  expect(hear(SECOND, { roll: { number: 0, joined: ['i-1'] } }).event).not.toHaveProperty('roll');
  for (let number = 1; number < 10; number++)
    expect(hear(number * MINUTE, { roll: { number } }).changes).toEqual([]);
  const left = [['i-1', 2 * MINUTE]];
  expect(hear(10 * MINUTE, { roll: { number: 10, left } }).changes).toMatchObject([
    { after: { phase: 'lost', since: 8 * MINUTE } },
  ]);
});

test('joining the roll brings a silent agent back, and is archived as a whole beat', () => {
  const { hear } = heardOnce();
  hear(2, { beats: [{ hostname: '.', instanceId: 'nameless' }] });
  hear(3 * MINUTE);
  const roll = { number: 0, joined: ['i-1', 'unknown', 'nameless'] };
  const { event, changes } = hear(3 * MINUTE, { roll });
  expect(changes).toMatchObject([{ after: { phase: 'running', checks: beat.checks } }]);
  expect(event.beats).toEqual([beat]);
});

test('the beats of agents that are on a roll and have no record are asked for', () => {
  const { hear } = heardOnce();
  const { heartbeatsWanted } = hear(MINUTE, { roll: { number: 0, joined: ['i-1', 'i-2'] } });
  expect(heartbeatsWanted).toEqual({ agents: ['i-2'] });
});

test('a roll that lacks a change is asked for, and until it comes its gateway is blamed', () => {
  const { site, hear } = heardOnce();
  hear(SECOND, { roll: { number: 0, joined: ['i-1'] } });
  for (let number = 2; number < 5; number++)
    expect(hear(number * MINUTE, { roll: { number } }).heartbeatsWanted.rolls).toBe(true);
  const statuses = () =>
    site
      .ofSource('heartbeats')
      .map(({ status }) => status)
      .sort();
  expect(statuses()).toEqual(['alive', 'partly heard']);

  hear(5 * MINUTE, { roll: { number: 0 } });
  expect(statuses()).toEqual(['alive', 'listening']);
  hear(7 * MINUTE, { roll: { number: 1 } });
  expect(statuses()).toEqual(['listening', 'silent']);
});

test('what release 0.2 logged of a beat with no news counts as that one beat', () => {
  const { site } = heardOnce();
  let seq = 1;
  const hear = (at, batch) => {
    const envelope = { v: 1, site: 'default', writer: 'gateway', seq: ++seq, at };
    const { data } = parseEvent({
      ...envelope,
      type: 'heartbeats',
      upSince: 0,
      beats: [],
      ...batch,
    });
    return project(site, data).changes.map(({ after }) => [after.status, after.since / MINUTE]);
  };
  expect([
    hear(MINUTE, { repeats: ['i-1'] }),
    hear(2.5 * MINUTE, { deferred: ['i-1'] }),
    hear(4 * MINUTE, { missed: true }),
    hear(5 * MINUTE),
    hear(6 * MINUTE),
    hear(7 * MINUTE, { repeats: ['i-1'] }),
  ]).toEqual([[], [], [], [], [['silent', 4]], [['alive', 7]]]);
});

test('through any gateways, an agent is silent exactly while its last beat is too old, across snapshots', () => {
  const { silentAfter } = DEFAULT_POLICY;
  const HOSTS = ['alder', 'birch', 'cedar'];
  // For each 15 s, and each host: the gateway that it reaches, if any. Runs of them make long silences likely.
  const turn = fc.tuple(...HOSTS.map(() => fc.option(fc.nat(2), { freq: 2 })));
  const story = fc.array(fc.tuple(turn, fc.integer({ min: 1, max: 10 })), { maxLength: 12 });
  const property = fc.property(story, (runs) => {
    let site = new Site('default', new Map());
    const gateways = ['a', 'b', 'c'].map((id) => [new Writer('default', id), new RollWriter()]);
    const lastBeat = new Map();
    let now = 0;
    for (const [reached, times] of runs) {
      site = new Site('default', new Map(), JSON.parse(JSON.stringify(site.save())));
      for (let left = times; left > 0; left--) {
        now += 15 * SECOND;
        for (const [index, [writer, roll]] of gateways.entries()) {
          const heard = HOSTS.filter((_, n) => reached[n] === index);
          const beats = heard.filter((one) => !lastBeat.has(one)).map((hostname) => ({ hostname }));
          for (const host of heard) roll.hear(host, lastBeat.set(host, now).get(host));
          roll.expire(now - silentAfter);
          const batch = { type: 'heartbeats', upSince: 0, beats, roll: roll.take(now)[0] };
          expect(project(site, writer.stamp(batch, now)).heartbeatsWanted).toBeUndefined();
        }
        for (const [host, at] of lastBeat)
          expect(site.get(`heartbeats/machine/${host}`)).toMatchObject(
            now - at < silentAfter ? { status: 'alive' } : { status: 'silent', since: at },
          );
      }
    }
  });
  fc.assert(property, { seed: 33, numRuns: 50 });
});

test('a roll of any size is logged in events that Kafka takes', () => {
  const roll = new RollWriter();
  const keys = Array.from({ length: 5000 }, (_, n) => String(n).padStart(255, '0'));
  for (const key of keys) roll.hear(key, 0);
  const joins = roll.take(0);
  roll.expire(0);
  const parts = [...joins, ...roll.take(MINUTE)];
  expect(parts.map(({ number }) => number)).toEqual([...parts.keys()]);
  expect(parts.flatMap(({ joined = [] }) => joined)).toEqual(keys);
  expect(parts.flatMap(({ left = [] }) => left)).toEqual(keys.map((key) => [key, MINUTE]));
  expect(Math.max(...parts.map((part) => JSON.stringify(part).length))).toBeLessThan(330_000);
});
