import { DamagedStore, SnapshotPart } from '@stallwatch/core';
import { Problems } from '@stallwatch/runtime';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { loadStart } from './resume.ts';

const partition = { topic: '', partitions: 1, holds: () => true };
const part = new SnapshotPart('test', { counts: z.number() }, []);
const snapshot = (offset) => ({
  site: 'default',
  version: 1,
  topic: '',
  partitions: 1,
  at: 0,
  position: { epoch: 0, offset },
});

/** Starts from two snapshots, of which `load` gives the newer. */
const startWith = (load) =>
  loadStart(
    {
      followers: [{ name: 'alerter', parts: [part] }],
      logger: { error() {} },
      problems: new Problems(),
      archive: { sites: async () => [] },
      snapshots: {
        list: async () => [snapshot(20), snapshot(10)],
        load: async ({ position }) => (position.offset === 20 ? load() : {}),
      },
    },
    partition,
  );
const startDespite = (error) => startWith(() => Promise.reject(error));

test('a snapshot with a malformed part gives way to the one before', async () => {
  const offsetWith = async (counts) => (await startWith(() => part.save({ counts }))).after.offset;
  expect([await offsetWith([1]), await offsetWith(['one'])]).toEqual([20, 10]);
});

test('a damaged snapshot gives way to the one before', async () => {
  expect((await startDespite(new DamagedStore('cut'))).after.offset).toBe(10);
});

test('a database that is only busy is waited for, and its state is not given up', async () => {
  await expect(startDespite(new Error('Too many simultaneous queries'))).rejects.toThrow(
    'Too many',
  );
});
