import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { constants, unzip } from 'node:zlib';

const load = (path: string): unknown => createRequire(import.meta.url)(`kafkajs/src/${path}.js`);
const prototypeOf = (path: string): object => (load(path) as { prototype: object }).prototype;

/**
 * Works around bugs in kafkajs 2.2.4, which is unmaintained and pinned for this reason. Call once.
 */
export function patchKafkajs(): void {
  stopIdleTimer();
  keepBrokerErrors();
  keepCreationReasons();
  askForNoOtherTopic();
  unzipInOneGo();
  // kafkajs measures time with the wall clock. If that steps back, it sends no heartbeat, stays
  // throttled and keeps stale metadata. If it steps ahead, every request under way times out.
  followClockSteps('consumer/consumerGroup', 'lastRequest');
  followClockSteps('network/requestQueue/index', 'throttledUntil');
  followClockSteps('cluster/brokerPool', 'metadataExpireAt');
  followClockSteps('network/requestQueue/socketRequest', 'sentAt');
}

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

/**
 * kafkajs keeps re-arming a 1 ms timer on every idle connection, at 5% of a core each. The timer is
 * needed only while requests wait.
 */
function stopIdleTimer(): void {
  const queue = prototypeOf('network/requestQueue/index') as RequestQueue;
  const schedule = queue.scheduleCheckPendingRequests;
  queue.scheduleCheckPendingRequests = function () {
    if (this.pending.length > 0) schedule.call(this);
  };
}

/**
 * Makes a field that holds a `Date.now()` move with any step of the wall clock, so that comparing
 * it with a later `Date.now()` gives the time that really passed.
 */
function followClockSteps(path: string, field: string): void {
  const times = new WeakMap<object, number | null>();
  const offset = (): number => Date.now() - performance.now();
  Object.defineProperty(prototypeOf(path), field, {
    // A test may load both the source and the built program, and each patches kafkajs.
    configurable: true,
    set(this: object, time: number | null) {
      times.set(this, time === null ? null : time - offset());
    },
    get(this: object) {
      const time = times.get(this) ?? null;
      return time === null ? null : time + offset();
    },
  });
}

type Request = (broker: unknown) => Promise<unknown>;

/**
 * When a request fails on every broker kafkajs drops their errors, so that a missing ACL on a group
 * reads "Failed to find group coordinator".
 */
function keepBrokerErrors(): void {
  const pool = prototypeOf('cluster/brokerPool') as {
    withBroker: (request: Request) => Promise<unknown>;
  };
  const { withBroker } = pool;
  pool.withBroker = async function (request) {
    let lastError: unknown;
    const answer = await withBroker.call(this, (broker) =>
      request(broker).catch((error: unknown) => {
        lastError = error;
        throw error;
      }),
    );
    if (answer === null) throw lastError;
    return answer;
  };
}

interface CreateTopicsResponse {
  parse: (data: { topicErrors: { errorMessage: string | null }[] }) => Promise<unknown>;
}

/**
 * kafkajs drops the broker's reason for not creating a topic, such as the policy that forbids it.
 */
function keepCreationReasons(): void {
  const createTopics = load('protocol/requests/createTopics/v3/response') as CreateTopicsResponse;
  const { parse } = createTopics;
  createTopics.parse = (data) =>
    parse(data).catch((error: unknown) => {
      const [first] = (error as { errors: Error[] }).errors;
      if (first) first.message = data.topicErrors[0]?.errorMessage ?? first.message;
      throw error;
    });
}

interface MetadataApi {
  protocol: (options: {
    version: number;
  }) => (request: { topics: string[] }) => { request: { encode: () => Promise<unknown> } };
}

interface Encoder {
  writeArray(items: never[]): Encoder;
  writeBoolean(value: boolean): Encoder;
}

/**
 * To learn the brokers, kafkajs asks for the metadata of every topic, and throws if any partition has an
 * error. Somebody else's offline partition would then stop us, so this asks for none.
 */
function askForNoOtherTopic(): void {
  const metadata = load('protocol/requests/metadata/index') as MetadataApi;
  const NewEncoder = load('protocol/encoder') as new () => Encoder;
  const { protocol } = metadata;
  metadata.protocol = (options) => (request) => {
    const made = protocol(options)(request);
    if (request.topics.length === 0)
      made.request.encode = () =>
        Promise.resolve(new NewEncoder().writeArray([]).writeBoolean(false));
    return made;
  };
}

const MAX_UNZIPPED_AT_ONCE = 4 * 2 ** 20;

/**
 * kafkajs unzips 16 KB at a time, each on a trip to another thread, and then copies it all together. A gzip
 * ends with its unzipped size, so one trip will do.
 */
function unzipInOneGo(): void {
  const codec = load('protocol/message/compression/gzip') as {
    decompress: (zipped: Buffer) => Promise<Buffer>;
  };
  codec.decompress = (zipped) => {
    const size = Math.min(zipped.readUInt32LE(zipped.length - 4), MAX_UNZIPPED_AT_ONCE);
    return promisify(unzip)(zipped, { chunkSize: size + constants.Z_MIN_CHUNK });
  };
}
