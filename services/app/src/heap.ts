import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { SECOND } from '@stallwatch/core';
import { pause } from '@stallwatch/runtime';

const LEAST_PERCENT = 25;
/** With less room than this, a small heap is collected in full every few seconds. */
const LEAST_BYTES = 32 * 2 ** 20;

/** No V8 collects an idle heap within eight seconds of its start. */
const SURELY_NOT_IDLE_SECONDS = 6;

/**
 * Between two polls V8 takes the process for idle, and Node 20's then collects the whole heap three times over. At
 * 10,000 machines that is about a quarter of all our CPU. Later releases do not have this flag.
 */
export function collectIdleHeapOnlyOnce(): void {
  // If any thread is between two of those three collections as the flag is set, V8 aborts the process.
  if (process.version.startsWith('v20.') && process.uptime() < SURELY_NOT_IDLE_SECONDS)
    setFlagsFromString('--memory-reducer-single-gc');
}

/** Keeps the heap near to what is in use. By default V8 lets it grow to four times that. */
export async function limitHeapGrowth(signal: AbortSignal): Promise<void> {
  do {
    const percent = (100 * LEAST_BYTES) / getHeapStatistics().used_heap_size;
    setFlagsFromString(`--heap-growing-percent=${Math.ceil(Math.max(LEAST_PERCENT, percent))}`);
  } while (await pause(SECOND, signal));
}
