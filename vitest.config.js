import { defineConfig } from 'vitest/config';

/** These need more than Node. `--mode NAME` runs the files called `*.NAME.test.ts`. */
const OTHER_SUITES = ['real', 'openstack', 'vendors', 'samples'];

/** Both `npm test` and `npm run test:real` run these, each on its own engines or log. */
const ON_BOTH = ['test/storage/{clock,log,store}.test.ts', 'test/grafana/queries.test.ts'];

/**
 * These mock a module, or set what chDB reads once in a process. The other files share processes,
 * which spares each of them loading the product again.
 */
const ALONE = [
  'test/grafana/{queries,user}.test.ts',
  'test/simulation/simulation.test.ts',
  'test/storage/checksums.test.ts',
];

/** These take longest, and spend much of that waiting. */
const END_TO_END = ['test/e2e/*.test.ts'];

function project(name, { include, exclude = [], isolate = false }) {
  const never = ['**/node_modules/**', `**/*.{${OTHER_SUITES.join()}}.test.ts`];
  return { extends: true, test: { name, include, exclude: [...never, ...exclude], isolate } };
}

const SUITES = {
  test: {
    maxWorkers: 5,
    // They start in the order of their names.
    projects: [
      project('alone', { include: ALONE, isolate: true }),
      project('e2e', { include: END_TO_END }),
      project('rest', {
        include: ['{packages,services,test}/**/*.test.ts'],
        exclude: [...ALONE, ...END_TO_END],
      }),
    ],
  },
  real: {
    maxWorkers: 3,
    include: ['test/**/*.real.test.ts', ...ON_BOTH],
    globalSetup: 'test/servers/prepare.ts',
  },
};

export default defineConfig(({ mode }) => ({
  test: {
    // chDB takes one data directory per process.
    pool: 'forks',
    testTimeout: 180_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
    env: { TZ: 'UTC' },
    unstubEnvs: true,
    // Node loads the built program itself.
    server: { deps: { external: [/\/dist\/main\.js/] } },
    ...(SUITES[mode] ?? { include: [`test/**/*.${mode}.test.ts`] }),
  },
}));
