import { MINUTE } from '@stallwatch/core';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { answersSchema, bodyOf, Prober } from './probes.ts';

const KINDS = {
  log: { schema: z.object({ end: z.string() }), privilege: 'read-logs would add logs' },
  host: { schema: z.number(), maxAge: MINUTE, most: 2 },
};

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** `poll` takes the probes of each kind, by key. `asked` has the keys that were read. */
function setUp() {
  const [prober, asked] = [new Prober(KINDS), []];
  const poll = async (wanted, version = 1) => {
    const round = prober.round(new AbortController().signal, async (look) => {
      for (const [kind, reads] of Object.entries(wanted))
        await look(
          kind,
          Object.entries(reads).map(([key, read]) => ({
            key,
            version,
            read: async () => (asked.push(key), read()),
          })),
        );
    });
    await vi.runAllTimersAsync();
    return round;
  };
  return { prober, asked, poll };
}
const log = () => ({ end: 'boom', env: 'PASSWORD=x' });

test('a trouble is probed once, again at a new attempt, and only chosen fields are kept', async () => {
  const { asked, poll } = setUp();
  await poll({ log: { a: log } });
  expect(await poll({ log: { a: log } })).toEqual({ log: { a: { end: 'boom' } } });
  expect(asked).toEqual(['a']);
  await poll({ log: { a: log } }, 2);
  expect(await poll({})).toEqual({});
  await poll({ log: { a: log } }, 2);
  expect(asked).toEqual(['a', 'a', 'a']);
});

test('5,000 troubles get ten probes at a poll, and leave another kind its own', async () => {
  const { asked, poll } = setUp();
  const many = Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`m${n}`, log]));
  expect((await poll({ log: many, host: { h: () => 4 } })).host).toEqual({ h: 4 });
  expect(asked).toHaveLength(11);
  expect(Object.keys((await poll({ log: many })).log)).toHaveLength(20);
});

test('what ages is read again in turn, and its last answer outlasts a failure', async () => {
  const { asked, poll } = setUp();
  const hosts = { a: () => 1, b: () => 2, c: () => 3 };
  for (let n = 0; n < 3; n++) {
    await poll({ host: hosts });
    vi.advanceTimersByTime(MINUTE);
  }
  expect(asked.filter((key) => key === 'c').length).toBeGreaterThan(0);
  const failing = () => bodyOf({ status: 500 });
  expect(await poll({ host: { a: failing, b: failing } })).toEqual({ host: { a: 1, b: 2 } });
});

test('a probe that hangs, or is forbidden, costs only its own answer', async () => {
  const { prober, asked, poll } = setUp();
  const wanted = {
    log: { hangs: () => new Promise(() => {}), denied: () => bodyOf({ status: 403 }), fine: log },
    host: { h: () => 4 },
  };
  const started = Date.now();
  expect(await poll(wanted)).toEqual({ log: { fine: { end: 'boom' } }, host: { h: 4 } });
  expect(Date.now() - started).toBe(3000);
  expect(prober.unseen()).toEqual([KINDS.log.privilege]);
  await poll(wanted);
  expect(asked).toHaveLength(4);
});

test('in a recording, an answer that does not fit is left out', () => {
  const schema = answersSchema(KINDS);
  expect(schema.parse({ host: { a: 1, b: 'x' }, other: {} })).toEqual({ host: { a: 1 } });
  expect(schema.parse('x')).toBeUndefined();
});

test('a collector waits a second for probes that are silent, and has their answers at its next poll', async () => {
  const prober = new Prober(KINDS, 'watching');
  const after = (ms, answer) => () => new Promise((resolve) => setTimeout(resolve, ms, answer));
  async function poll(version) {
    const started = Date.now();
    let result;
    void prober
      .round(new AbortController().signal, async (look) => {
        const { h } = await look('host', [{ key: 'h', version, read: after(2500, 4) }]);
        await look('log', h ? [{ key: 'a', read: after(2500, log()) }] : []);
      })
      .then((answers) => (result = [Date.now() - started, answers]));
    while (!result) await vi.advanceTimersByTimeAsync(100);
    return result;
  }
  expect(await poll(1)).toEqual([1000, {}]);
  await vi.advanceTimersByTimeAsync(2000);
  expect(await poll(1)).toEqual([0, { host: { h: 4 } }]);
  expect(await poll(2)).toEqual([0, {}]);
  await vi.advanceTimersByTimeAsync(2000);
  expect(await poll(1)).toEqual([0, { host: { h: 4 }, log: { a: { end: 'boom' } } }]);
});

test('a collector waits for as long as probes keep answering', async () => {
  const round = new Prober(KINDS, 'watching').round(new AbortController().signal, async (look) => {
    const slowly = (answer) => () => new Promise((resolve) => setTimeout(resolve, 800, answer));
    await look('host', [{ key: 'h', read: slowly(4) }]);
    await look('log', [{ key: 'a', read: slowly(log()) }]);
  });
  await vi.runAllTimersAsync();
  expect(await round).toEqual({ host: { h: 4 }, log: { a: { end: 'boom' } } });
});
