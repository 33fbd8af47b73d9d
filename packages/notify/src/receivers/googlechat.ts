import { secretUrlSchema } from '@stallwatch/runtime';
import { z } from 'zod';
import { cardOf, COLOURS } from '../card.ts';
import { commandsWithin, defang, escapeHtml, inert, within } from '../markup.ts';
import { chatKeys, shouldBroadcast, THREADED_CHAT, type ReceiverType } from '../receiver.ts';

const configSchema = z.strictObject({
  type: z.literal('googlechat'),
  ...chatKeys,
  url: secretUrlSchema.describe("A space's webhook"),
});

/** Six texts of this length, at three bytes a character, stay under the limit of 32,000 bytes. */
const MAX_LENGTH = 1200;

const html = (text: string): string => escapeHtml(defang(text)).replaceAll('\n', '<br>');
const paragraph = (text: string): object => ({ textParagraph: { text } });

export const googlechat = {
  type: 'googlechat',
  configSchema,
  destination: ({ url }) => [url],
  capabilities: () => THREADED_CHAT,
  requests(config, message) {
    const card = cardOf(message);
    const url = new URL(config.url);
    url.searchParams.set('messageReplyOption', 'REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD');
    // A second request with this id makes no second message.
    url.searchParams.set('requestId', message.id);
    const commands = commandsWithin(MAX_LENGTH, card.commands, escapeHtml).replaceAll('\n', '<br>');
    const buttons = card.links.map((link) => ({
      text: link.label,
      onClick: { openLink: { url: link.url } },
    }));
    // Plain `text` has markup and no escape for it, so everything goes in a card.
    const widgets = [
      paragraph(
        `<b><font color="${COLOURS[card.tone]}">${within(300, card.title, html)}</font></b>`,
      ),
      paragraph(within(MAX_LENGTH, card.lead, html)),
      ...card.facts.map(({ label, lines }) =>
        paragraph(`<b>${label}</b><br>${within(MAX_LENGTH, lines.join('\n'), html)}`),
      ),
      ...(commands ? [paragraph(`<b>Run</b><br>${commands}`)] : []),
      ...(buttons.length > 0 ? [{ buttonList: { buttons } }] : []),
    ];
    const body = {
      fallbackText: within(300, card.title, inert),
      cardsV2: [{ cardId: message.id, card: { sections: [{ widgets }] } }],
      // Google Chat cannot show a reply in the whole space too, so a reminder or escalation starts a new thread.
      thread: { threadKey: shouldBroadcast(message) ? message.id : message.key },
    };
    return [{ url, body }];
  },
} satisfies ReceiverType<z.infer<typeof configSchema>>;
