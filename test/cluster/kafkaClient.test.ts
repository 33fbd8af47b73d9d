import RequestQueue from 'kafkajs/src/network/requestQueue/index.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import '../../packages/log/src/kafka/client.ts';
import { GroupHealth } from '../../packages/log/src/kafka/groupHealth.ts';
import { silent } from '../support/product.ts';

test('an idle Kafka connection arms no timer', () => {
  const queue = new RequestQueue({ logger: silent });
  queue.scheduleCheckPendingRequests();
  expect(queue.throttleCheckTimeoutId).toBeNull();
  queue.pending.push({});
  queue.scheduleCheckPendingRequests();
  expect(queue.throttleCheckTimeoutId).not.toBeNull();
  queue.destroy();
});

test('a member that no longer sends heartbeats is not ready, even if nothing failed', () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => vi.useRealTimers());
  const health = new GroupHealth('stallwatch-alerter', 30_000);
  health.joined();
  vi.advanceTimersByTime(60_000);
  expect(health.fault).toBeUndefined();
  vi.advanceTimersByTime(60_000);
  expect(health.fault.error).toContain('dropped out of the consumer group');
  health.joined();
  expect(health.fault).toBeUndefined();
});
