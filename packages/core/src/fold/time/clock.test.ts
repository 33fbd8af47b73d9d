import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, project, SECOND, Site, Writer } from '../../index.ts';

const START = Date.UTC(2026, 11, 1, 9);

/** A site whose alerter has ticked once. Times are given as true time since then, and a clock's error. */
function started(site = new Site('default', new Map())) {
  const send = (
    host,
    passed,
    error = 0,
    payload = { type: 'heartbeats', upSince: 0, beats: [] },
  ) => {
    const clock = host && { id: host.repeat(8), uptime: passed };
    const writer = new Writer('default', `writer ${site.writers.size}`);
    return project(site, writer.stamp(payload, START + passed + error, clock));
  };
  const tick = (passed, error, host = 'a') =>
    send(host, passed, error, { type: 'tick', upSince: 0 });
  if (site.now === 0) tick(0);
  return { site, send, tick, times: () => [site.now - START, site.wallTime() - START] };
}

test.each([DAY, -DAY])(
  'a stamp that is off by %i ms moves no clock, whoever it is from',
  (error) => {
    const { send, tick, times } = started();
    send('a', SECOND, error);
    send('b', 2 * SECOND, error);
    send(undefined, 3 * SECOND, error);
    expect(times()).toEqual([SECOND, SECOND]);
    expect(tick(15 * SECOND).clockStep).toBeUndefined();
  },
);

test('while no alerter runs, time passes by a collector whose own clock is off', () => {
  const { send, times } = started();
  send('b', 0, -DAY);
  send('b', HOUR, -DAY);
  expect(times()).toEqual([HOUR, HOUR]);
});

test('an event that comes late does not push time on when its writer is prompt again', () => {
  const { send, tick, times } = started();
  send('b', 0);
  tick(10 * MINUTE);
  send('b', MINUTE);
  send('b', 10 * MINUTE);
  expect(times()).toEqual([10 * MINUTE, 10 * MINUTE]);
});

test('downtime counts if one boot spans it, and otherwise only shows', () => {
  const { tick, times } = started();
  tick(HOUR);
  expect(times()).toEqual([HOUR, HOUR]);
  expect(tick(3 * HOUR, 0, 'b').clockStep).toMatchObject({ measured: 0 });
  expect(times()).toEqual([HOUR + 5 * SECOND, 3 * HOUR]);
});

test('time goes on when uptime starts again under the same boot id', () => {
  const { site, tick } = started();
  tick(8 * HOUR);
  const restarted = (uptime) => tick(uptime, 8 * HOUR + MINUTE);
  restarted(0);
  const before = site.now;
  restarted(15 * SECOND);
  expect(site.now - before).toBe(15 * SECOND);
  expect(site.wallTime()).toBe(START + 8 * HOUR + MINUTE + 15 * SECOND);
});

test('a gap does not count against what a new host wrote at its far end', () => {
  const { site, send, tick } = started();
  send('b', HOUR);
  const written = site.now;
  tick(HOUR + SECOND);
  expect(site.now - written).toBeLessThan(MINUTE);
  expect(site.wallTime()).toBe(START + HOUR + SECOND);
});

test('a step is shown and not counted, and once it is taken back its times are true', () => {
  const { site, tick, times } = started();
  tick(MINUTE, DAY);
  tick(2 * MINUTE, DAY);
  expect(times()).toEqual([2 * MINUTE, DAY + 2 * MINUTE]);
  expect(site.wallTime(START)).toBe(START);
  const restored = started(new Site('default', new Map(), JSON.parse(JSON.stringify(site.save()))));
  const writer = new Writer('default', 'next');
  const clock = { id: 'aaaaaaaa', uptime: 3 * MINUTE };
  const back = writer.stamp({ type: 'tick', upSince: 0 }, START + 3 * MINUTE, clock);
  expect(project(restored.site, back).clockStep.undoes.truly).toEqual({
    from: START + MINUTE,
    to: START + 3 * MINUTE,
  });
  expect(restored.site.wallTime(START + 2 * MINUTE)).toBe(START + 2 * MINUTE);
});

test('in a snapshot of 0.1, time that only a command vouches for has not passed', () => {
  const clocks = [{ now: START + 730 * DAY, alerter: { since: 0, until: START } }];
  const { tick, times } = started(
    new Site('default', new Map(), { '': { version: 1, sections: { clocks } } }),
  );
  tick(HOUR);
  expect(times()).toEqual([1, HOUR]);
});
