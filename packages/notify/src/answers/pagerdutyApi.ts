import { maxBy, MINUTE, SECOND, truncate } from '@stallwatch/core';
import {
  answered,
  MAX_RETRY_AFTER,
  monotonic,
  pause,
  Queue,
  RemoteError,
  retryAfter,
  tryParseJson,
  type Http,
  type Reply,
} from '@stallwatch/runtime';
import { z } from 'zod';
import type { Answers, Standing } from './answers.ts';

/** A key may make 960 requests a minute, and may have other users. We take a quarter of that. */
const SPACING = SECOND / 4;
/** A key has one incident for each service and each time that it was resolved there, so seldom a second page. */
const MAX_PAGES = 10;

const acknowledgementSchema = z.object({
  at: z.string(),
  acknowledger: z.object({
    id: z.string(),
    type: z.string(),
    name: z.string().nullish(),
    summary: z.string().nullish(),
  }),
});

const pageSchema = z.object({
  incidents: z.array(
    z.object({ status: z.string(), acknowledgements: z.array(acknowledgementSchema).nullish() }),
  ),
  more: z.boolean().nullish(),
});
type Page = z.infer<typeof pageSchema>;

/** Reads acks from PagerDuty's REST API. */
export class PagerDutyApi implements Answers {
  /** All sites share the key's rate limit. */
  readonly #requests = new Queue();
  #nextAt = 0;

  constructor(
    private readonly url: URL,
    private readonly key: string,
    private readonly http: Http,
  ) {}

  async check(signal: AbortSignal): Promise<string> {
    await this.#list({ limit: '1' }, signal);
    return 'PagerDuty accepts `apiKey`, for reading acks.';
  }

  /** It asks for each key by itself, since a listed incident that has alerts does not show their keys. */
  async standingOf(key: string, signal: AbortSignal): Promise<Standing | undefined> {
    // Without `date_range`, an incident that is a month old is left out.
    const query = { incident_key: key, date_range: 'all', 'include[]': 'acknowledgers' };
    const incidents: Page['incidents'] = [];
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const page = await this.#list({ ...query, offset: String(incidents.length) }, signal);
      incidents.push(...page.incidents);
      if (!page.more) break;
    }
    if (incidents.length === 0) return undefined;
    // An ack that we sent through the Events API is the service's.
    const acks = incidents
      .flatMap(
        ({ status, acknowledgements }) => (status === 'acknowledged' && acknowledgements) || [],
      )
      .filter(({ acknowledger }) => /^user(_reference)?$/.test(acknowledger.type));
    const latest = maxBy(acks, ({ at }) => Date.parse(at));
    return {
      ack: latest && ackOf(latest),
      isPaging: incidents.some(({ status }) => status === 'triggered'),
    };
  }

  #list(query: Record<string, string>, signal: AbortSignal): Promise<Page> {
    const url = new URL(this.url);
    url.search = new URLSearchParams(query).toString();
    const headers = {
      accept: 'application/vnd.pagerduty+json;version=2',
      'content-type': 'application/json',
      authorization: `Token token=${this.key}`,
    };
    return this.#requests.run(async () => {
      await pause(Math.max(0, this.#nextAt - monotonic()), signal);
      this.#nextAt = monotonic() + SPACING;
      const reply = await this.http.send(url, { headers, signal });
      if (reply.status === 429) this.#nextAt = monotonic() + Math.max(SPACING, waitAskedBy(reply));
      const page = pageSchema.safeParse(tryParseJson(reply.text)).data;
      if (reply.status === 200 && page) return page;
      throw new RemoteError(`${url.host} ${answered(reply)}`, adviceFor(reply));
    });
  }
}

function ackOf({ at, acknowledger }: z.infer<typeof acknowledgementSchema>): Standing['ack'] {
  const { id, name, summary } = acknowledger;
  const author = truncate(name || summary || id, 200);
  return { id: `${id} ${Date.parse(at)}`, author, comment: 'acknowledged in PagerDuty' };
}

function waitAskedBy(reply: Reply): number {
  const reset = Number(reply.header('ratelimit-reset')) * SECOND;
  return reset >= 0 ? Math.min(reset, MAX_RETRY_AFTER) : (retryAfter(reply) ?? MINUTE);
}

function adviceFor({ status }: Reply): string {
  if (status === 429) return 'Others use up the rate limit of `apiKey`. Give stallwatch its own.';
  if (status >= 500) return "Check PagerDuty's own status.";
  return status >= 401 && status <= 403
    ? 'Check that `apiKey` is a REST API key that may read incidents, and not an integration key.'
    : "That is no list of incidents. Check that `apiUrl` is the address of PagerDuty's REST API.";
}
