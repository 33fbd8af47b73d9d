import { createHash } from 'node:crypto';
import { chunks, messageOf, UserError, type Event } from '@stallwatch/core';
import { Queue, RemoteError, type Logger } from '@stallwatch/runtime';
import kafkajs, { type Admin, type Kafka, type Producer } from 'kafkajs';
import { KafkaClient } from './kafkaClient.ts';
import type { KafkaConfig } from './kafkaConfig.ts';
import { listenTo } from './kafkaListener.ts';
import { KafkaSubscription } from './kafkaSubscription.ts';
import { ensureTopic } from './kafkaTopic.ts';
import { listenerFor } from './listener.ts';
import type { Log, Partition, Reader } from './log.ts';

/** Under the broker's default limit for a batch, even if nothing compresses. */
const BYTES_PER_SEND = 900_000;

const partitionOf = (site: string, partitions: number): number =>
  createHash('sha256').update(site).digest().readUInt32BE() % partitions;

/** One topic, keyed by site. It connects on first use, so that a service can start while Kafka is down. */
export class KafkaLog implements Log {
  readonly #kafka: Kafka;
  readonly #producer: Producer;
  readonly #sends = new Queue();
  #checked: Promise<void> | undefined;

  constructor(
    private readonly config: KafkaConfig,
    private readonly logger: Logger,
  ) {
    this.#kafka = new KafkaClient(config, logger).kafka;
    // Not idempotent: after a failed send, kafkajs can have a different batch dropped as a
    // duplicate. The projection skips real duplicates by writer and number instead.
    this.#producer = this.#kafka.producer({
      allowAutoTopicCreation: false,
      createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
    });
  }

  append(events: Event[]): Promise<void> {
    return this.#sends.run(async () => {
      await this.#checkTopic();
      const messages = events.map((event) => ({
        key: event.site,
        partition: partitionOf(event.site, this.config.partitions),
        value: Buffer.from(JSON.stringify(event)),
      }));
      await this.#explain(async () => {
        await this.#producer.connect();
        for (const batch of chunks(messages, BYTES_PER_SEND, ({ value }) => value.length + 100)) {
          await this.#producer.send({
            topic: this.config.topic,
            acks: -1,
            compression: kafkajs.CompressionTypes.GZIP,
            messages: batch,
          });
        }
      });
    });
  }

  subscribe(
    group: string,
    open: (partition: Partition) => Promise<Reader>,
    signal: AbortSignal,
  ): Promise<void> {
    const { topic, partitions, sessionTimeout } = this.config;
    return new KafkaSubscription({
      kafka: this.#kafka,
      logger: this.logger,
      topic,
      groupId: `${topic}-${group}`,
      sessionTimeout,
      open,
      prepare: () => this.#checkTopic(),
      partitionAt: (number) => ({
        topic,
        partitions,
        holds: (site) => partitionOf(site, partitions) === number,
      }),
    }).run(signal);
  }

  listen(
    options: { sites: string[]; type: string },
    onEvent: (event: Event) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const { config, logger } = this;
    const partitions = new Set(options.sites.map((site) => partitionOf(site, config.partitions)));
    return listenTo(
      {
        config,
        logger,
        partitions: [...partitions],
        type: options.type,
        prepare: () => this.#checkTopic(),
        onEvent: listenerFor(options, onEvent, logger),
      },
      signal,
    );
  }

  async ping(): Promise<void> {
    await this.#checkTopic();
    await this.#asAdmin((admin) => admin.fetchTopicMetadata({ topics: [this.config.topic] }));
  }

  close(): Promise<void> {
    return this.#sends.run(() => this.#producer.disconnect());
  }

  #checkTopic(): Promise<void> {
    return (this.#checked ??= this.#asAdmin((admin) => ensureTopic(admin, this.config)).catch(
      (error: unknown) => {
        this.#checked = undefined;
        throw error;
      },
    ));
  }

  #asAdmin<T>(work: (admin: Admin) => Promise<T>): Promise<T> {
    const admin = this.#kafka.admin();
    return this.#explain(async () => {
      await admin.connect();
      return work(admin);
    }).finally(() => void admin.disconnect());
  }

  async #explain<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof UserError) throw error;
      if (/SASL .*(authentication failed|mechanism)/i.test(messageOf(error))) {
        throw new UserError(
          'Kafka refused the login. Check `mechanism`, `username` and `password` under `kafka.sasl`.',
        );
      }
      throw new RemoteError(
        `Kafka at ${this.config.brokers.join(', ')} cannot be used: ${messageOf(error)}`,
        'Check that the brokers are up, and `brokers`, `tls` and `sasl` under `kafka`.',
      );
    }
  }
}
