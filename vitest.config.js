import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** These need more than Node. `--mode NAME` runs the files called `*.NAME.test.ts`. */
const OTHER_SUITES = ['real', 'openstack', 'kubelets', 'vendors', 'samples'];

/** Both `npm test` and `npm run test:real` run these, each on its own engines or log. */
const ON_BOTH = [
  'test/storage/{clock,log,store}.test.ts',
  'test/grafana/queries.test.ts',
  'test/review/checkpoints.test.ts',
];

/**
 * These mock a module, or set what chDB reads once in a process. The other files share processes,
 * which spares each of them loading the product again.
 */
const ALONE = [
  'test/grafana/{queries,user}.test.ts',
  'test/sources/newSource.test.ts',
  'test/storage/checksums.test.ts',
];

/** The files that take longest start first, so that none of them is left to run alone at the end. */
const LONGEST = [/chaos|embedded|wait\/nomad|threeBrokers/, /test\/(e2e|cluster)\//, /./];

class LongestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId, project }) =>
      project.name === 'alone' ? -1 : LONGEST.findIndex((pattern) => pattern.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

/** When a worker dies, as by a crash in chDB, Vitest does not say which file it was running. */
const NAME_UNFINISHED = {
  onTestRunEnd(modules) {
    for (const { moduleId, children } of modules)
      for (const { name } of children.allTests('pending'))
        console.error(`Did not finish: ${moduleId} > ${name}`);
  },
};

/** Node loads the built program itself. */
const BUILT = /\/dist\/main\.js/;

/**
 * Node loads all but the test files themselves, unless a test mocks a module. Vitest's own loader turns each use of
 * an import into a call, which makes the rules two to three times slower.
 */
const LOADED_BY_NODE = {
  execArgv: ['--import', './test/support/typescript.js'],
  server: { deps: { external: [BUILT, /(?<!\.test)\.ts$/] } },
};

function project(name, { exclude = [], ...options }) {
  const never = ['**/node_modules/**', `**/*.{${OTHER_SUITES.join()}}.test.ts`];
  return { extends: true, test: { name, exclude: [...never, ...exclude], ...options } };
}

const SUITES = {
  test: {
    projects: [
      project('alone', { include: ALONE, isolate: true }),
      project('shared', {
        include: ['{packages,services,test}/**/*.test.ts'],
        exclude: ALONE,
        isolate: false,
        ...LOADED_BY_NODE,
      }),
    ],
  },
  // Its files share one cloud, and change its quota.
  openstack: { include: ['test/**/*.openstack.test.ts'], fileParallelism: false },
  real: {
    include: ['test/**/*.real.test.ts', ...ON_BOTH],
    globalSetup: 'test/servers/prepare.ts',
  },
};

export default defineConfig(({ mode }) => ({
  test: {
    // chDB takes one data directory per process.
    pool: 'forks',
    // More than there are cores, since many tests spend their time waiting.
    maxWorkers: 4,
    reporters: ['default', NAME_UNFINISHED],
    sequence: { sequencer: LongestFirst },
    testTimeout: 180_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000, interval: 200 } },
    env: { TZ: 'UTC' },
    unstubEnvs: true,
    server: { deps: { external: [BUILT] } },
    ...(SUITES[mode] ?? { include: [`test/**/*.${mode}.test.ts`] }),
  },
}));
