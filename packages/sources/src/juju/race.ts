import { setMaxListeners } from 'node:events';
import { pause } from '@stallwatch/runtime';

const STAGGER_MS = 100;

/**
 * Starts opening each of `targets`, a moment apart, and gives the first that opens. The others are
 * called off or closed. If all fail, it throws an `AggregateError`.
 */
export async function firstToOpen<Target, Opened extends { close(): void }>(
  targets: Target[],
  open: (target: Target, signal: AbortSignal) => Promise<Opened>,
  signal: AbortSignal,
): Promise<[Target, Opened]> {
  signal.throwIfAborted();
  const race = new AbortController();
  // Each target listens to the signal, and Node warns of a leak above ten.
  setMaxListeners(0, race.signal);
  const callOff = (): void => race.abort();
  signal.addEventListener('abort', callOff);
  try {
    return await Promise.any(
      targets.map(async (target, index): Promise<[Target, Opened]> => {
        if (index > 0) await pause(index * STAGGER_MS, race.signal);
        race.signal.throwIfAborted();
        const opened = await open(target, race.signal);
        if (race.signal.aborted) opened.close();
        race.signal.throwIfAborted();
        callOff();
        return [target, opened];
      }),
    );
  } catch (error) {
    signal.throwIfAborted();
    throw error;
  } finally {
    signal.removeEventListener('abort', callOff);
  }
}
