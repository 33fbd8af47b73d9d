import { defineConfig } from 'vitest/config';

/** These need more than Node. `--mode NAME` runs the files called `*.NAME.test.ts`. */
const OTHER_SUITES = ['real', 'openstack', 'vendors', 'samples'];

/** Both `npm test` and `npm run test:real` run these, each on its own engines or log. */
const ON_BOTH = ['test/storage/{clock,log,store}.test.ts', 'test/grafana/queries.test.ts'];

const SUITES = {
  test: {
    include: ['{packages,services,test}/**/*.test.ts'],
    exclude: ['**/node_modules/**', `**/*.{${OTHER_SUITES.join()}}.test.ts`],
  },
  real: {
    include: ['test/**/*.real.test.ts', ...ON_BOTH],
    globalSetup: 'test/servers/prepare.ts',
  },
};

export default defineConfig(({ mode }) => ({
  test: {
    // chDB takes one data directory per process.
    pool: 'forks',
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000, interval: 50 } },
    env: { TZ: 'UTC' },
    ...(SUITES[mode] ?? { include: [`test/**/*.${mode}.test.ts`] }),
  },
}));
