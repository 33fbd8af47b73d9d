import { tryParseJson, retryAfter, secretSchema, secretUrlSchema } from '@stallwatch/runtime';
import { z } from 'zod';
import { buttonsFor, markup, plainText } from '../answers/slackBlocks.ts';
import { SlackButtons } from '../answers/slackButtons.ts';
import { cardOf, type Card } from '../card.ts';
import { commandsWithin, defang, escapeHtml, within } from '../markup.ts';
import {
  CHAT,
  chatKeys,
  shouldBroadcast,
  isNotice,
  THREADED_CHAT,
  type ReceiverType,
} from '../receiver.ts';

const configSchema = z
  .strictObject({
    type: z.literal('slack'),
    ...chatKeys,
    url: secretUrlSchema
      .optional()
      .describe(
        "An incoming webhook. With `token`, the address of `chat.postMessage`, if that is not Slack's own",
      ),
    token: secretSchema
      .optional()
      .describe("A bot's token with the scope `chat:write`, which gives threads"),
    channel: z
      .string()
      .optional()
      .describe('With `token`, a channel that the bot has been invited to'),
    appToken: secretSchema
      .optional()
      .describe(
        'An app-level token with the scope `connections:write`, which gives messages an Acknowledge and a Silence button',
      ),
  })
  .refine(
    ({ url, token, channel }) => (token ? channel : url && !channel),
    'give `url` for an incoming webhook, or `token` and `channel` for a bot. A webhook has its own channel',
  );

const replySchema = z.object({
  ok: z.boolean(),
  ts: z.string().optional(),
  error: z.string().default(''),
});
const TRANSIENT_ERRORS =
  /^(rate_?limited|service_unavailable|internal_error|fatal_error|request_timeout)$/;
const SETUP_ERRORS = /auth|token|scope|channel|archived|inactive/;
const ICONS: Record<Card['tone'], string> = {
  critical: '🔴',
  warning: '🟠',
  good: '🟢',
  info: '🔵',
};

/** Besides 3000 for each text, chat.postMessage refuses blocks that pass about 11,000 in all. */
const MAX_LENGTH = 1500;

function blocksOf(card: Card): object[] {
  const commands = commandsWithin(MAX_LENGTH, card.commands, escapeHtml);
  const links = card.links.map(({ label, url }) => `<${escapeHtml(url)}|${label}>`).join(' · ');
  return [
    { type: 'header', text: plainText(150, `${ICONS[card.tone]} ${card.title}`) },
    { type: 'section', text: plainText(MAX_LENGTH, card.lead) },
    ...card.facts.flatMap(({ label, lines }) => [
      { type: 'context', elements: [markup(`*${label}*`)] },
      { type: 'section', text: plainText(MAX_LENGTH, lines.join('\n')) },
    ]),
    ...(commands ? [{ type: 'section', text: markup(`\`\`\`\n${commands}\n\`\`\``) }] : []),
    ...(links ? [{ type: 'context', elements: [markup(links)] }] : []),
  ];
}

const POST_MESSAGE = 'https://slack.com/api/chat.postMessage';

/** The API is where `url` leads, so that `appToken` goes to no other service: for hooks.slack-gov.com, at slack-gov.com. */
function connectionsUrl({ url = POST_MESSAGE, token }: z.infer<typeof configSchema>): URL {
  const api = new URL(`${token ? '' : '/api/'}apps.connections.open`, url);
  if (!token) api.hostname = api.hostname.replace(/^hooks\./, '');
  return api;
}

export const slack = {
  type: 'slack',
  configSchema,
  destination: ({ url, token, channel }) => [url, token, channel],
  capabilities: ({ token }) => (token ? THREADED_CHAT : CHAT),
  answers: (config, http) =>
    config.appToken
      ? new SlackButtons(connectionsUrl(config), config.appToken, config, http)
      : undefined,
  requests({ url = POST_MESSAGE, token, channel, appToken }, message) {
    const card = cardOf(message);
    const body = {
      // What a phone shows before the message is opened.
      text: within(500, `${card.title}. ${card.lead}`, (text) => escapeHtml(defang(text))),
      mrkdwn: false,
      blocks: [...blocksOf(card), ...(appToken ? buttonsFor(message) : [])],
      unfurl_links: false,
      unfurl_media: false,
    };
    if (!token) return [{ url, body }];
    const thread = isNotice(message) ? undefined : message.thread;
    const placing = thread ? { thread_ts: thread, reply_broadcast: shouldBroadcast(message) } : {};
    return [
      {
        url,
        body: { ...body, channel, ...placing },
        headers: () => ({ authorization: `Bearer ${token}` }),
      },
    ];
  },
  interpretReply(reply, { token }) {
    // The Web API answers 200 whatever happened.
    const answer =
      token && reply.status === 200
        ? replySchema.safeParse(tryParseJson(reply.text)).data
        : undefined;
    if (!answer) return undefined;
    if (answer.ok) return { result: 'sent', thread: answer.ts };
    const error = `answered ${answer.error}`;
    if (TRANSIENT_ERRORS.test(answer.error))
      return { result: 'retry', error, waitMs: retryAfter(reply) };
    return {
      result: 'refused',
      forContent: !SETUP_ERRORS.test(answer.error),
      error: `${error}. Check that \`token\` has the scope chat:write, and that the bot is in \`channel\`.`,
    };
  },
} satisfies ReceiverType<z.infer<typeof configSchema>>;
