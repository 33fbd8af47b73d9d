import { plain, SECOND, severitySchema } from '@stallwatch/core';
import { z } from 'zod';
import { inert, within } from '../markup.ts';
import { isNotice, type Message } from '../receiver.ts';
import { BUTTON_SILENCE, type Click, type ClickOutcome } from './answers.ts';

export const plainText = (limit: number, text: string): object => ({
  type: 'plain_text',
  text: within(limit, text, inert),
  emoji: false,
});
export const markup = (text: string): object => ({ type: 'mrkdwn', text, verbatim: true });

/** A button's value. It holds all that a click needs, since any alerter may be the one to get it. */
export const targetSchema = z.object({
  incident: z.string().min(1),
  severity: severitySchema,
  heldBy: z.string(),
});
type Target = z.infer<typeof targetSchema>;

/** The blocks that a click replaces, by their `block_id`. */
type Part = 'ack' | 'silence' | 'note' | 'buttons';
interface Block {
  block_id?: string;
  [key: string]: unknown;
}

function buttons({ incident, severity, heldBy }: Target): Block {
  const value = JSON.stringify({ incident, severity, heldBy });
  const button = (verb: Click['verb'], label: string): object => ({
    type: 'button',
    action_id: verb,
    text: plainText(75, label),
    value,
  });
  return {
    type: 'actions',
    block_id: 'buttons',
    elements: [
      button('acknowledge', heldBy ? 'Take over' : 'Acknowledge'),
      button('silence', `Silence for ${BUTTON_SILENCE}`),
    ],
  };
}

/** A digest has none, since it tells of many incidents. Nor has the plain form: they may be what was refused. */
export function buttonsFor(message: Message): Block[] {
  if (isNotice(message) || message.plain) return [];
  const { kind, alerts, incident, acks } = message;
  const open = alerts.find(({ resolvedAt }) => !resolvedAt);
  if (!open || kind === 'digest' || kind === 'acknowledged') return [];
  const { severity } = incident ?? open;
  return [buttons({ incident: open.incident, severity, heldBy: acks[open.id]?.author ?? '' })];
}

const line = (part: Part, text: string, ...more: object[]): Block => ({
  type: 'context',
  block_id: part,
  elements: [plainText(300, plain(text)), ...more],
});

/** Slack shows it in each reader's own time zone. */
const timeOf = (at: number): string =>
  `<!date^${Math.floor(at / SECOND)}^{date_short_pretty} {time}|${new Date(at).toUTCString()}>`;

/** A message's blocks, changed to show what came of a click on it. */
export function blocksAfter(blocks: Block[], click: Click, outcome: ClickOutcome): Block[] {
  const without = (...parts: Part[]): Block[] =>
    blocks.filter(({ block_id: id }) => ![...parts, 'note', 'buttons'].includes(id ?? ''));
  switch (outcome.result) {
    case 'acknowledged':
    case 'taken': {
      const heldBy = outcome.result === 'taken' ? outcome.by : click.author;
      const said = line('ack', `Acknowledged by ${heldBy}.`);
      return [...without('ack'), said, buttons({ ...click, heldBy })];
    }
    case 'silenced': {
      const until = markup(`until ${timeOf(outcome.endsAt)}`);
      const said = line('silence', `Silenced by ${click.author}`, until);
      return [...without('silence'), said, buttons(click)];
    }
    case 'worse': {
      // An ack or a silence of the warning has lapsed with it.
      const { severity } = outcome;
      const said = line('note', `It has become ${severity} since this message.`);
      return [...without('ack', 'silence'), said, buttons({ ...click, severity, heldBy: '' })];
    }
    case 'ended':
      return [...without(), line('note', 'This incident has ended.')];
  }
}

/** What to tell only the one who clicked, if the click did not do what they meant. */
export function asideFor(outcome: ClickOutcome): string | undefined {
  switch (outcome.result) {
    case 'taken':
      return `${outcome.by} has this already. Talk to them, or click Take over.`;
    case 'worse':
      return `Nothing was done, since it has become ${outcome.severity}. Look at it as it is now, and click again.`;
    case 'ended':
      return 'Nothing was done, since this incident has ended. If its trouble goes on, a later message tells of it.';
    default:
      return undefined;
  }
}
