export { Sender } from './sender.ts';
export { KEPT_FOR, Outbox } from './outbox.ts';
export { outboxPart, type QueuedNotification } from './outboxState.ts';
export { owed, plan, type Receiver } from './plan.ts';
export type { Notice, Notification } from './receiver.ts';
export { receiverConfigSchema, type ReceiverConfig } from './registry.ts';
