import { secretUrlSchema } from '@stallwatch/runtime';
import { z } from 'zod';
import { cardOf, COLOURS } from '../card.ts';
import { commandsWithin, escapeMarkdown, inert, markdownLinks, within } from '../markup.ts';
import { CHAT, chatKeys, type ReceiverType } from '../receiver.ts';

const configSchema = z.strictObject({
  type: z.literal('mattermost'),
  ...chatKeys,
  url: secretUrlSchema.describe('An incoming webhook'),
  channel: z
    .string()
    .optional()
    .describe("Another channel than the webhook's own, unless the webhook is locked"),
});

export const mattermost = {
  type: 'mattermost',
  configSchema,
  destination: ({ url, channel }) => [url, channel],
  capabilities: () => CHAT,
  requests({ url, channel }, message) {
    const card = cardOf(message);
    const title = within(300, card.title, escapeMarkdown);
    const commands = commandsWithin(2000, card.commands);
    const text = [
      within(2000, card.lead, escapeMarkdown),
      ...card.facts.map(
        ({ label, lines }) => `**${label}**\n${within(2000, lines.join('\n'), escapeMarkdown)}`,
      ),
      commands && `\`\`\`sh\n${commands}\n\`\`\``,
      markdownLinks(card.links),
    ];
    const attachment = {
      fallback: within(300, card.title, inert),
      color: COLOURS[card.tone],
      text: text.filter(Boolean).join('\n\n'),
    };
    return [{ url, body: { channel, text: `**${title}**`, attachments: [attachment] } }];
  },
  interpretReply: ({ status }) =>
    status === 501
      ? {
          result: 'refused',
          error:
            'answered 501: incoming webhooks are switched off on the server. Enable them under Integrations in the System Console.',
        }
      : undefined,
} satisfies ReceiverType<z.infer<typeof configSchema>>;
