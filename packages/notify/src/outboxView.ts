import type { Acks } from '@stallwatch/core';
import type { ReceiverState, TrackedAlert } from './outboxState.ts';
import type { Silences } from './silences.ts';
import type { Threads } from './threads.ts';

/** What is read from the outbox to decide what a receiver is owed, and to word it. */
export interface OutboxView {
  readonly tracked: ReadonlyMap<string, TrackedAlert>;
  readonly receivers: ReadonlyMap<string, ReceiverState>;
  readonly acks: Acks;
  readonly silences: Silences;
  readonly threads: Threads;
}
