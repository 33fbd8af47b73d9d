import { clickhouseConfigSchema } from '@stallwatch/store';
import { startClickHouse, startFront, startOldestClickHouse } from './clickhouse.ts';
import { hasDocker, scratchDirectory } from './process.ts';

/** Whether this is `npm run test:real`. */
export const ON_REAL_SERVERS = process.env.MODE === 'real';

export async function embedded() {
  const scratch = scratchDirectory();
  return { settings: { dataDir: scratch.path }, stop: scratch.remove };
}

const served = (start) => async () => {
  const { config, stop } = await start();
  return { settings: { clickhouse: clickhouseConfigSchema.parse(config) }, stop };
};

/**
 * The newest engine, or on real servers the oldest that is supported, as `[name, start]` for
 * `describe.each`. `start()` gives an empty store's `settings` for `openStore`, and `stop`.
 */
export const engines = () =>
  ON_REAL_SERVERS ? [['ClickHouse 25.8', served(startOldestClickHouse)]] : [['chDB', embedded]];

/** The newest engine over HTTP, in the same form. The real server needs Docker. */
export function servers() {
  if (!ON_REAL_SERVERS) return [['@clickhouse/client', served(startFront)]];
  return hasDocker() ? [['the ClickHouse server', served(startClickHouse)]] : [];
}
