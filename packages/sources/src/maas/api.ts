import { randomUUID } from 'node:crypto';
import { MINUTE } from '@stallwatch/core';
import {
  faultOf,
  Http,
  keepSecret,
  monotonic,
  RemoteError,
  type BodyReader,
  type Environment,
  type Reply,
} from '@stallwatch/runtime';
import { itemsOf, joinUrl, jsonOf, listReader, type ErrorGuide } from '../rest.ts';
import type { Config } from './config.ts';
import { parseMachine, type Listed } from './schema.ts';

/** A query string's pairs. A key may come more than once. */
export type Query = [key: string, value: string][];

/** A listing costs MAAS a tenth of a second for each machine, so it gets this many times `timeout`. */
const LISTING_TIMEOUTS = 30;

const BAD_KEY =
  'Check `apiKey`, and that this machine’s clock is within five minutes of the server’s.';
const ERRORS: ErrorGuide = {
  phrases: [
    'Invalid API key',
    'Invalid access token',
    'Invalid signature',
    'Expired timestamp',
    'Unrecognised signature',
  ],
  hints: {
    'Invalid access token': 'Check `apiKey`: its second part is wrong, or the key was deleted.',
    'Invalid signature': 'Check `apiKey`: its third part is wrong.',
    'Expired timestamp': 'Set this machine’s clock to within five minutes of the server’s.',
    401: BAD_KEY,
    403: BAD_KEY,
    404: 'Check `url`. It usually ends in :5240/MAAS, and the server must be MAAS 2.0 or later.',
  },
};

/** Signed requests to MAAS's API 2.0. */
export class MaasApi {
  readonly #http: Http;
  readonly #slowHttp: Http;
  /** How far the server's clock is ahead of ours, once that has mattered. */
  #clockOffset = 0;

  constructor(
    private readonly config: Config,
    env: Environment,
  ) {
    this.#http = new Http({ ...config, env });
    this.#slowHttp = new Http({ ...config, env, timeout: LISTING_TIMEOUTS * config.timeout });
  }

  async get(path: string, signal: AbortSignal, query: Query = []): Promise<unknown> {
    return parseReply(await this.send(path, signal, query));
  }

  /** As `get`, for what a poll can do without. Gives nothing if the request fails. */
  tryGet(path: string, signal: AbortSignal): Promise<unknown> {
    return this.get(path, signal).catch(() => undefined);
  }

  send<Content>(
    path: string,
    signal: AbortSignal,
    query: Query = [],
    read?: BodyReader<Content>,
  ): Promise<Reply<Content>> {
    return this.#send(this.#http, path, query, { signal, read });
  }

  /** The machines with these ids, which must be few. */
  async machinesById(ids: string[], signal: AbortSignal, filter: Query = []): Promise<Listed[]> {
    const query: Query = [...filter, ...ids.map((id): Query[number] => ['id', id])];
    return this.#machines(this.#http, query, signal);
  }

  /** The machines that fit a filter, however many they are. */
  async listMachines(filter: Query, signal: AbortSignal): Promise<Listed[]> {
    const started = monotonic();
    try {
      return await this.#machines(this.#slowHttp, filter, signal);
    } catch (cause) {
      const took = monotonic() - started;
      if (took < this.config.timeout || signal.aborted) throw cause;
      // MAAS finishes a request that we or a proxy have given up on. To ask again now would double its load.
      const { error, hint } = faultOf(cause);
      throw new RemoteError(error, hint, { cause, retryAfterMs: Math.max(2 * took, 5 * MINUTE) });
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#http.close(), this.#slowHttp.close()]);
  }

  async #machines(http: Http, query: Query, signal: AbortSignal): Promise<Listed[]> {
    const read = listReader('MAAS', parseMachine);
    return itemsOf(await this.#send(http, 'machines/', query, { signal, read }), 'MAAS', ERRORS);
  }

  async #send<Content>(
    http: Http,
    path: string,
    query: Query,
    request: { signal: AbortSignal; read?: BodyReader<Content> },
  ): Promise<Reply<Content>> {
    const url = joinUrl(this.config.url.replace(/\/api\/2\.0\/?$/, ''), `api/2.0/${path}`);
    for (const [key, value] of query) url.searchParams.append(key, value);
    const send = (): Promise<Reply<Content>> => {
      const authorization = oauthHeader(this.config.apiKey, Date.now() + this.#clockOffset);
      return http.send(url, { ...request, headers: { authorization, accept: 'application/json' } });
    };
    const signedWith = this.#clockOffset;
    const reply = await send();
    // MAAS refuses a request whose time is five minutes behind its own, so we take up its clock.
    const offset = Date.parse(reply.header('date') ?? '') - Date.now();
    if (reply.status !== 401 || !(Math.abs(offset - signedWith) > MINUTE)) return reply;
    this.#clockOffset = offset;
    return send();
  }
}

export const parseReply = (reply: Reply): unknown => jsonOf(reply, 'MAAS', ERRORS);

function oauthHeader(apiKey: string, now: number): string {
  const [consumer = '', token = '', secret = ''] = apiKey.split(':');
  const fields = {
    version: '1.0',
    signature_method: 'PLAINTEXT',
    consumer_key: consumer,
    token,
    // OAuth encodes the secret once in the signature, and again in the header.
    signature: `&${keepSecret(encodeURIComponent(secret))}`,
    nonce: randomUUID(),
    timestamp: String(Math.floor(now / 1000)),
  };
  const pairs = Object.entries(fields).map(
    ([name, value]) => `oauth_${name}="${encodeURIComponent(value)}"`,
  );
  return `OAuth ${pairs.join(', ')}`;
}
