import { Inbox } from './inbox.ts';

const SERVICE = { id: 'PSERVICE', type: 'service', name: 'stallwatch' };
const DETAILS = {
  user: { email: 'someone@example.com' },
  service: { escalation_policy: { id: 'PPOLICY', type: 'escalation_policy_reference' } },
};

/** A stand-in for PagerDuty's Events API, and for `GET /incidents` as its OpenAPI document describes it. */
export class PagerDuty extends Inbox {
  apiKey = 'u+simulated-rest-key';
  incidents = [];
  pageSize = 25;

  constructor() {
    super('pagerduty');
  }

  receiver(more = {}) {
    return super.receiver({ apiKey: this.apiKey, apiUrl: this.origin, groupWait: '0s', ...more });
  }

  get reads() {
    return this.calls.filter(({ method }) => method === 'GET');
  }

  #openWith = (key) => this.incidents.find((one) => one.key === key && one.status !== 'resolved');

  trigger(key) {
    if (!this.#openWith(key)) this.incidents.push({ key, status: 'triggered', acks: [] });
  }

  /** Without a name, it is the service that does, as for an event. */
  acknowledge(key, name) {
    const by = name ? { id: `P${name.length}`, type: 'user', name } : SERVICE;
    const incident = this.#openWith(key);
    if (!incident) return;
    incident.status = 'acknowledged';
    incident.acks.push({ at: this.time, by });
  }

  /** As a timeout does, with `triggered`, or a person or an event, with `resolved`. */
  set(key, status) {
    Object.assign(this.#openWith(key) ?? {}, { status, acks: [] });
  }

  answer(call) {
    if (call.method === 'GET') return this.#list(call);
    const reply = super.answer(call);
    const { event_action: action, dedup_key: key } = JSON.parse(call.body);
    if (reply.status !== 202) return reply;
    if (action === 'resolve') this.set(key, 'resolved');
    else this[action](key);
    return reply;
  }

  #list({ url: { pathname, searchParams: query }, headers }) {
    if (headers.authorization !== `Token token=${this.apiKey}`) return { status: 401, body: '' };
    if (pathname !== '/incidents') return { status: 404, body: { error: { code: 2100 } } };
    const key = query.get('incident_key');
    const offset = Number(query.get('offset'));
    const limit = Math.min(Number(query.get('limit') ?? 25), this.pageSize);
    const all = this.incidents.filter((one) => key === null || one.key === key);
    const isInFull = query.getAll('include[]').includes('acknowledgers');
    const shown = ({ id, type, name }) =>
      isInFull
        ? { id, type, name, summary: name, ...DETAILS[type] }
        : { id, type: `${type}_reference`, summary: name };
    // An incident that was made from an event does not show its key.
    const incidents = all.slice(offset, offset + limit).map((one) => ({
      id: `Q${this.incidents.indexOf(one)}`,
      type: 'incident',
      status: one.status,
      acknowledgements: one.acks.map(({ at, by }) => ({ at, acknowledger: shown(by) })),
    }));
    return { body: { incidents, offset, limit, more: offset + limit < all.length, total: null } };
  }
}
