import { setMaxListeners } from 'node:events';
import { HOUR, SECOND } from '@stallwatch/core';
import type { Dispatcher } from 'undici';
import { unlessAborted, withDeadline } from './deadline.ts';
import { textOf } from './replyBody.ts';
import { failedOn, proxyRefused } from './routeErrors.ts';
import { forwards, routeTo, type Route, type RouteOptions } from './routes.ts';
import { basicAuth } from '../telemetry/secrets.ts';
import { tlsOptions, type TlsConfig, type TlsOptions } from './tls.ts';
import { currentTrace } from '../telemetry/tracing.ts';

export interface HttpOptions extends RouteOptions {
  /** For one request. */
  timeout: number;
  tls?: TlsConfig;
  socketPath?: string;
  maxReplyBytes?: number;
  /** Only the status matters, so a truncated, damaged or oversized body is not an error. */
  bodyOptional?: boolean;
}

interface HttpRequest<Content> {
  method?: 'GET' | 'POST' | 'DELETE';
  headers?: Record<string, string | undefined>;
  body?: string;
  signal?: AbortSignal;
  /** In place of the client's, for a reply that is meant to last. */
  timeout?: number;
  /** Reads the body of a 2xx reply as it arrives, for one that may be too large to hold. */
  read?: BodyReader<Content>;
}

export type BodyReader<Content> = (pieces: AsyncIterable<string>) => Promise<Content>;

export interface Reply<Content = unknown> {
  status: number;
  text: string;
  /** What the request's `read` made of the body. `text` is then empty. */
  content?: Content;
  header(name: string): string | undefined;
  /** The proxy that forwarded the request, and so may have answered in the server's place. */
  via?: string;
}

/** Under the longest string that Node can hold. */
const MAX_REPLY_BYTES = 500 * 2 ** 20;

/**
 * An HTTP client with a timeout and a limit on reply size. It never follows a redirect, which could
 * send a secret to another host.
 */
export class Http {
  readonly #tls: TlsOptions;
  /** By origin. */
  readonly #agents = new Map<string, Dispatcher>();
  readonly #closed = new AbortController();

  constructor(private readonly options: HttpOptions) {
    this.#tls = tlsOptions(options.tls);
    setMaxListeners(0, this.#closed.signal);
  }

  async send<Content>(
    target: string | URL,
    request: HttpRequest<Content> = {},
  ): Promise<Reply<Content>> {
    const url = new URL(target);
    const deadline = {
      host: url.host,
      timeout: request.timeout ?? this.options.timeout,
      hint: 'Check the server and the way to it, or raise `timeout`.',
      signal: request.signal,
    };
    const route = this.options.socketPath ? {} : routeTo(url, this.options);
    return withDeadline(deadline, (stop) => this.#exchange(url, route, request, stop));
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.all([...this.#agents.values()].map((agent) => agent.destroy()));
  }

  async #exchange<Content>(
    url: URL,
    route: Route,
    request: HttpRequest<Content>,
    stop: AbortSignal,
  ): Promise<Reply<Content>> {
    const sent = (await this.#agentFor(url, route)).request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: request.method ?? 'GET',
      headers: {
        'user-agent': 'stallwatch',
        'accept-encoding': 'gzip',
        traceparent: currentTrace(),
        authorization: basicAuth(url),
        ...request.headers,
      },
      body: request.body,
      signal: stop,
      // `timeout` is the only limit. undici's own would end a long MAAS listing after five minutes.
      headersTimeout: 0,
      bodyTimeout: 0,
    });
    // undici notices an abort only once it has a connection.
    const response = await unlessAborted(sent, request.signal).catch((error: unknown) => {
      request.signal?.throwIfAborted();
      throw failedOn(route, url, error);
    });
    const reply = await this.#read(response, request.read).catch((error: unknown) => {
      throw stop.aborted ? stop.reason : error;
    });
    const { proxy } = route;
    if (!proxy || !forwards(proxy, url)) return reply;
    if (isProxyError(reply)) throw failedOn(route, url, proxyRefused(proxy, reply.status));
    return { ...reply, via: proxy.name };
  }

  async #read<Content>(
    { statusCode: status, headers, body }: Dispatcher.ResponseData,
    read: BodyReader<Content> | undefined,
  ): Promise<Reply<Content>> {
    const header = (name: string): string | undefined => [headers[name] ?? []].flat()[0];
    const pieces = textOf(body, {
      encoding: header('content-encoding') ?? '',
      limit: this.options.maxReplyBytes ?? MAX_REPLY_BYTES,
      // An error status is still worth reporting when its body cannot be read.
      lenient: this.options.bodyOptional === true || status >= 300,
    });
    if (read && status < 300) return { status, text: '', content: await read(pieces), header };
    let text = '';
    for await (const piece of pieces) text += piece;
    return { status, text, header };
  }

  async #agentFor(url: URL, route: Route): Promise<Dispatcher> {
    const { agentFor } = await import('./agents.ts');
    const { signal } = this.#closed;
    signal.throwIfAborted();
    const { socketPath, timeout } = this.options;
    const agent =
      this.#agents.get(url.origin) ??
      agentFor(route, url, { tls: this.#tls, socketPath, timeout, signal });
    this.#agents.set(url.origin, agent);
    return agent;
  }
}

/** An error page that Squid or Tinyproxy has marked as its own. */
const isProxyError = (reply: Reply): boolean =>
  reply.status >= 400 &&
  (reply.header('x-squid-error') !== undefined || /^tinyproxy/.test(reply.header('server') ?? ''));

/** `answered 503`, with the proxy that may have been the one to say so. */
export const answered = ({ status, via }: Reply): string =>
  `answered ${status}${via ? ` through the proxy ${via}` : ''}`;

/** The longest wait that a server can ask of us, so that one bad reply cannot stop us for days. */
export const MAX_RETRY_AFTER = HOUR;

/** The reply's Retry-After in milliseconds, up to `MAX_RETRY_AFTER`. */
export function retryAfter(reply: Reply): number | undefined {
  const value = reply.header('retry-after');
  if (!value) return undefined;
  const ms = Number.isNaN(Number(value)) ? Date.parse(value) - Date.now() : Number(value) * SECOND;
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(0, Math.ceil(ms)), MAX_RETRY_AFTER);
}
