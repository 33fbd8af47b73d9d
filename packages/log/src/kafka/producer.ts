import { chunks } from '@stallwatch/core';
import type { Logger } from '@stallwatch/runtime';
import kafkajs, { type Producer } from 'kafkajs';
import { KafkaClient } from './client.ts';
import type { KafkaConfig } from './config.ts';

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

  constructor(
    private readonly config: KafkaConfig,
    private readonly logger: Logger,
  ) {
    this.#connection = this.#connect();
  }

  async send(messages: Message[]): Promise<void> {
    if (this.#connection.client.closed) this.#connection = this.#connect();
    const { client, producer } = this.#connection;
    const { topic } = this.config;
    await client.step(() => producer.connect());
    for (const batch of chunks(messages, BYTES_PER_SEND, ({ value }) => value.length + 100))
      await client.step(() =>
        producer.send({
          topic,
          acks: -1,
          compression: kafkajs.CompressionTypes.GZIP,
          messages: batch,
        }),
      );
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
