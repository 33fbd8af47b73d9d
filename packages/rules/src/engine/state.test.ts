import fc from 'fast-check';
import { expect, test } from 'vitest';
import { STALE_AFTER, stateSchema, transition } from './state.ts';

const NOW = 1_000_000;
const QUIET = {
  now: NOW,
  condition: 'holds',
  cover: 'none',
  due: false,
  readAt: NOW,
  resolveAfter: 100,
};

const stateOf = (name, ago = 0) => stateSchema.parse({ name, since: NOW - ago });

/** `next state, what happens to the alert`. */
function outcome(state, input) {
  const { state: next, ends, opens } = transition(state, { ...QUIET, ...input });
  return [next?.name ?? 'over', ends, opens && 'opens'].filter(Boolean).join(', ');
}

test.each([
  ['pending', 0, {}, 'pending'],
  ['pending', 0, { due: true }, 'firing, opens'],
  ['pending', 0, { due: true, cover: 'trouble' }, 'covered'],
  ['pending', 0, { readAt: undefined }, 'blind'],
  ['pending', 0, { condition: 'gone' }, 'lapsed'],
  ['covered', 0, {}, 'pending'],
  ['blind', STALE_AFTER - 1, { readAt: undefined }, 'blind'],
  ['blind', STALE_AFTER, { readAt: undefined }, 'stale'],
  ['stale', STALE_AFTER, { due: true }, 'firing, opens'],
  ['lapsed', 99, { condition: 'gone' }, 'lapsed'],
  ['lapsed', 100, { condition: 'gone' }, 'over'],
  ['lapsed', 99, {}, 'pending'],
  ['firing', 0, { readAt: undefined }, 'firing'],
  ['firing', 0, { cover: 'trouble' }, 'firing'],
  ['firing', 0, { cover: 'alert' }, 'covered, superseded'],
  ['firing', 0, { due: true }, 'firing, superseded, opens'],
  ['firing', 0, { condition: 'gone' }, 'clearing'],
  ['firing', 0, { condition: 'retired' }, 'over, retired'],
  ['clearing', 100, { condition: 'gone' }, 'over, recovered'],
  ['firing', 0, { condition: 'unrecovered', cover: 'alert' }, 'lapsed, superseded'],
  ['clearing', 100, { condition: 'unrecovered', cover: 'trouble' }, 'firing'],
  ['clearing', 100, {}, 'firing'],
])('%s since %i ms ago, given %j: %s', (name, ago, input, expected) => {
  expect(outcome(stateOf(name, ago), input)).toBe(expected);
});

test('every alert that opens is ended, and none opens or recovers without a poll', () => {
  const input = fc.record({
    condition: fc.constantFrom('holds', 'gone', 'unrecovered', 'retired'),
    cover: fc.constantFrom('none', 'none', 'trouble', 'alert'),
    due: fc.boolean(),
    readable: fc.boolean(),
    wait: fc.nat(STALE_AFTER),
  });
  const property = fc.property(fc.array(input, { maxLength: 30 }), (inputs) => {
    let [state, now, open] = [stateOf('pending'), NOW, 0];
    for (const { readable, wait, due, ...rest } of inputs) {
      now += wait;
      const polled = { due: due && readable, readAt: readable ? now : undefined };
      const next = transition(state, { ...QUIET, ...rest, ...polled, now });
      open += Number(next.opens === true) - Number(next.ends !== undefined);
      state = next.state ?? stateOf('pending');
      expect(open).toBe(Number(['firing', 'clearing'].includes(state.name)));
      if (!readable) expect(next.ends).not.toBe('recovered');
      if (!readable) expect(next.opens).toBeUndefined();
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
