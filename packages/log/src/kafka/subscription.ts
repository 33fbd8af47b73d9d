import { SECOND, UserError } from '@stallwatch/core';
import {
  aborted,
  backoff,
  describeFault,
  faultOf,
  pause,
  Queue,
  unlessAborted,
  waitAtMost,
  type Logger,
} from '@stallwatch/runtime';
import type { Broker, Consumer, EachBatchPayload } from 'kafkajs';
import { Cursor } from '../cursor.ts';
import type { Partition, Reader, SubscribeOptions } from '../log.ts';
import { stickyAssigner } from './assigner.ts';
import { KafkaClient } from './client.ts';
import type { KafkaConfig } from './config.ts';
import { explain } from './errors.ts';
import { REBALANCE_TIMEOUT, type GroupHealth } from './groupHealth.ts';

/** How long a partition's next reader is kept waiting for the last one to save its state. */
const HANDOVER_TIMEOUT = 5 * SECOND;
/** How long to spend on leaving the group. If that fails, the session timeout does it. */
const LEAVE_TIMEOUT = 3 * SECOND;
/** How much longer the readers then have to save their state. */
const FINAL_SAVE_TIMEOUT = 10 * SECOND;

interface Options {
  config: KafkaConfig;
  logger: Logger;
  groupId: string;
  health: GroupHealth;
  /** Creates or checks the topic. */
  prepare: () => Promise<unknown>;
  partitionAt: (number: number) => Partition;
  /** The partitions that hold a site. */
  inUse: number[];
  open: SubscribeOptions['open'];
}

/** kafkajs's types leave this out. */
interface Leavable {
  leaveGroup(request: { groupId: string; memberId: string }): Promise<unknown>;
}

/**
 * Membership of a consumer group, used only to assign partitions. Each reader resumes from its own
 * snapshot. Offsets are committed just so that gateways and Kafka's tools can see the lag.
 */
export class KafkaSubscription {
  readonly #held = new Map<number, { reader: Reader; cursor: Cursor }>();
  /** The partitions whose readers are being opened, each with the means to revoke it. */
  readonly #opening = new Map<number, AbortController>();
  readonly #closing = new Set<{ number: number; closed: Promise<void> }>();
  #consumer: Consumer | undefined;
  /** The id under which our last consumer joined the group. */
  #memberId: string | undefined;
  /** Serializes batches and changes of assignment. */
  readonly #queue = new Queue();
  readonly #failed = new AbortController();
  readonly #stop: AbortSignal;

  constructor(
    private readonly options: Options,
    signal: AbortSignal,
  ) {
    this.#stop = AbortSignal.any([signal, this.#failed.signal]);
  }

