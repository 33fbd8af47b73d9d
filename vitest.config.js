import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{packages,services,test}/**/*.test.ts'],
    // These need a cloud or the npm registry, or write samples, and have commands of their own.
    exclude: [
      '**/node_modules/**',
      ...(process.env.STALLWATCH_OPENSTACK ? [] : ['test/openstack/**']),
      ...(process.env.STALLWATCH_PACKAGE ? [] : ['test/release/package.test.ts']),
      ...(process.env.STALLWATCH_SAMPLES ? [] : ['test/compat/writeSamples.test.ts']),
    ],
    // chDB takes one data directory per process.
    pool: 'forks',
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000, interval: 50 } },
    env: { TZ: 'UTC' },
  },
});
