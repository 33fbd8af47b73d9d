import { Watcher } from '@stallwatch/collector';
import { sourceConfigSchema } from '@stallwatch/sources';
import { onTestFinished } from 'vitest';

/** Real clients for these sources. Each is a function that polls once. */
export async function watch(sources, env = {}) {
  const watchers = await Watcher.forAll(
    sources.map((source) => sourceConfigSchema.parse(source)),
    env,
  );
  const stop = new AbortController();
  onTestFinished(async () => {
    stop.abort();
    await Promise.all(watchers.map(({ client }) => client.close()));
  });
  return watchers.map((watcher) =>
    Object.assign(
      async () => {
        const poll = await watcher.poll(stop.signal);
        const named = (name) => poll.reading.observed.find((one) => one.name === name);
        return {
          ...poll,
          ...poll.reading,
          named,
          names: poll.reading?.observed
            .filter(({ role }) => role !== 'domain')
            .map(({ name }) => name)
            .sort(),
        };
      },
      { diagnose: () => watcher.client.diagnose(stop.signal) },
    ),
  );
}
