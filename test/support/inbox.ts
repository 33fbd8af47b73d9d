import { Simulator } from '@stallwatch/simulator';

const length = (text) => [...(text ?? '')].length;
const bytes = (text) => Buffer.byteLength(text);

/** Each service's documented limits. A check gives what is wrong with a request, if anything. */
const CHECKS = {
  slack({ blocks, text }) {
    if (!text || length(text) > 4000 || blocks.length > 50) return 'invalid_payload';
    // Undocumented: users report refusals from a little over 11,000.
    if (length(JSON.stringify(blocks)) > 11_000) return 'msg_blocks_too_long';
    const fits = ({ type, text, elements }) =>
      type === 'context' || type === 'actions'
        ? elements.length <= (type === 'context' ? 10 : 25)
        : length(text.text) >= 1 && length(text.text) <= (type === 'header' ? 150 : 3000);
    return !blocks.every(fits) && 'invalid_blocks';
  },
  mattermost: ({ text, attachments, blocks }) =>
    (blocks || !text || length(text + attachments[0].text) > 16_383) && 'would be split or ignored',
  // Teams adds to a card before it counts 28,672 bytes: one of 24,453 was reported as too large.
  teams: ({ type, attachments }, { body }) =>
    (type !== 'message' ||
      attachments[0].content.type !== 'AdaptiveCard' ||
      bytes(body) > 22_000) &&
    'not a card of at most 28 KB',
  discord({ content, embeds }, { url }) {
    const [{ title = '', description, fields }] = embeds;
    const all = title + description + fields.map(({ name, value }) => name + value).join('');
    const fieldsFit =
      fields.length <= 25 &&
      fields.every(({ value }) => length(value) >= 1 && length(value) <= 1024);
    const fits =
      length(content) <= 2000 &&
      length(title) <= 256 &&
      length(description) <= 4096 &&
      fieldsFit &&
      length(all) <= 6000;
    return (!fits || url.searchParams.get('wait') !== 'true') && 'Invalid Form Body';
  },
  googlechat: ({ cardsV2 }, { body }) =>
    (!cardsV2[0].cardId || bytes(body) > 32_000) && 'INVALID_ARGUMENT',
  pagerduty({ routing_key: key, event_action: action, dedup_key: dedup, payload }, { body }) {
    const described =
      action !== 'trigger' ||
      (length(payload.summary) <= 1024 &&
        payload.source &&
        /^(critical|error|warning|info)$/.test(payload.severity));
    return (
      (key.length !== 32 || length(dedup) > 255 || !described || bytes(body) > 512_000) &&
      'Event object is invalid'
    );
  },
  alertmanager: (alerts) =>
    alerts.some(({ labels, startsAt, endsAt }) => !labels.alertname || !(startsAt <= endsAt)) &&
    'invalid alert',
  webhook: () => false,
};

/** Documented rate limits, and the status past them. A Teams webhook accepts what its flow then drops. */
const RATES = {
  teams: { most: 25, per: 300_000, status: 202 },
  googlechat: { most: 60, per: 60_000, status: 429 },
  pagerduty: { most: 120, per: 60_000, status: 429 },
};

export const RECEIVER_TYPES = Object.keys(CHECKS);

/** A local stand-in for a chat or paging service, which refuses what the real one documents that it would. */
export class Inbox extends Simulator {
  /** The bodies that it took, and why it refused any. */
  messages = [];
  refusals = [];
  #takenAt = [];
  #requestIds = new Set();

  constructor(type = 'webhook') {
    super();
    this.type = type;
  }

  receiver(more = {}) {
    const key = this.type === 'pagerduty' ? { routingKey: 'k'.repeat(32) } : {};
    return {
      name: this.type,
      type: this.type,
      url: `${this.origin}/hook/a-secret-path-of-some-length`,
      ...key,
      ...more,
    };
  }

  /** For a webhook: `kind name` for each alert in each message. */
  get heard() {
    return this.messages.flatMap(({ type, data }) =>
      data.alerts.map(({ subject }) => `${type.replace('alert.', '')} ${subject.name}`),
    );
  }

  /** For PagerDuty: the keys of its open incidents. */
  get open() {
    const keys = new Set();
    for (const { event_action: action, dedup_key: key } of this.messages)
      if (action !== 'acknowledge') keys[action === 'trigger' ? 'add' : 'delete'](key);
    return keys;
  }

  answer(call) {
    const body = JSON.parse(call.body);
    const problem = CHECKS[this.type](body, call);
    if (problem) {
      this.refusals.push(problem);
      return { status: 400, body: problem };
    }
    const rate = RATES[this.type];
    if (rate && this.#takenAt.at(-rate.most) > this.now() - rate.per) {
      this.refusals.push('over the rate limit');
      return { status: rate.status, body: '' };
    }
    const requestId = this.type === 'googlechat' && call.url.searchParams.get('requestId');
    if (requestId && this.#requestIds.has(requestId)) return { body: {} };
    this.#requestIds.add(requestId);
    this.#takenAt.push(this.now());
    this.messages.push(body);
    if (this.type === 'slack' && call.headers.authorization)
      return { body: { ok: true, ts: `1700000000.${this.messages.length}` } };
    return { status: this.type === 'pagerduty' || this.type === 'teams' ? 202 : 200, body: 'ok' };
  }
}
