import { randomUUID } from 'node:crypto';
import { Writer } from '@stallwatch/core';
import { EmbeddedLog, kafkaConfigSchema, openKafkaLog } from '@stallwatch/log';
import { logTable, openStore } from '@stallwatch/store';
import kafkajs from 'kafkajs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startKafka } from '../servers/kafka.ts';
import { scratchDirectory } from '../servers/process.ts';
import { ON_REAL_SERVERS } from '../servers/stores.ts';
import { during, silent } from '../support/product.ts';

/** Each gives a new, empty log, with ways to reopen it, to write to it raw and to expire its start. */
async function embedded() {
  const scratch = scratchDirectory();
  const db = await openStore({ dataDir: scratch.path });
  const table = logTable(db);
  return {
    async create() {
      await db.command('TRUNCATE TABLE stored_log');
      return {
        open: () => new EmbeddedLog(table, silent),
        writeRaw: async (site, body) => table.write([{ offset: await table.end(), site, body }]),
        expireBefore: (offset) =>
          db.command(`ALTER TABLE stored_log DELETE WHERE offset < ${offset}`),
      };
    },
    stop: () => db.close().then(scratch.remove),
  };
}

async function kafka() {
  const { brokers, stop } = await startKafka();
  const client = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING });
  const [admin, producer] = [
    client.admin(),
    client.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner }),
  ];
  await Promise.all([admin.connect(), producer.connect()]);
  return {
    async create() {
      const topic = `test-${randomUUID()}`;
      return {
        open: () =>
          openKafkaLog(
            kafkaConfigSchema.parse({ brokers, topic, partitions: 1, sessionTimeout: '2s' }),
            silent,
          ),
        writeRaw: (key, value) => producer.send({ topic, messages: [{ key, value }] }),
        async expireBefore(offset) {
          await admin.fetchTopicOffsets(topic);
          await admin.deleteTopicRecords({
            topic,
            partitions: [{ partition: 0, offset: String(offset) }],
          });
        },
      };
    },
    stop: () => Promise.all([admin.disconnect(), producer.disconnect()]).then(stop),
  };
}

function ticks(count, site = 'default') {
  const writer = new Writer(site, randomUUID());
  return Array.from({ length: count }, (_, n) => writer.stamp({ type: 'tick', upSince: n }, n));
}

/** Subscribes until the test ends, and gives the entries as they come. */
function read(log, after, onRead = () => {}) {
  const stop = new AbortController();
  const entries = [];
  const reader = {
    after,
    close: vi.fn(async () => {}),
    read: async (some) => [await onRead(), entries.push(...some)],
  };
  const done = log.subscribe(
    { group: randomUUID(), sites: [], open: async () => reader },
    stop.signal,
  );
  const end = () => [stop.abort(), done][1];
  onTestFinished(() => end().catch(() => {}));
  const count = (length) =>
    vi.waitUntil(() => entries.length >= length && entries, { timeout: 60_000 });
  return { count, end, done, reader };
}

