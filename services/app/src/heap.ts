import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { SECOND } from '@stallwatch/core';
import { pause } from '@stallwatch/runtime';

const LEAST_PERCENT = 25;
/** With less room than this, a small heap is collected in full every few seconds. */
const LEAST_BYTES = 64 * 2 ** 20;

/** Keeps the heap near to what is in use. By default V8 lets it grow to four times that. */
export async function limitHeapGrowth(signal: AbortSignal): Promise<void> {
  // Between two polls V8 takes the process for idle, and Node 20's then collects the whole heap three times over. At
  // 10,000 machines that is about a quarter of all our CPU. Later releases do not have this flag.
  if (process.version.startsWith('v20.')) setFlagsFromString('--memory-reducer-single-gc');
  do {
    const percent = (100 * LEAST_BYTES) / getHeapStatistics().used_heap_size;
    setFlagsFromString(`--heap-growing-percent=${Math.ceil(Math.max(LEAST_PERCENT, percent))}`);
  } while (await pause(SECOND, signal));
}
