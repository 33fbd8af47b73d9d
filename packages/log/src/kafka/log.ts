import { createHash } from 'node:crypto';
import { unique, type Event } from '@stallwatch/core';
import { Queue, RemoteError, type Logger } from '@stallwatch/runtime';
import { listenerFor } from '../listener.ts';
import type { ListenOptions, Log, SubscribeOptions } from '../log.ts';
import { KafkaClient, KafkaTimeout } from './client.ts';
import { groupIdOf, type KafkaConfig } from './config.ts';
import { explain } from './errors.ts';
import { GroupHealth } from './groupHealth.ts';
import { listenTo } from './listener.ts';
import { KafkaProducer } from './producer.ts';
import { KafkaSubscription } from './subscription.ts';
import { ensureTopic } from './topic.ts';

const partitionOf = (site: string, partitions: number): number =>
  createHash('sha256').update(site).digest().readUInt32BE() % partitions;

/** One topic, keyed by site. It connects on first use, so that a service can start while Kafka is down. */
export class KafkaLog implements Log {
  readonly #producer: KafkaProducer;
  readonly #sends = new Queue();
  readonly #subscriptions = new Set<GroupHealth>();
  /** The clients of pings and topic checks under way, for `close` to end. */
  readonly #clients = new Set<KafkaClient>();
  #checked: Promise<unknown> | undefined;
  #lastTimeout: Error | undefined;

  constructor(
    private readonly config: KafkaConfig,
    private readonly logger: Logger,
  ) {
    this.#producer = new KafkaProducer(config, logger);
  }

  append(events: Event[]): Promise<void> {
    const before = this.#lastTimeout;
    return this.#sends.run(async () => {
      // Appends that queued behind a broker that hangs fail together, not one timeout after another.
      if (this.#lastTimeout && this.#lastTimeout !== before) throw this.#lastTimeout;
      const messages = events.map((event) => ({
        key: event.site,
        partition: partitionOf(event.site, this.config.partitions),
        value: Buffer.from(JSON.stringify(event)),
      }));
      try {
        await this.#checkTopic();
        await this.#producer.send(messages);
      } catch (error) {
        const failure = explain(error, this.config, { operation: 'Write' });
        if (failure.cause instanceof KafkaTimeout) this.#lastTimeout = failure;
        throw failure;
      }
    });
  }

  async subscribe({ group, sites, open }: SubscribeOptions, signal: AbortSignal): Promise<void> {
    const { config, logger } = this;
    const { topic, partitions, sessionTimeout } = config;
    const groupId = groupIdOf(config, group);
    const health = new GroupHealth(groupId, sessionTimeout);
    this.#subscriptions.add(health);
    await new KafkaSubscription(
      {
        config,
        logger,
        groupId,
        health,
        open,
        inUse: this.#partitionsOf(sites),
        prepare: () => this.#checkTopic(),
        partitionAt: (number) => ({
          topic,
          partitions,
          holds: (site) => partitionOf(site, partitions) === number,
        }),
      },
      signal,
    )
      .run()
      .finally(() => this.#subscriptions.delete(health));
  }

  listen(
    options: ListenOptions,
    onEvent: (event: Event) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const { config, logger } = this;
    return listenTo(
      {
        config,
        logger,
        partitions: this.#partitionsOf(options.sites),
        types: options.types,
        onLapse: options.onLapse,
        prepare: () => this.#checkTopic(),
        onEvent: listenerFor(options, onEvent, logger),
      },
      signal,
    );
  }

  progress(group: string, site: string): Promise<{ read: number; end: number }> {
    const { config } = this;
    const isOwn = ({ partition }: { partition: number }): boolean =>
      partition === partitionOf(site, config.partitions);
    return this.#withClient(async ({ kafka }) => {
      const admin = kafka.admin();
      await admin.connect();
      const groupId = groupIdOf(config, group);
      const [committed] = await admin.fetchOffsets({ groupId, topics: [config.topic] });
      const ends = await admin.fetchTopicOffsets(config.topic);
      return {
        read: Number(committed?.partitions.find(isOwn)?.offset ?? 0),
        end: Number(ends.find(isOwn)?.offset ?? 0),
      };
    });
  }

  async ping(): Promise<void> {
    await this.#checkTopic();
    await this.#withClient((client) => client.cluster(this.config.topic));
    for (const { fault } of this.#subscriptions)
      if (fault) throw new RemoteError(fault.error, fault.hint);
  }

  async close(): Promise<void> {
    await this.#sends.idle();
    this.#producer.close();
    for (const client of this.#clients) client.close();
  }

  #partitionsOf(sites: string[]): number[] {
    return unique(sites.map((site) => partitionOf(site, this.config.partitions)));
  }

  #checkTopic(): Promise<unknown> {
    return (this.#checked ??= this.#withClient((client) => ensureTopic(client, this.config)).catch(
      (error: unknown) => {
        this.#checked = undefined;
        throw error;
      },
    ));
  }

  async #withClient<T>(work: (client: KafkaClient) => Promise<T>): Promise<T> {
    const client = new KafkaClient(this.config, this.logger);
    this.#clients.add(client);
    try {
      return await client.once(work);
    } catch (error) {
      throw explain(error, this.config, { operation: 'Describe' });
    } finally {
      this.#clients.delete(client);
    }
  }
}
