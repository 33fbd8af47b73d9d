import { parseInput } from '@stallwatch/core';
import { ROUTES } from '@stallwatch/gateway';
import { afterAll, beforeAll } from 'vitest';
import { storeOf } from '../grafana/demoData.ts';
import { scratchDirectory } from '../servers/process.ts';

/** Stores a scenario for the tests of a file or a `describe`. `ask` calls a route on it, and checks the reply's schema. */
export function useStored(scenario) {
  const scratch = scratchDirectory();
  let db;
  beforeAll(async () => {
    db = await storeOf(scenario, { dataDir: scratch.path });
  });
  afterAll(() => db.close().then(scratch.remove));
  return {
    query: (...args) => db.query(...args),
    async ask(name, input) {
      const { input: takes, output, handle } = ROUTES[name];
      return output.parse(await handle(parseInput(takes, input), { db }));
    },
  };
}
