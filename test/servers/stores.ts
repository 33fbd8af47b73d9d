import { clickhouseConfigSchema } from '@stallwatch/store';
import { hasOldestClickHouse, startClickHouse, startOldestClickHouse } from './clickhouse.ts';
import { scratchDirectory } from './process.ts';

async function embedded() {
  const scratch = scratchDirectory();
  return { settings: { dataDir: scratch.path }, stop: scratch.remove };
}

const served = (start) => async () => {
  const { config, stop } = await start();
  return { settings: { clickhouse: clickhouseConfigSchema.parse(config) }, stop };
};

/**
 * The newest engine and the oldest that is supported, as `[name, start]` for `describe.each`.
 * `start()` gives an empty store's `settings` for `openStore`, and `stop`.
 */
export const engines = () => [
  ['chDB', embedded],
  ...(hasOldestClickHouse() ? [['ClickHouse 25.8', served(startOldestClickHouse)]] : []),
];

/** The newest engine as a server. */
export const server = served(startClickHouse);
