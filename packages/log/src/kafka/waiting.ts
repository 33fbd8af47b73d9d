/** Waits for `work`, or until `signal` aborts. The work itself goes on. */
export function untilAborted(work: Promise<unknown>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const done = (): void => resolve();
    if (signal.aborted) done();
    signal.addEventListener('abort', done);
    void work.then(done, reject).finally(() => signal.removeEventListener('abort', done));
  });
}

/** Waits for `work` for at most `ms`. Says whether it ended. */
export async function atMost(ms: number, work: Promise<unknown>): Promise<boolean> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), ms);
  await untilAborted(work, late.signal).finally(() => clearTimeout(timer));
  return !late.signal.aborted;
}
