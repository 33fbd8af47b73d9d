import { truncate, type Alert } from '@stallwatch/core';
import { isNotice, type Message } from './receiver.ts';

const LEFT_OUT = 'The receiver refused the details.';

/**
 * The same news without anything that a vendor or a user wrote, for a receiver that refuses the full
 * message. A firewall may take a suggested command for an attack, or a limit may be lower than we know.
 */
export function plainFormOf(message: Message): Message {
  if (isNotice(message))
    return { ...message, plain: true, text: `${LEFT_OUT} Run stallwatch doctor.` };
  const acks = Object.entries(message.acks).map(
    ([id, { author }]) => [id, { author: plainName(author), comment: '' }] as const,
  );
  return {
    ...message,
    plain: true,
    // Slack refuses a reply in a thread that was deleted.
    thread: undefined,
    alerts: message.alerts.map(plainAlert),
    acks: Object.fromEntries(acks),
  };
}

export const plainName = (text: string, limit = 60): string =>
  truncate(text, limit).replace(/[^\w .,:/()@-]/g, '?');

/** It keeps the subject, since Alertmanager knows an alert by that. */
const plainAlert = (alert: Alert): Alert => ({
  ...alert,
  summary: `${LEFT_OUT} They are under the id ${alert.id} in stallwatch.`,
  cause: null,
  suggestion: null,
  commonCause: alert.commonCause && { title: alert.rule, remedy: null },
  evidence: [],
  affected: [],
  labels: {},
  usual: null,
});
