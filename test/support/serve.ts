import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { loadConfig, runInstance, SERVICES } from '@stallwatch/app';
import { onTestFinished } from 'vitest';
import { until } from '../servers/process.ts';

/** Runs every service in this process, with the configuration and the data in `folder`. */
export async function serve(folder: string, env: Record<string, string | undefined>) {
  const flags = {
    config: join(folder, 'stallwatch.yaml'),
    dataDir: join(folder, 'stallwatch-data'),
  };
  const load = () => loadConfig(flags, { env });
  const stopping = new AbortController();
  let [isReady, hasEnded] = [false, false];
  const instance = {
    /** What it has logged. */
    stderr: '',
    until: <T>(check: () => T | Promise<T>): Promise<T> =>
      until(check, { name: 'stallwatch', hasEnded: () => hasEnded, output: () => instance.stderr }),
    /** Throws if the services have failed. */
    async stop() {
      stopping.abort();
      await running;
    },
  };
  const log = (_: object, message: string) => void (instance.stderr += `${message}\n`);
  const logger = { debug() {}, info: log, warn: log, error: log };
  const options = { load, logger, onAlert() {}, onReady: () => void (isReady = true) };

  const running = runInstance(
    { config: await load(), services: SERVICES, ...options },
    stopping.signal,
  ).finally(() => {
    hasEnded = true;
    // The services keep the heap small, which would slow down the tests that follow.
    setFlagsFromString('--heap-growing-percent=0');
  });
  running.catch((error: unknown) => log({}, String(error)));
  await instance.until(() => isReady);
  return instance;
}

/** Moves this process's clocks on, as if that much time had passed. Timers that are set keep their pace. */
export function skipAhead(ms: number) {
  for (const clock of [Date, performance]) {
    const now = clock.now.bind(clock);
    clock.now = () => now() + ms;
    onTestFinished(() => void (clock.now = now));
  }
}