  async run(): Promise<void> {
    const { config, logger, groupId, health, prepare } = this.options;
    const stop = this.#stop;
    while (!stop.aborted) {
      try {
        await unlessAborted(prepare(), stop).catch((error: unknown) => {
          if (!stop.aborted) throw error;
        });
        await this.#consume(stop);
      } catch (error) {
        if (error instanceof UserError) this.#failed.abort(error);
        else {
          const fault = faultOf(explain(error, config, { operation: 'Read', group: groupId }));
          health.failed(fault);
          logger.warn({}, `Cannot read the log, trying again: ${describeFault(fault)}`);
        }
        await pause(backoff(health.failures, SECOND / 4, 5 * SECOND), stop);
      }
    }
    if (!(await waitAtMost(FINAL_SAVE_TIMEOUT, this.#releaseAll())))
      logger.warn({}, 'Stopping before a snapshot is saved. The next start reads more of the log');
    this.#failed.signal.throwIfAborted();
  }

  /**
   * Runs one consumer until it crashes or we stop. Readers outlive it, so a broker's restart does
   * not reload their state.
   */
  async #consume(stop: AbortSignal): Promise<void> {
    if (stop.aborted) return;
    const { config, logger, groupId, health, inUse } = this.options;
    const { topic, partitions, sessionTimeout } = config;
    await unlessAborted(this.#removeLastMember(), stop).catch(() => undefined);
    const client = new KafkaClient(config, logger);
    const consumer = client.kafka.consumer({
      groupId,
      partitionAssigners: [
        stickyAssigner({ topic, partitions, inUse, held: () => [...this.#held.keys()] }),
      ],
      sessionTimeout,
      rebalanceTimeout: REBALANCE_TIMEOUT,
      heartbeatInterval: Math.min(3 * SECOND, sessionTimeout / 4),
      maxWaitTimeInMs: Math.min(SECOND, sessionTimeout / 4),
      allowAutoTopicCreation: false,
      retry: { retries: 3, restartOnFailure: () => Promise.resolve(false) },
    });
    const crashed = new AbortController();
    const ended = AbortSignal.any([stop, crashed.signal]);
    consumer.on(consumer.events.CRASH, ({ payload }) => crashed.abort(payload.error));
    // kafkajs would ask the same broker again and again, for minutes after another has taken over.
    consumer.on(consumer.events.REQUEST_TIMEOUT, ({ payload }) =>
      crashed.abort(new Error(`the broker ${payload.broker} does not answer`)),
    );
    consumer.on(consumer.events.HEARTBEAT, () => health.heartbeatAccepted());
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      if (ended.aborted) return;
      health.joined();
      this.#memberId = payload.memberId;
      this.#reassign(consumer, payload.memberAssignment[topic] ?? []);
    });
    const started = this.#start(consumer).catch((error: unknown) => crashed.abort(error));
    await aborted(ended);
    const hasCrashed = crashed.signal.aborted;
    // Readers save their state before the partitions are given up, for the next owner to find.
    if (!hasCrashed) await waitAtMost(HANDOVER_TIMEOUT, this.#releaseAll());
    const left = started.then(() => consumer.disconnect()).catch(() => undefined);
    await waitAtMost(LEAVE_TIMEOUT, left);
    client.close();
    if (hasCrashed) throw crashed.signal.reason;
  }

  /** A consumer that crashed may not have left, and the group would wait a whole session for it. */
  async #removeLastMember(): Promise<void> {
    const { config, logger, groupId } = this.options;
    const memberId = this.#memberId;
    if (!memberId) return;
    await new KafkaClient(config, logger).once(async (client) => {
      const cluster = await client.cluster(config.topic);
      const coordinator = (await cluster.findGroupCoordinator({ groupId })) as Broker & Leavable;
      await coordinator.leaveGroup({ groupId, memberId });
    });
  }

  async #start(consumer: Consumer): Promise<void> {
    await consumer.connect();
    // With `false`, an expired offset would jump to the end and skip what is still there.
    await consumer.subscribe({ topic: this.options.config.topic, fromBeginning: true });
    await consumer.run({
      autoCommit: false,
      eachBatchAutoResolve: false,
      eachBatch: (batch) => this.#handle(batch),
    });
  }

  /**
   * kafkajs resets every offset at each join, and starts fetching without waiting for its
   * listeners. Such a batch queues behind this job, whose seek marks it as stale.
   */
  #reassign(consumer: Consumer, assigned: number[]): void {
    this.#consumer = consumer;
    const settle = (): void => {
      this.#release(assigned);
      for (const number of assigned) {
        this.#seekOrPause(number);
        if (this.#held.has(number) || this.#opening.has(number)) continue;
        const opening = new AbortController();
        const revoked = AbortSignal.any([this.#stop, opening.signal]);
        this.#opening.set(number, opening);
        this.#open(number, revoked).catch((error: unknown) => {
          if (!revoked.aborted) this.#failed.abort(error);
        });
      }
    };
    void this.#enqueue(settle);
  }

  /**
   * Opens outside the queue, so that a slow database does not block the partitions already held.
   */
  async #open(number: number, revoked: AbortSignal): Promise<void> {
    const partition = this.options.partitionAt(number);
    const closing = [...this.#closing].find((one) => one.number === number);
    if (closing) await waitAtMost(HANDOVER_TIMEOUT, closing.closed);
    const reader = await this.options.open(partition, revoked);
    await this.#enqueue(() => {
      if (revoked.aborted) return this.#close(number, reader);
      this.#opening.delete(number);
      this.#held.set(number, { reader, cursor: new Cursor(reader.after, partition) });
      this.#seekOrPause(number);
    });
  }

  /** Fetches a partition from where its reader is, or not at all while it has none. */
  #seekOrPause(partition: number): void {
    const { topic } = this.options.config;
    const consumer = this.#consumer;
    const cursor = this.#held.get(partition)?.cursor;
    try {
      if (!cursor) return consumer?.pause([{ topic, partitions: [partition] }]);
      // An offset that has expired, as 0 may have, is answered from the oldest record.
      consumer?.seek({ topic, partition, offset: String(cursor.offset ?? 0) });
      consumer?.resume([{ topic, partitions: [partition] }]);
    } catch {
      // The consumer has stopped meanwhile. Its successor seeks when it joins.
    }
  }

  async #handle(payload: EachBatchPayload): Promise<void> {
    const { topic, partition, messages } = payload.batch;
    // kafkajs sends no heartbeat of its own while a batch is being handled.
    const beat = setInterval(
      () => void payload.heartbeat().catch(() => undefined),
      this.options.config.sessionTimeout / 4,
    ).unref();
    const taken = await this.#queue
      .run(async () => {
        const held = this.#held.get(partition);
        if (!held || payload.isStale() || this.#failed.signal.aborted) return false;
        const records = messages.map(({ offset, key, value }) => ({
          offset: Number(offset),
          site: key?.toString() ?? '',
          body: value ?? '',
        }));
        const fed = await held.cursor.feed(records, held.reader);
        if (!fed) this.#seekOrPause(partition);
        return fed;
      })
      .catch((error: unknown) => this.#failed.abort(error))
      .finally(() => clearInterval(beat));
    if (!taken) return;
    const last = payload.batch.lastOffset();
    payload.resolveOffset(last);
    await payload.commitOffsetsIfNecessary({
      topics: [{ topic, partitions: [{ partition, offset: String(Number(last) + 1) }] }],
    });
  }

  #enqueue(job: () => void): Promise<void> {
    return this.#queue
      .run(() => Promise.resolve(job()))
      .catch((error: unknown) => this.#failed.abort(error));
  }

  #release(keep: number[]): void {
    for (const [number, opening] of this.#opening) {
      if (keep.includes(number)) continue;
      this.#opening.delete(number);
      opening.abort();
    }
    for (const [number, { reader }] of this.#held) {
      if (keep.includes(number)) continue;
      this.#held.delete(number);
      this.#close(number, reader);
    }
  }

  /** Not awaited in the queue, because a closing reader saves to a database that may hang. */
  #close(number: number, reader: Reader): void {
    const closed = reader.close().catch((error: unknown) => this.#failed.abort(error));
    const closing = { number, closed };
    this.#closing.add(closing);
    void closed.then(() => this.#closing.delete(closing));
  }

  async #releaseAll(): Promise<void> {
    this.#consumer = undefined;
    await this.#enqueue(() => this.#release([]));
    await Promise.all([...this.#closing].map(({ closed }) => closed));
  }
}
