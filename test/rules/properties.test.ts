import { eventSchema } from '@stallwatch/core';
import { follow } from '@stallwatch/log';
import { Engine, Fold } from '@stallwatch/rules';
import { Problems } from '@stallwatch/runtime';
import { churn, DEMO_SETTINGS, stageIncidents } from '@stallwatch/simulator';
import { read, SOURCE_TYPES, VENDORS } from '@stallwatch/sources';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compareWithEverything } from '../support/everything.ts';
import { withIronic } from '../support/metal.ts';
import { Scenario } from '../support/scenario.ts';

const seed = 20_261_201;

const { ironic, kubernetes } = withIronic();
const pods = kubernetes.addNode('worker-1').deploy('shop', 'web', { replicas: 3 });
kubernetes.crash(pods[0]).unschedule(pods[1]).failPull(pods[2]);
ironic
  .loseBmc('alder')
  .deploy('birch', { id: 'a-server', name: 'web' })
  .heartbeat('birch', 'deploy');

/** The demo's incidents, second by second, with an outage in the middle. */
const eventful = Object.assign(new Scenario(DEMO_SETTINGS, { fresh: true }), {
  ironic,
  kubernetes,
});
const checks = new Map();
const cues = stageIncidents(eventful, checks);
const replies = [];
for (let second = 1; second <= 110; second++) {
  eventful.now += 1000;
  churn(eventful, second);
  for (const cue of cues) if (cue.second === second) cue.act();
  eventful.agents = new Map([...checks].map(([host, some]) => [host, { checks: some }]));
  eventful.outages = new Map(second > 40 && second < 55 ? [['maas', 'connect ECONNREFUSED']] : []);
  eventful.poll();
  if (second % 40 === 0)
    replies.push(
      ...SOURCE_TYPES.filter(({ system }) => system in eventful).map((type) => [
        type,
        eventful[type.system].data(),
      ]),
    );
}

const viaJson = (value) => JSON.parse(JSON.stringify(value));
const events = eventful.events.map((event) => eventSchema.parse(viaJson(event)));
function stateOf(fold) {
  const saved = viaJson(fold.save());
  saved.site.sections.resources.sort((a, b) => (a.id < b.id ? -1 : 1));
  return saved;
}
const expected = { changes: viaJson(eventful.changes), state: stateOf(eventful.fold) };
const index = fc.nat(events.length - 1);

describe('the fold', () => {
  test('has enough to do for these tests to mean something', () => {
    expect(new Set(eventful.alerts.map(({ rule }) => rule)).size).toBeGreaterThanOrEqual(8);
    expect(eventful.ended.length).toBeGreaterThanOrEqual(4);
  });

  test('is not changed by evaluating every subject at every event', () => {
    expect(compareWithEverything(events)).toEqual({ changes: expected.changes.length });
  });

  test('is not changed by duplicates, however late', () => {
    const property = fc.property(
      fc.array(fc.tuple(index, index), { minLength: 1, maxLength: 60 }),
      (repeats) => {
        const fold = new Fold('default', VENDORS);
        const changes = events.flatMap((event, at) => {
          const again = repeats
            .filter(([a, b]) => Math.max(a, b) === at)
            .map(([a, b]) => events[Math.min(a, b)]);
          return [event, ...again].flatMap((one) => fold.apply(one));
        });
        expect({ changes: viaJson(changes), state: stateOf(fold) }).toEqual(expected);
      },
    );
    fc.assert(property, { seed, numRuns: 5 });
  });

  test('is not changed by a restart from a snapshot at any point', () => {
    const property = fc.property(fc.array(index, { minLength: 1, maxLength: 40 }), (restarts) => {
      let fold = new Fold('default', VENDORS);
      const changes = events.flatMap((event, at) => {
        if (restarts.includes(at)) fold = new Fold('default', VENDORS, viaJson(fold.save()));
        return fold.apply(event);
      });
      expect({ changes: viaJson(changes), state: stateOf(fold) }).toEqual(expected);
    });
    fc.assert(property, { seed, numRuns: 10 });
  });

  test('is not changed by how the log is batched, nor by reading part of it again', async () => {
    const entries = events.map((event, offset) => ({
      type: 'event',
      event,
      position: { epoch: 0, offset, mark: '' },
    }));
    const property = fc.asyncProperty(
      fc.uniqueArray(index, { maxLength: 30 }),
      fc.nat(50),
      async (cuts, overlap) => {
        const changes = [];
        const bounds = [0, ...cuts.sort((a, b) => a - b), events.length];
        const log = {
          async subscribe({ open }, signal) {
            const reader = await open({ topic: '', partitions: 1, holds: () => true }, signal);
            for (const [n, to] of bounds.slice(1).entries())
              await reader.read(entries.slice(Math.max(0, bounds[n] - overlap), to));
            await reader.close();
          },
        };
        const attach = (site) => {
          const engine = new Engine(site);
          return { apply: (step) => changes.push(...engine.react(step)) };
        };
        const snapshots = { list: async () => [], save: async () => {} };
        const around = {
          archive: { sites: async () => [] },
          problems: new Problems(),
          vendors: VENDORS,
          logger: console,
        };
        await follow(
          { log, snapshots, ...around, followers: [{ name: 'test', attach }], sites: [] },
          new AbortController().signal,
        );
        expect(viaJson(changes)).toEqual(expected.changes);
      },
    );
    await fc.assert(property, { seed, numRuns: 10 });
  });
});

describe('a mangled reply', () => {
  const pathsIn = (value, path = []) =>
    value && typeof value === 'object'
      ? Object.entries(value).flatMap(([key, item]) => [
          [...path, key],
          ...pathsIn(item, [...path, key]),
        ])
      : [];
  const oddities = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(
      undefined,
      '',
      'constructor',
      '__proto__',
      'x'.repeat(50_000),
      '\ud800',
      -1,
      1e308,
      'error',
      'failed',
    ),
  );

  test.each(replies.map(([type, data]) => [type.system, type, data]))(
    'from %s gives valid events or a failed poll, and crashes no rule',
    (source, type, data) => {
      const paths = pathsIn(data);
      const property = fc.property(
        fc.array(fc.tuple(fc.nat(), oddities), { minLength: 1, maxLength: 6 }),
        (edits) => {
          const mangled = viaJson(data);
          for (const [choice, value] of edits) {
            const path = paths[choice % paths.length];
            const parent = path.slice(0, -1).reduce((at, key) => at?.[key], mangled);
            if (parent && typeof parent === 'object') parent[path.at(-1)] = structuredClone(value);
          }
          try {
            read(type, mangled, { name: source, at: eventful.now });
          } catch (error) {
            expect(error.message).toContain('could not be understood');
          }
          const s = withIronic([source], { rules: DEMO_SETTINGS.rules });
          s.now = eventful.now;
          s.tamper = () => mangled;
          for (const event of s.run('1m', undefined, [source]).events)
            eventSchema.parse(viaJson(event));
        },
      );
      fc.assert(property, { seed, numRuns: 60 });
    },
  );
});
