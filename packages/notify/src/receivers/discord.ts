import { SECOND } from '@stallwatch/core';
import { tryParseJson, MAX_RETRY_AFTER, secretUrlSchema } from '@stallwatch/runtime';
import { z } from 'zod';
import { cardOf, COLOURS } from '../card.ts';
import { commandsWithin, escapeMarkdown, markdownLinks, within } from '../markup.ts';
import { CHAT, chatKeys, type ReceiverType } from '../receiver.ts';

const configSchema = z.strictObject({
  type: z.literal('discord'),
  ...chatKeys,
  url: secretUrlSchema.describe(
    "A channel's webhook. For a forum channel or a thread, add `?thread_id=ID`",
  ),
});

/** Five texts of this length, plus the links, stay under Discord's 6000 characters per embed. */
const MAX_LENGTH = 950;

export const discord = {
  type: 'discord',
  configSchema,
  destination: ({ url }) => [url],
  capabilities: () => CHAT,
  requests(config, message) {
    const card = cardOf(message);
    const url = new URL(config.url);
    // Without this the answer is 204 even if the message was not saved.
    url.searchParams.set('wait', 'true');
    const commands = commandsWithin(MAX_LENGTH, card.commands);
    const embed = {
      color: parseInt(COLOURS[card.tone].slice(1), 16),
      description: `${within(MAX_LENGTH, card.lead, escapeMarkdown)}\n${markdownLinks(card.links)}`,
      fields: [
        ...card.facts.map(({ label, lines }) => ({
          name: label,
          value: within(MAX_LENGTH, lines.join('\n'), escapeMarkdown),
        })),
        ...(commands ? [{ name: 'Run', value: `\`\`\`sh\n${commands}\n\`\`\`` }] : []),
      ],
    };
    // An embed's title would show the backslashes, and people can switch embeds off.
    const content = `**${within(300, card.title, escapeMarkdown)}**`;
    return [{ url, body: { content, embeds: [embed], allowed_mentions: { parse: [] } } }];
  },
  interpretReply(reply) {
    const wait = z.object({ retry_after: z.number() }).safeParse(tryParseJson(reply.text))
      .data?.retry_after;
    if (reply.status === 429 && wait) {
      const waitMs = Math.min(wait * SECOND, MAX_RETRY_AFTER);
      return { result: 'retry', error: 'answered 429', waitMs };
    }
    if (reply.status >= 300 || reply.header('x-ratelimit-remaining') !== '0') return undefined;
    return {
      result: 'sent',
      waitMs: (Number(reply.header('x-ratelimit-reset-after')) || 1) * SECOND,
    };
  },
} satisfies ReceiverType<z.infer<typeof configSchema>>;
