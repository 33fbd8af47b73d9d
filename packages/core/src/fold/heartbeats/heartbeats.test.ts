import { expect, test } from 'vitest';
import { MINUTE, project, repeatedBy, Site, Writer } from '../../index.ts';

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

test('a repeat keeps an agent from falling silent, and is not archived', () => {
  const { hear } = heardOnce();
  expect(hear(MINUTE, { repeats: ['i-1'] }).event).not.toHaveProperty('repeats');
  expect(hear(2.5 * MINUTE).changes).toEqual([]);
  expect(hear(3 * MINUTE).changes).toMatchObject([{ after: { phase: 'lost', since: MINUTE } }]);
});

test('a repeat that the log puts after its silence brings the agent back, and is archived in full', () => {
  const { hear } = heardOnce();
  hear(3 * MINUTE);
  const { event, changes } = hear(3 * MINUTE, { repeats: ['i-1', 'unknown'] });
  expect(changes).toMatchObject([{ after: { phase: 'running', checks: beat.checks } }]);
  expect(event.beats).toEqual([beat]);
});

test('a repeat from an agent whose record makes no valid beat is passed over', () => {
  const { hear } = heardOnce();
  hear(2, { beats: [{ hostname: '.', instanceId: 'nameless' }] });
  hear(3 * MINUTE);
  expect(hear(3 * MINUTE, { repeats: ['nameless'] }).changes).toEqual([]);
});

test('an agent that was told to come back later is not silent, and its record stays as it was', () => {
  const { hear } = heardOnce();
  const { event, changes, unknownAgents } = hear(1.5 * MINUTE, { deferred: ['i-1', 'new'] });
  expect([changes, unknownAgents, 'deferred' in event]).toEqual([[], [], false]);
  expect(hear(3 * MINUTE).changes).toEqual([]);
});

test('silence counts only from when a gateway last turned unknown agents away, though it was up throughout', () => {
  const { hear } = heardOnce();
  expect(hear(3 * MINUTE, { missed: true })).toMatchObject({
    changes: [],
    event: { missed: true },
  });
  expect(hear(4 * MINUTE).changes).toEqual([]);
  expect(hear(5 * MINUTE).changes).toMatchObject([{ after: { phase: 'lost', since: 3 * MINUTE } }]);
});

test('repeats of agents that have no record are named, so that their beats can be asked for', () => {
  const { hear } = heardOnce();
  expect(hear(MINUTE, { repeats: ['i-1', 'i-2'] }).unknownAgents).toEqual(['i-2']);
});
