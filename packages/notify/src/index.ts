export {
  BUTTON_SILENCE,
  type Click,
  type ClickHandler,
  type ClickOutcome,
} from './answers/answers.ts';
export { eventsFrom, openAt } from './answers/pagerAcks.ts';
export { Courier } from './courier.ts';
export type { Receiver } from './difference.ts';
export { Outbox } from './outbox.ts';
export { outboxPart } from './outboxState.ts';
export { noticeSchema, type Notice, type Notification, type Outcome } from './receiver.ts';
export { receiverConfigSchema, type ReceiverConfig } from './registry.ts';
export { Sender } from './sender.ts';
export { delayAfter } from './setbacks.ts';
