// The product's collector, in a process of its own so that its cost can be told apart.
import { collect, Watcher } from '@stallwatch/collector';
import type { Log } from '@stallwatch/log';
import { createLogger } from '@stallwatch/runtime';
import { sourceConfigSchema } from '@stallwatch/sources';
import { serve } from '../serve.ts';
import { post } from '../support.ts';

const unused = () => Promise.reject(new Error('A collector only appends and listens.'));

export const methods = serve({
  async start(sources: object[], logUrl: string) {
    const configs = sources.map((source) => sourceConfigSchema.parse(source));
    const log: Log = {
      listen: async () => {},
      async append(events) {
        await post(logUrl, JSON.stringify(events));
      },
      subscribe: unused,
      progress: unused,
      ping: unused,
      close: unused,
    };
    const watchers = await Watcher.forAll(configs, {});
    void collect({ watchers, log, logger: createLogger('warn') }, new AbortController().signal);
  },
});
