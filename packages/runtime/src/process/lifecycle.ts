import { setMaxListeners } from 'node:events';
import { aborted } from './waiting.ts';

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

/**
 * Stops SIGHUP from ending the process. Pass the result a listener once there is something to
 * reload: it is called at each SIGHUP, and at once if one came during start-up.
 */
export function catchHangups(): (listener: () => void) => void {
  let wasMissed = false;
  let onHangup = (): void => void (wasMissed = true);
  process.on('SIGHUP', () => onHangup());
  return (listener) => {
    onHangup = listener;
    if (wasMissed) listener();
  };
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

/** Runs one task at a time, which can be swapped for another while all else goes on. */
export class TaskSlot {
  #running: { stop: AbortController; done: Promise<void> } | undefined;

  constructor(private task: Task) {}

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const stop = new AbortController();
      const abort = (): void => stop.abort();
      signal.addEventListener('abort', abort);
      this.#running = { stop, done: runTasks([this.task, aborted], stop.signal) };
      await this.#running.done.finally(() => signal.removeEventListener('abort', abort));
    }
  }

  /** Stops the task, and resolves when it has ended. `task` then starts. */
  async replace(task: Task): Promise<void> {
    this.task = task;
    this.#running?.stop.abort();
    // A failure is thrown by `run`.
    await this.#running?.done.catch(() => undefined);
  }
}
