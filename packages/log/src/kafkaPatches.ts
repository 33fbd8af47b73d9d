// Mends faults of kafkajs 2.2.4, which is unmaintained. The version is pinned for this.
import { createRequire } from 'node:module';

const load = (path: string): unknown => createRequire(import.meta.url)(`kafkajs/src/${path}.js`);
const prototypeOf = (path: string): object => (load(path) as { prototype: object }).prototype;

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

// It arms a 1 ms timer over and over on every idle connection, at 5% of a core each.
// The timer is needed only while requests wait.
const queue = prototypeOf('network/requestQueue/index') as RequestQueue;
const schedule = queue.scheduleCheckPendingRequests;
queue.scheduleCheckPendingRequests = function () {
  if (this.pending.length > 0) schedule.call(this);
};
