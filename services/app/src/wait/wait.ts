import { problemsIn, type Poll, type Watcher } from '@stallwatch/collector';
import { Gate, type Progress } from '@stallwatch/review/gate';
import { pause, runTasks } from '@stallwatch/runtime';
import { asGatePoll, closeAll, firstPolls, type Polled, type Search } from './firstPolls.ts';

export { pushReaderOf } from '../pushReader.ts';

export interface Waiting extends Search {
  onProgress: (progress: Progress) => void;
}

/** Polls until what is waited for has settled or failed, or `signal` aborts. Gives the last progress, if there was any. */
export async function waitFor(
  waiting: Waiting,
  signal: AbortSignal,
): Promise<Progress | undefined> {
  const { goal, policy, onProgress, onNote } = waiting;
  const first = await firstPolls(waiting, signal);
  const done = new AbortController();
  const stop = AbortSignal.any([signal, done.signal]);
  try {
    if (signal.aborted) return undefined;
    const gate = new Gate(goal, policy, first.map(asGatePoll));
    let progress = gate.progress();
    const problems = new Map<Watcher, string>();
    const report = ({ watcher, poll }: Polled): void => {
      const [before = '', now] = [problems.get(watcher), problemsIn(poll).join('; ')];
      if (now !== before) onNote(`${watcher.config.name}: ${now || 'it can be read again'}`);
      problems.set(watcher, now);
    };
    const update = (): void => {
      onProgress((progress = gate.progress()));
      if (progress.settled || progress.hasFailed) done.abort();
    };
    first.forEach(report);
    update();
    const polling = first.map(({ watcher, poll: { timing } }) => async (halt: AbortSignal) => {
      const take = (poll: Poll): Promise<void> => {
        gate.take(asGatePoll({ watcher, poll }));
        report({ watcher, poll });
        return Promise.resolve(update());
      };
      if (await pause(timing.nextInMs - timing.tookMs, halt)) await watcher.watch(take, halt);
    });
    await runTasks(polling, stop);
    return progress;
  } finally {
    await closeAll(first);
  }
}
