import { setImmediate } from 'node:timers/promises';
import { piecesOf, SECOND, Writer } from '@stallwatch/core';
import { SiteFold } from '@stallwatch/log';
import { Projector } from '@stallwatch/projector';
import { Problems } from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import { expect, onTestFinished, test, vi } from 'vitest';
import { silent as logger } from '../support/product.ts';
import { Scenario, START } from '../support/scenario.ts';

test('heartbeats that change nothing are archived with the next event, or soon without one', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const inserts = [];
  const insert = async (_, { buffers }) =>
    void inserts.push(String(Buffer.concat(buffers)).match(/(?<="type":")\w+/g));
  const stop = new AbortController();
  const db = { batchBytes: 2 ** 20, insert };
  const projector = new Projector({ db, logger, problems: new Problems(), stopping: stop.signal });
  const running = projector.run(stop.signal);
  onTestFinished(() => (stop.abort(), vi.useRealTimers(), running));
  const options = { followers: [projector], vendors: VENDORS, logger };
  const [fold, writer] = [new SiteFold(options, { name: 'a', saved: {} }), new Writer('a', 'w')];
  async function send(payload, seconds) {
    inserts.length = 0;
    const event = writer.stamp({ ...payload, upSince: START }, START);
    fold.apply(event, { epoch: 0, offset: event.seq });
    await vi.advanceTimersByTimeAsync(seconds * SECOND).then(() => setImmediate());
    return inserts;
  }

  const [tick, quiet] = [{ type: 'tick' }, { type: 'heartbeats', beats: [] }];
  await send(tick, 1);
  expect(await send(quiet, 14)).toEqual([]);
  expect(await send(tick, 1)).toEqual([['heartbeats', 'tick']]);
  expect(await send(quiet, 20)).toEqual([['heartbeats']]);
  expect(await send({ ...quiet, beats: [{ hostname: 'new' }] }, 1)).toContainEqual(['heartbeats']);
});

test('the last rows of a backlog are written once the log is quiet, without the usual pause', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  let written = '';
  const insert = async (_, { buffers }) => void (written += Buffer.concat(buffers));
  const stop = new AbortController();
  const db = { batchBytes: 1000, insert };
  const projector = new Projector({ db, logger, problems: new Problems(), stopping: stop.signal });
  const running = projector.run(stop.signal);
  onTestFinished(() => (stop.abort(), vi.useRealTimers(), running));
  async function read(text, ms) {
    await projector.ready();
    projector.add([['stored_rejected', { text }]]);
    await vi.advanceTimersByTimeAsync(ms).then(() => setImmediate());
  }

  await read('first', 10);
  await read('x'.repeat(1000), 10);
  await read('last', 10);
  expect(written).not.toContain('last');
  await vi.advanceTimersByTimeAsync(300).then(() => setImmediate());
  expect(written).toContain('last');
});

test('a snapshot that is written late has the records as they were when it was taken', () => {
  const s = new Scenario().running('prod/0', 'cedar').deploying('prod/1', 'elm');
  s.maas.set('cedar', 'Ready');
  s.run('2m');
  const [late, atOnce] = [piecesOf(s.fold.site.save()), [...piecesOf(s.fold.site.save())]];
  // The provider's record of cedar stays as it is, and only its health changes once Juju lets go of it.
  s.maas.set('elm', 'Failed deployment');
  s.juju.model('prod').removeMachine('0');
  const health = () => [...s.fold.site.all()].find(({ name }) => name === 'cedar').health;
  expect(health()).toBe('unwell');
  s.run('10m');
  expect(health()).toBe('well');
  expect([...late]).toEqual(atOnce);
});
