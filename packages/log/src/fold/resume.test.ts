import { DamagedStore } from '@stallwatch/core';
import { Problems } from '@stallwatch/runtime';
import { expect, test } from 'vitest';
import { loadStart } from './resume.ts';

const partition = { topic: '', partitions: 1, holds: () => true };
const snapshot = (offset) => ({
  site: 'default',
  version: 1,
  topic: '',
  partitions: 1,
  at: 0,
  position: { epoch: 0, offset },
});

/** Starts from two snapshots, of which the newer fails to load with `error`. */
const startDespite = (error) =>
  loadStart(
    {
      followers: [{ name: 'alerter' }],
      logger: { error() {} },
      problems: new Problems(),
      archive: { sites: async () => [] },
      snapshots: {
        list: async () => [snapshot(20), snapshot(10)],
        load: ({ position }) =>
          position.offset === 20 ? Promise.reject(error) : Promise.resolve({}),
      },
    },
    partition,
  );

test('a damaged snapshot gives way to the one before', async () => {
  expect((await startDespite(new DamagedStore('cut'))).after.offset).toBe(10);
});

test('a database that is only busy is waited for, and its state is not given up', async () => {
  await expect(startDespite(new Error('Too many simultaneous queries'))).rejects.toThrow(
    'Too many',
  );
});
