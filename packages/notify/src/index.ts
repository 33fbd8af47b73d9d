export { Courier } from './courier.ts';
export type { Receiver } from './difference.ts';
export { Outbox } from './outbox.ts';
export { outboxPart } from './outboxState.ts';
export { noticeSchema, type Notice, type Notification, type Outcome } from './receiver.ts';
export { receiverConfigSchema, type ReceiverConfig } from './registry.ts';
export { Sender } from './sender.ts';
export { delayAfter } from './setbacks.ts';
