import { chunks } from '@stallwatch/core';
import type { Logger } from '@stallwatch/runtime';
import kafkajs, { type Producer } from 'kafkajs';
import { KafkaClient } from './client.ts';
import type { KafkaConfig } from './config.ts';
import { Fetcher } from './fetch.ts';
import { RecordTimestamps } from './timestamps.ts';
import type { TopicSettings } from './topic.ts';

/** Under the broker's default limit for a batch, even if nothing compresses. */
const BYTES_PER_SEND = 900_000;

interface Message {
  key: string;
  partition: number;
  value: Buffer;
}

/** Writes to the topic, one call at a time. If a broker hangs, it drops its connections. */
export class KafkaProducer {
  #connection: { client: KafkaClient; producer: Producer };
  #timestamps: RecordTimestamps | undefined;

  constructor(
    private readonly config: KafkaConfig,
    private readonly logger: Logger,
  ) {
    this.#connection = this.#connect();
  }

  async send(messages: Message[], settings: TopicSettings | undefined): Promise<void> {
    if (this.#connection.client.closed) this.#connection = this.#connect();
    const { client, producer } = this.#connection;
    const { topic } = this.config;
    if (settings?.['message.timestamp.type'] === 'LogAppendTime')
      this.#timestamps ??= RecordTimestamps.none();
    const timestamps = (this.#timestamps ??= await new KafkaClient(this.config, this.logger).once(
      async (one) => RecordTimestamps.after(new Fetcher(await one.cluster(topic), topic)),
    ));
    await client.step(() => producer.connect());
    for (const batch of chunks(messages, BYTES_PER_SEND, ({ value }) => value.length + 100)) {
      const send = (timestamp: number): Promise<unknown> =>
        producer.send({
          topic,
          acks: -1,
          compression: kafkajs.CompressionTypes.GZIP,
          messages: batch.map((message) => ({ ...message, timestamp: String(timestamp) })),
        });
      await client.step(() => timestamps.use(send));
    }
  }

  close(): void {
    this.#connection.client.close();
  }

  #connect(): { client: KafkaClient; producer: Producer } {
    const client = new KafkaClient(this.config, this.logger);
    // Not idempotent: after a failed send, kafkajs can have a different batch dropped as a
    // duplicate. The projection skips real duplicates by writer and number instead.
    const producer = client.kafka.producer({
      allowAutoTopicCreation: false,
      createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
    });
    return { client, producer };
  }
}
