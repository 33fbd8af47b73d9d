export { Sender } from './sender.ts';
export { BACKLOG_RETENTION, Outbox } from './outbox.ts';
export { outboxPart, type QueuedNotification } from './outboxState.ts';
export { pendingMessage, plan, type Receiver } from './plan.ts';
export type { Notice, Notification } from './receiver.ts';
export { receiverConfigSchema, type ReceiverConfig } from './registry.ts';
