import type { PushReader } from '@stallwatch/sources';
import type { Config } from './config/index.ts';

/** The API's client is loaded only for a source that needs it, so that `wait` starts quickly. */
export const pushReaderOf =
  ({ dataDir }: Config): PushReader =>
  async (name, withinMs) =>
    (await import('./client.ts')).withRunning(dataDir, (api) =>
      api('lastPush', { name, withinMs }),
    );
