import { setMaxListeners } from 'node:events';
import { HOUR, messageOf, SECOND } from '@stallwatch/core';
import type { Agent, Dispatcher } from 'undici';
import { unlessAborted, withDeadline } from './deadline.ts';
import { dial } from './dial.ts';
import { isSecure } from './noProxy.ts';
import { proxyHeaders } from './proxy.ts';
import { textOf } from './replyBody.ts';
import {
  isRouteFailure,
  proxyError,
  routeFailed,
  Routes,
  type Route,
  type RouteOptions,
} from './routes.ts';
import { basicAuth } from './secrets.ts';
import { tlsOptions, type TlsConfig, type TlsOptions } from './tls.ts';
import { currentTrace } from './tracing.ts';

export interface HttpOptions extends RouteOptions {
  /** For a request on one route. */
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
const CONNECT_TIMEOUT = 10 * SECOND;

/**
 * An HTTP client with a timeout and a limit on reply size. It never follows a redirect, which could
 * send a secret to another host.
 */
export class Http {
  readonly #tls: TlsOptions;
  readonly #routes: Routes;
  /** The connections of each route. */
  readonly #agents = new Map<string, Agent>();
  readonly #closed = new AbortController();

  constructor(private readonly options: HttpOptions) {
    this.#tls = tlsOptions(options.tls);
    this.#routes = new Routes(options.socketPath ? { proxy: false } : options);
    setMaxListeners(0, this.#closed.signal);
  }

  async send<Content>(
    target: string | URL,
    request: HttpRequest<Content> = {},
  ): Promise<Reply<Content>> {
    const url = new URL(target);
    const deadline = {
      host: url.host,
      timeout: this.options.timeout,
      hint: 'Check the server and the way to it, or raise `timeout`.',
      signal: request.signal,
    };
    let directFailure: string | undefined;
    const attempt = (route: Route): Promise<Reply<Content>> =>
      withDeadline(deadline, (stop) => this.#exchange(url, route, request, stop)).catch(
        (error: unknown) => {
          if (route === 'direct') directFailure = messageOf(error);
          throw error;
        },
      );
    const reply = await this.#routes.take(url, attempt, mayBeProxyError);
    // The reply may be the proxy's error page, so keep the reason why the direct route failed.
    return reply.via && directFailure
      ? { ...reply, via: `${reply.via} (directly: ${directFailure})` }
      : reply;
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
    // Plain HTTP is forwarded, because Squid refuses CONNECT to port 80.
    const forwarder = route === 'direct' || isSecure(url) ? undefined : route;
    const sent = (await this.#agentFor(route)).request({
      origin: url.origin,
      path: (forwarder ? url.origin : '') + url.pathname + url.search,
      method: request.method ?? 'GET',
      headers: {
        'user-agent': 'stallwatch',
        'accept-encoding': 'gzip',
        traceparent: currentTrace(),
        authorization: basicAuth(url),
        ...(forwarder && proxyHeaders(forwarder)),
        ...request.headers,
      },
      body: request.body,
      signal: stop,
    });
    // undici notices an abort only once it has a connection.
    const response = await unlessAborted(sent, request.signal).catch((error: unknown) => {
      request.signal?.throwIfAborted();
      // With no reply at all, either the proxy or the server may be at fault. Try the other route.
      throw forwarder && !isRouteFailure(error) ? routeFailed(route, url, error) : error;
    });
    const read = await this.#read(response, request.read).catch((error: unknown) => {
      throw stop.aborted ? stop.reason : error;
    });
    const reply = { ...read, via: forwarder?.name };
    if (forwarder && isProxyError(reply))
      throw routeFailed(route, url, proxyError(forwarder, reply.status));
    return reply;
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

  async #agentFor(route: Route): Promise<Agent> {
    // Loaded on first use, so that commands which only read files start quickly.
    const { Agent } = await import('undici');
    const { signal } = this.#closed;
    signal.throwIfAborted();
    const { socketPath } = this.options;
    const timeout = Math.min(this.options.timeout, CONNECT_TIMEOUT);
    const key = route === 'direct' ? route : route.setting;
    const agent =
      this.#agents.get(key) ??
      new Agent({
        headersTimeout: 0,
        bodyTimeout: 0,
        connect: ({ protocol, host = '' }, done) =>
          void dial(new URL(`${protocol}//${host}`), {
            route,
            tls: this.#tls,
            socketPath,
            timeout,
            signal,
          }).then(
            (socket) => done(null, socket),
            (error: unknown) => done(error as Error, null),
          ),
      });
    this.#agents.set(key, agent);
    return agent;
  }
}

/** A demand to log in to the proxy, or an error page that Squid or Tinyproxy has marked as its own. */
const isProxyError = (reply: Reply): boolean =>
  reply.status === 407 ||
  (reply.status >= 400 &&
    (reply.header('x-squid-error') !== undefined ||
      /^tinyproxy/.test(reply.header('server') ?? '')));

/**
 * Other proxies deny a request with an unmarked page or a redirect. A JSON body or a 429 is taken
 * to come from the server.
 */
const mayBeProxyError = (reply: Reply): boolean =>
  reply.via !== undefined &&
  reply.status >= 300 &&
  reply.status !== 429 &&
  !reply.header('content-type')?.includes('json');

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
