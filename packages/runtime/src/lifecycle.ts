import { setMaxListeners } from 'node:events';

/** Aborts on Ctrl-C or SIGTERM. A second signal ends the process at once. */
export function shutdownSignal(): AbortSignal {
  const stop = new AbortController();
  let firstAt = 0;
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      // Under npm one Ctrl-C arrives twice, from the terminal and from npm. That is not a second
      // signal.
      if (stop.signal.aborted && performance.now() - firstAt > 1000) process.exit(130);
      firstAt ||= performance.now();
      stop.abort();
    });
  }
  return stop.signal;
}

export type Task = (signal: AbortSignal) => Promise<void>;

/** Runs tasks side by side until `signal` aborts. If one fails, the others stop and it is thrown. */
export async function runTasks(tasks: Task[], signal: AbortSignal): Promise<void> {
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  setMaxListeners(0, stop.signal);
  if (signal.aborted) abort();
  signal.addEventListener('abort', abort);
  const failures: unknown[] = [];
  await Promise.all(
    tasks.map((task) =>
      task(stop.signal).catch((error: unknown) => {
        failures.push(error);
        abort();
      }),
    ),
  );
  signal.removeEventListener('abort', abort);
  if (failures.length > 0) throw failures[0];
}
