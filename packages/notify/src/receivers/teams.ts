import { MINUTE } from '@stallwatch/core';
import { secretUrlSchema } from '@stallwatch/runtime';
import { z } from 'zod';
import { cardOf, type Card } from '../card.ts';
import { commandsWithin, inert, within } from '../markup.ts';
import { CHAT, chatKeys, type ReceiverType } from '../receiver.ts';

const configSchema = z.strictObject({
  type: z.literal('teams'),
  ...chatKeys,
  url: secretUrlSchema.describe(
    'The whole address of a Workflows flow that posts webhook requests to a channel',
  ),
});

const COLOURS: Record<Card['tone'], string> = {
  critical: 'attention',
  warning: 'warning',
  good: 'good',
  info: 'accent',
};

/** Five texts of this length, at three bytes a character, leave Teams room to add to them within its 28 KB. */
const MAX_LENGTH = 1100;

/** A TextRun, unlike a TextBlock, has no Markdown. */
const run = (text: string, style: object = {}): object => ({
  type: 'RichTextBlock',
  inlines: [{ type: 'TextRun', text, ...style }],
});

export const teams = {
  type: 'teams',
  configSchema,
  destination: ({ url }) => [url],
  // The webhook answers 202 before the flow posts, so the flow's own 429 never reaches us.
  capabilities: () => ({ ...CHAT, quota: { messages: 25, per: 5 * MINUTE } }),
  requests({ url }, message) {
    const card = cardOf(message);
    const commands = commandsWithin(MAX_LENGTH, card.commands);
    const content = {
      $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
      type: 'AdaptiveCard',
      version: '1.2',
      msteams: { width: 'Full' },
      body: [
        run(within(300, card.title, inert), {
          weight: 'bolder',
          size: 'medium',
          color: COLOURS[card.tone],
        }),
        run(within(MAX_LENGTH, card.lead, inert)),
        ...card.facts.flatMap(({ label, lines }) => [
          run(label, { weight: 'bolder' }),
          run(within(MAX_LENGTH, lines.join('\n'), inert)),
        ]),
        ...(commands ? [run(commands, { fontType: 'monospace' })] : []),
      ],
      actions: card.links.map((link) => ({
        type: 'Action.OpenUrl',
        title: link.label,
        url: link.url,
      })),
    };
    const attachments = [
      { contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content },
    ];
    return [{ url, body: { type: 'message', attachments } }];
  },
} satisfies ReceiverType<z.infer<typeof configSchema>>;