describe.each([ON_REAL_SERVERS ? ['Kafka', kafka] : ['embedded', embedded]])(
  'the %s log',
  (name, start) => {
    let backend;
    beforeAll(async () => void (backend = await start()));
    afterAll(() => backend?.stop());

    async function withEvents(events) {
      const place = await backend.create();
      const log = during(await place.open());
      await log.append(events);
      return { ...place, log };
    }

    test('gives every group all events in order, old and new', async () => {
      const events = ticks(600);
      const { log } = await withEvents(events.slice(0, 300));
      const readers = [read(log), read(log)];
      await Promise.all(events.slice(300).map((event) => log.append([event])));
      for (const reader of readers)
        expect((await reader.count(600)).map(({ event }) => event)).toEqual(events);
    });

    test('keeps what it acknowledged for the next process, which resumes after a bookmark', async () => {
      const events = ticks(500);
      const { log, open } = await withEvents(events.slice(0, 499));
      const { position } = (await read(log).count(499))[99];
      const reopened = during(await open());
      await reopened.append(events.slice(499));
      const entries = await read(reopened, position).count(400);
      expect(entries.map(({ event }) => event)).toEqual(events.slice(100));
      expect(entries[0].position).toMatchObject({ epoch: 0, offset: 100 });
    });

    test('takes an append that is far larger than one message may be', async () => {
      const writer = new Writer('default', 'big');
      const ids = () => Array.from({ length: 6000 }, () => randomUUID());
      const events = Array.from({ length: 12 }, () =>
        writer.stamp({ type: 'forgotten', ids: ids(), author: 'é\u0000\ud800' }, 1),
      );
      const { open } = await withEvents(events);
      expect((await read(during(await open())).count(12)).map(({ event }) => event)).toEqual(
        events,
      );
    });

    test.each([
      ['shorter', 2],
      ['longer', 9],
    ])(
      'begins a new epoch when a bookmark is from another log, and this one is %s',
      async (_, length) => {
        const { position } = (await read((await withEvents(ticks(5))).log).count(5))[4];
        const events = ticks(length);
        const entries = await read((await withEvents(events)).log, position).count(length);
        expect(entries.map(({ event }) => event)).toEqual(events);
        expect(entries[0].position).toMatchObject({ epoch: 1, offset: 0 });
      },
    );

    test('reports records that expired unread as a gap', async () => {
      const { log, open, expireBefore } = await withEvents(ticks(10));
      const { position } = (await read(log).count(10))[2];
      await expireBefore(7);
      expect(await read(during(await open()), position).count(4)).toMatchObject([
        { type: 'gap', lost: 4 },
        { event: { seq: 8 } },
        {},
        {},
      ]);
    });

    test('sets aside what is no event, with the reason, and goes on', async () => {
      const { open, writeRaw } = await withEvents(ticks(1));
      await writeRaw('default', 'not json');
      await writeRaw('default', '{"v":2,"type":"tick"}');
      const log = during(await open());
      await log.append(ticks(1));
      expect(await read(log).count(4)).toMatchObject([
        { type: 'event' },
        { type: 'rejected', reason: 'it is not JSON', body: 'not json' },
        { type: 'rejected', reason: expect.stringContaining('no event that this version knows') },
        { type: 'event' },
      ]);
    });

    test('tells a listener of the new events of one type and its sites, until it stops', async () => {
      const { log, writeRaw } = await withEvents(ticks(1, 'old'));
      const stop = new AbortController();
      const heard = [];
      const hear = (event) => {
        heard.push(event);
        throw new Error('a fault of the listener');
      };
      const listening = log.listen(
        { sites: ['old', 'a', 'b'], types: ['tick'] },
        hear,
        stop.signal,
      );
      await vi.waitUntil(() => log.append(ticks(1, 'a')).then(() => heard.length), 60_000);

      const other = new Writer('b', 'w').stamp({ type: 'forgotten', ids: [], author: 'tick' }, 1);
      const wanted = ticks(3, 'b');
      await log.append([...ticks(1, 'c'), other, wanted[0]]);
      if (name === 'Kafka') await writeRaw('b', '{"type":"tick","site":"b"}');
      await log.append(wanted.slice(1));
      await expect.poll(() => heard.filter(({ site }) => site !== 'a')).toEqual(wanted);

      stop.abort();
      await listening;
      await log.append(ticks(1, 'b'));
      expect(heard.at(-1)).toEqual(wanted[2]);
    });

    test("ends with a reader's failure, and closes the reader either way", async () => {
      const { log } = await withEvents(ticks(1));
      const failing = read(log, undefined, () => Promise.reject(new Error('broken')));
      await expect(failing.done).rejects.toThrow('broken');
      const stopped = read(log);
      await stopped.count(1);
      await stopped.end();
      for (const { reader } of [failing, stopped]) expect(reader.close).toHaveBeenCalledOnce();
    });
  },
);
