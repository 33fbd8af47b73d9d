import { HEARTBEATS, isFresh, isFullyCurrent, type Event, type Site } from '@stallwatch/core';
import TinyQueue from 'tinyqueue';
import { STALE_AFTER } from './state.ts';
import type { Trouble } from './trouble.ts';
import { lastReads } from './witnesses.ts';

interface Timer {
  at: number;
  trouble: Trouble;
}

const byTime = (a: Timer, b: Timer): number => a.at - b.at;

/**
 * Knows which troubles need evaluating though none of their records has changed: those whose deadline
 * has come, and those whose witnesses have been polled, or can no longer be read.
 */
export class Schedule {
  /** A timer whose trouble has been deleted stays in the heap, and is skipped. */
  #timers = new TinyQueue<Timer>([], byTime);
  readonly #timed = new Set<Trouble>();
  /** By source: those that only a good poll can move on, since they are overdue or blind. */
  readonly #awaitingPoll = new Map<string, Set<Trouble>>();
  /** By source: those that would become blind without it. */
  readonly #readable = new Map<string, Set<Trouble>>();

  constructor(private readonly site: Site) {}

  add(trouble: Trouble): void {
    const { state, deadlines, witnesses } = trouble;
    const at = Math.min(
      ...deadlines.filter((deadline) => !awaitsPoll(trouble, deadline)),
      state.name === 'blind' ? state.since + STALE_AFTER : Infinity,
    );
    if (at < Infinity) {
      this.#timers.push({ at, trouble });
      this.#timed.add(trouble);
    }
    for (const { source } of witnesses) {
      if (isOverdue(trouble) || isBlind(trouble)) setIn(this.#awaitingPoll, source).add(trouble);
      if (state.name === 'pending' || state.name === 'covered')
        setIn(this.#readable, source).add(trouble);
    }
  }

  delete(trouble: Trouble): void {
    this.#timed.delete(trouble);
    for (const { source } of trouble.witnesses) {
      this.#awaitingPoll.get(source)?.delete(trouble);
      this.#readable.get(source)?.delete(trouble);
    }
    if (this.#timers.length > 2 * this.#timed.size + 1000) {
      const live = this.#timers.data.filter((timer) => this.#timed.has(timer.trouble));
      this.#timers = new TinyQueue(live, byTime);
    }
  }

  /** Call once with each event, and then replace each trouble that it gives. */
  takeDue(event: Event): Trouble[] {
    const { site } = this;
    const due: Trouble[] = [];
    for (let next; (next = this.#timers.peek()) && next.at <= site.now; this.#timers.pop())
      if (this.#timed.delete(next.trouble)) due.push(next.trouble);

    for (const [source, troubles] of this.#awaitingPoll) {
      if (site.sources.has(source) && !mayChangeReads(event, source)) continue;
      for (const one of troubles) if (isOverdue(one) || lastReads(site, one)) due.push(one);
    }
    for (const [source, troubles] of this.#readable) {
      const state = site.sources.get(source);
      const isUnchanged = state && isFresh(site, state) && !mayChangeReads(event, source);
      if (isUnchanged || (state && isFullyCurrent(site, state))) continue;
      for (const one of troubles) if (!lastReads(site, one)) due.push(one);
    }
    return due;
  }
}

/** The deadline had passed when it was last evaluated, so all that it lacks is a poll of its witnesses. */
const awaitsPoll = ({ witnesses, evaluatedAt }: Trouble, deadline: number): boolean =>
  witnesses.length > 0 && deadline <= evaluatedAt;

const isOverdue = (trouble: Trouble): boolean =>
  trouble.deadlines.some((deadline) => awaitsPoll(trouble, deadline));

const isBlind = ({ state }: Trouble): boolean => state.name === 'blind' || state.name === 'stale';

function mayChangeReads(event: Event, source: string): boolean {
  if (event.type === 'heartbeats') return source === HEARTBEATS.name;
  return 'source' in event ? event.source === source : event.type !== 'tick';
}

function setIn(sets: Map<string, Set<Trouble>>, key: string): Set<Trouble> {
  const set = sets.get(key) ?? new Set();
  sets.set(key, set);
  return set;
}
