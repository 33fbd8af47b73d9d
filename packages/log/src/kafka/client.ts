import { createRequire } from 'node:module';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { SECOND, StallwatchError } from '@stallwatch/core';
import { tlsOptions, unlessAborted, type Logger } from '@stallwatch/runtime';
import kafkajs, { type Cluster, type ISocketFactory, type Kafka, type SASLOptions } from 'kafkajs';
import type { KafkaConfig } from './config.ts';
import { patchKafkajs } from './patches.ts';

patchKafkajs();

/** How long one call of `step`, such as a connect or a send, may take before the broker counts as hanging. */
const STEP_TIMEOUT = 10 * SECOND;

/**
 * The limit for requests that a consumer makes by itself, outside `step`. By then the other brokers
 * have given up on a frozen one and chosen new leaders, so a retry can succeed.
 */
const REQUEST_TIMEOUT = 15 * SECOND;

/** The brokers, as `host:port`, whose newest connection has had no answer. */
const unanswering = new Set<string>();

const InternalCluster = createRequire(import.meta.url)('kafkajs/src/cluster/index.js') as new (
  options: object,
) => Cluster;

export class KafkaTimeout extends StallwatchError<'KAFKA_TIMEOUT'> {
  constructor() {
    super('KAFKA_TIMEOUT', `no answer in ${STEP_TIMEOUT / SECOND}s`);
  }
}

/**
 * A Kafka client whose sockets we can destroy. kafkajs alone waits minutes for a broker that hangs.
 */
export class KafkaClient {
  readonly kafka: Kafka;
  readonly #options: kafkajs.KafkaConfig;
  readonly #sockets = new Set<Socket>();
  readonly #closed = new AbortController();

  constructor({ brokers, tls, sasl }: KafkaConfig, logger: Logger) {
    // kafkajs starts with the first broker, and does not move on from one that hangs.
    const first = Math.floor(Math.random() * brokers.length);
    const seeds = [...brokers.slice(first), ...brokers.slice(0, first)];
    this.#options = {
      clientId: 'stallwatch',
      brokers: seeds.sort((a, b) => Number(unanswering.has(a)) - Number(unanswering.has(b))),
      ssl: tls && tlsOptions(tls),
      sasl: sasl as SASLOptions | undefined,
      socketFactory: this.#connect,
      connectionTimeout: 5 * SECOND,
      requestTimeout: REQUEST_TIMEOUT,
      // Few and short retries, since every caller has a retry loop of its own.
      retry: { retries: 3, initialRetryTime: 100, maxRetryTime: SECOND },
      logLevel: kafkajs.logLevel.WARN,
      logCreator:
        () =>
        ({ namespace, log }) =>
          logger.debug({ part: namespace, error: log.error as unknown }, `kafkajs: ${log.message}`),
    };
    this.kafka = new kafkajs.Kafka(this.#options);
  }

  get closed(): boolean {
    return this.#closed.signal.aborted;
  }

  /** kafkajs's internal client, for requests that its public ones do not offer. */
  async cluster(topic: string): Promise<Cluster> {
    const cluster = new InternalCluster({
      ...this.#options,
      logger: this.kafka.logger(),
      allowAutoTopicCreation: false,
      metadataMaxAge: Infinity,
    });
    await cluster.connect();
    await cluster.addTargetTopic(topic);
    return cluster;
  }

  /** Runs `work`. If that hangs, closes the client and fails with a `KafkaTimeout`. */
  async step<T>(work: () => Promise<T>): Promise<T> {
    const { signal } = this.#closed;
    signal.throwIfAborted();
    const timer = setTimeout(() => this.close(new KafkaTimeout()), STEP_TIMEOUT);
    return unlessAborted(work(), signal).finally(() => clearTimeout(timer));
  }

  /** Runs `work` as the client's only step. */
  once<T>(work: (client: KafkaClient) => Promise<T>): Promise<T> {
    return this.step(() => work(this)).finally(() => this.close());
  }

  /** Fails every request that is under way, and any later one. */
  close(reason = new Error('the connection was closed')): void {
    this.#closed.abort(reason);
    for (const socket of this.#sockets) socket.destroy(reason);
  }

  readonly #connect: ISocketFactory = ({ host, port, ssl, onConnect }) => {
    this.#closed.signal.throwIfAborted();
    const socket = this.#options.ssl
      ? connectTls({ host, port, ...(!isIP(host) && { servername: host }), ...ssl }, onConnect)
      : connect({ host, port }, onConnect);
    this.#sockets.add(socket);
    // Listed as unanswering until its first byte, so that our other clients try a frozen broker last.
    unanswering.add(`${host}:${port}`);
    socket.once('data', () => unanswering.delete(`${host}:${port}`));
    return socket.setKeepAlive(true, 60 * SECOND).on('close', () => this.#sockets.delete(socket));
  };
}
