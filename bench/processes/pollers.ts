// The product's collector, in a process of its own so that its cost can be told apart.
import { collect, Watcher } from '@stallwatch/collector';
import { createLogger } from '@stallwatch/runtime';
import { sourceConfigSchema } from '@stallwatch/sources';
import { post } from '../support.ts';
import { serve } from '../worker.ts';

serve({
  async start(sources, logUrl) {
    const configs = sources.map((source) => sourceConfigSchema.parse(source));
    const log = {
      listen: async () => {},
      append: (events) => post(logUrl, JSON.stringify(events)),
    };
    const watchers = await Watcher.forAll(configs, {});
    void collect({ watchers, log, logger: createLogger('warn') }, new AbortController().signal);
  },
});
