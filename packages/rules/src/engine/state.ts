import { MINUTE, type Alert } from '@stallwatch/core';
import { z } from 'zod';

/** The life of a trouble. docs/internals/architecture.md has the diagram. */
export const stateSchema = z.discriminatedUnion('name', [
  /** The condition holds, and polls have yet to show it past its deadline. */
  z.object({ name: z.literal('pending') }),
  /** It holds, and merely follows from another trouble. */
  z.object({ name: z.literal('covered') }),
  /** It held when last seen, and a witness has been unreadable `since`. */
  z.object({ name: z.literal('blind'), since: z.number() }),
  /** Blind for so long that it no longer covers other troubles. */
  z.object({ name: z.literal('stale'), since: z.number() }),
  /** It holds, and the configuration says to ignore it. */
  z.object({ name: z.literal('ignored') }),
  /** Its alert is open. */
  z.object({ name: z.literal('firing') }),
  /** Its alert is open, and the condition has been gone `since`. */
  z.object({ name: z.literal('clearing'), since: z.number() }),
  /** Gone `since`, with no alert. If it soon comes back, its clock goes on where it was. */
  z.object({ name: z.literal('lapsed'), since: z.number() }),
]);
export type State = z.infer<typeof stateSchema>;

export interface Input {
  now: number;
  /**
   * - `unrecovered`: it no longer holds, but the subject is not well, as during a retry, or another rule describes it.
   * - `retired`: we have stopped watching one of its records, or the rule is switched off.
   */
  condition: 'holds' | 'ignored' | 'gone' | 'unrecovered' | 'retired';
  /** Whether it follows from another trouble, and whether that one has an alert. */
  cover: 'none' | 'trouble' | 'alert';
  /** Polls show it past its deadline. For a preexisting alert, this means that new trouble is due to supersede it. */
  due: boolean;
  /** The time of the newest poll of its witnesses. Unset if one of them cannot be read. */
  readAt: number | undefined;
  resolveAfter: number;
}

interface Transition {
  /** Unset when the trouble is over. */
  state?: State;
  /** Why its alert ends. */
  ends?: NonNullable<Alert['endReason']>;
  opens?: boolean;
}

export const PENDING: State = { name: 'pending' };

/** Long enough that a failed poll or two does not let the covered troubles alert. */
export const STALE_AFTER = 3 * MINUTE;

const hasAlert = ({ name }: State): boolean => name === 'firing' || name === 'clearing';

export const isCovering = ({ name }: State): boolean => name !== 'stale' && name !== 'lapsed';

export function transition(state: State, input: Input): Transition {
  if (!hasAlert(state)) return withoutAlert(state, input);
  if (input.cover === 'alert') return { ...withoutAlert(PENDING, input), ends: 'superseded' };
  return withAlert(state, input);
}

function withoutAlert(state: State, input: Input): Transition {
  const { now, condition, cover } = input;
  if (condition === 'retired') return {};
  if (condition === 'ignored') return { state: { name: 'ignored' } };
  if (condition === 'gone' || condition === 'unrecovered') {
    const since = state.name === 'lapsed' ? state.since : now;
    return hasStayedAway(since, input) ? {} : { state: { name: 'lapsed', since } };
  }
  if (input.readAt === undefined) {
    const since = state.name === 'blind' || state.name === 'stale' ? state.since : now;
    return { state: { name: now - since < STALE_AFTER ? 'blind' : 'stale', since } };
  }
  if (cover !== 'none') return { state: { name: 'covered' } };
  return input.due ? { state: { name: 'firing' }, opens: true } : { state: PENDING };
}

function withAlert(state: State, input: Input): Transition {
  switch (input.condition) {
    case 'retired':
      return { ends: 'retired' };
    case 'ignored':
      return { state: { name: 'ignored' }, ends: 'retired' };
    case 'holds':
      return { state: { name: 'firing' }, ...(input.due && { ends: 'superseded', opens: true }) };
    // "Recovered" would be false. If another rule's alert falls due meanwhile, it supersedes this one.
    case 'unrecovered':
      return { state: { name: 'firing' } };
    case 'gone': {
      const since = state.name === 'clearing' ? state.since : input.now;
      return hasStayedAway(since, input)
        ? { ends: 'recovered' }
        : { state: { name: 'clearing', since } };
    }
  }
}

const hasStayedAway = (since: number, { readAt, resolveAfter }: Input): boolean =>
  readAt !== undefined && readAt >= since + resolveAfter;
