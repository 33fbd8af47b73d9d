import { getHeapStatistics } from 'node:v8';
import { DAY, HOUR, MINUTE } from '@stallwatch/core';
import type { WorkerName } from '../route.ts';

export interface WorkerLimits {
  /** How long a request may run. Its time in the queue does not count. */
  timeMs: number;
  heapMib: number;
  /** How long its thread stays when it has nothing to do. */
  idleMs?: number;
  /** How many requests may wait behind the one that runs. */
  waiting: number;
  /** What to do about a request that takes too much time or memory. */
  advice: string;
}

/** A fold of history holds a whole site, as the alerter does, so it may have as large a heap. */
const OWN_HEAP_MIB = Math.floor(getHeapStatistics().heap_size_limit / 2 ** 20);

/** Each has a thread of its own, so that a page on the past does not wait for an hour's backtest. */
export const WORKER_LIMITS: Record<WorkerName, WorkerLimits> = {
  check: {
    timeMs: MINUTE,
    heapMib: 1024,
    waiting: 16,
    advice: 'Send less, or run `stallwatch check` on the files.',
  },
  history: {
    timeMs: 15 * MINUTE,
    heapMib: OWN_HEAP_MIB,
    waiting: 64,
    // A new thread must load and compile the rules, which takes as long again as the answer.
    idleMs: 21 * DAY,
    advice: 'Run the command on a backup, with --data-dir.',
  },
  backtest: {
    timeMs: HOUR,
    heapMib: OWN_HEAP_MIB,
    waiting: 16,
    advice: 'Choose a shorter period, or run `stallwatch backtest` on a backup, with --data-dir.',
  },
};
