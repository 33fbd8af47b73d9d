// The least that can be done with a topic: kafkajs reads it, and its messages go into one table as they are.
import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { createClient } from '@clickhouse/client';
import kafkajs from 'kafkajs';
import { serve } from '../serve.ts';
import { defined } from '../support.ts';
import type { Topic } from './producer.ts';

const BYTES_PER_INSERT = 16 * 2 ** 20;
const NEWLINE = Buffer.from('\n');

interface Servers {
  kafka: Topic;
  clickhouse: { url: string; username: string; password: string };
}

export const methods = serve({
  async copy({ kafka: { brokers, topic }, clickhouse }: Servers, messages: number) {
    const client = createClient(clickhouse);
    // As durable and as compressed as our archive.
    await client.command({
      query: `CREATE TABLE raw (body String CODEC(ZSTD(1))) ENGINE = MergeTree ORDER BY ()
        SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1`,
    });
    async function insert(pieces: Buffer[]) {
      const values = Readable.from([Buffer.concat(pieces)], { objectMode: false });
      // The quickest format, and these messages hold nothing that it would need escaped.
      const query = 'INSERT INTO raw FORMAT TabSeparated';
      await (await client.exec({ query, values })).stream.toArray();
    }

    const kafka = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING });
    const consumer = kafka.consumer({ groupId: randomUUID() });
    await consumer.subscribe({ topic, fromBeginning: true });
    let pieces: Buffer[] = [];
    let inserted: Promise<void> | undefined;
    let [bytes, read] = [0, 0];
    await new Promise((done) =>
      consumer.run({
        async eachBatch({ batch }) {
          for (const message of batch.messages) {
            const value = defined(message.value);
            pieces.push(value, NEWLINE);
            bytes += value.length;
            if (++read < messages && bytes < BYTES_PER_INSERT) continue;
            // Reading goes on during an insert.
            await inserted;
            [inserted, pieces, bytes] = [insert(pieces), [], 0];
          }
          if (read === messages) done(inserted);
        },
      }),
    );
  },
});
