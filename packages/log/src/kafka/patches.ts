import { createRequire } from 'node:module';

const load = (path: string): unknown => createRequire(import.meta.url)(`kafkajs/src/${path}.js`);
const prototypeOf = (path: string): object => (load(path) as { prototype: object }).prototype;

/** Mends faults of kafkajs 2.2.4, which is unmaintained. The version is pinned for this. Call once. */
export function patchKafkajs(): void {
  stopIdleTimer();
  keepBrokerErrors();
  keepCreationReasons();
  // After a step back it would send no heartbeat, stay throttled and keep stale metadata until the
  // clock had caught up. After a step ahead it would time out every request under way.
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
 * It arms a 1 ms timer over and over on every idle connection, at 5% of a core each. The timer is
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
 * When every broker refuses a request it drops their reasons, so that a missing ACL on a group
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

/** It drops the broker's words for why a topic was not created, such as which policy forbids it. */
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
