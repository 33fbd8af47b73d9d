import { MINUTE, same, UserError } from '@stallwatch/core';
import {
  Http,
  keepSecret,
  monotonic,
  proxySchema,
  Queue,
  type BodyReader,
  type Environment,
  type Reply,
} from '@stallwatch/runtime';
import { joinUrl, type ErrorGuide } from '../../rest.ts';
import type { Config } from '../config.ts';
import { accessFor } from './access.ts';
import type { Access } from './kubeconfig.ts';
import { runPlugin, type Credential } from './plugin.ts';

export const GUIDE: ErrorGuide = {
  phrases: ['Unauthorized', 'etcdserver', 'too old'],
  hints: {
    401: 'The token or certificate is wrong, or has expired. One from `kubectl create token` lasts an hour.',
    410: 'It changed while it was being listed. The next poll lists it again.',
  },
};

export interface Ask {
  query?: Record<string, string | undefined>;
  signal: AbortSignal;
  timeout?: number;
  read?: BodyReader<void>;
}

interface Session {
  url: string;
  cluster: string;
  /** What `http` was made with. */
  settings: object;
  http: Http;
  headers: Record<string, string | undefined>;
  /** By the monotonic clock. */
  renewAt: number;
}

/** Sends GET requests to an API server, with credentials that are kept fresh. */
export class Api {
  /** As it was at the start. */
  readonly access: Access;
  #session: Session | undefined;
  #credential: Credential | undefined;
  readonly #logins = new Queue();

  constructor(
    private readonly config: Config,
    private readonly env: Environment,
  ) {
    this.access = accessFor(config, env);
  }

  /** Changes when the kubeconfig is replaced by that of another cluster, whose context has the same name. */
  get cluster(): string {
    return this.#session?.cluster ?? '';
  }

  async get(path: string, { query = {}, ...request }: Ask): Promise<Reply> {
    const send = ({ url: base, http, headers }: Session): Promise<Reply> => {
      const url = joinUrl(base, path);
      for (const [key, value] of Object.entries(query)) if (value) url.searchParams.set(key, value);
      return http.send(url, { headers, ...request });
    };
    const session = await this.#current(request.signal);
    const reply = await send(session);
    if (reply.status !== 401) return reply;
    // The token may have been rotated since it was read.
    const renewed = await this.#current(request.signal, session);
    return same([renewed.headers, renewed.settings], [session.headers, session.settings])
      ? reply
      : send(renewed);
  }

  async close(): Promise<void> {
    await this.#logins.idle();
    await this.#session?.http.close();
  }

  #current(signal: AbortSignal, refused?: Session): Promise<Session> {
    return this.#logins.run(async () => {
      const session = this.#session;
      if (session && session !== refused && monotonic() < session.renewAt) return session;
      if (session === refused) this.#credential = undefined;
      return (this.#session = await this.#logIn(signal));
    });
  }

  async #logIn(signal: AbortSignal): Promise<Session> {
    const { config, env } = this;
    const { timeout } = config;
    // The context stays the one that was current at the start, whatever `kubectl config use-context` has done since.
    const access = accessFor({ ...config, context: this.access.context }, env);
    if (access.plugin && (this.#credential?.expiresAt ?? 0) < Date.now() + 2 * MINUTE)
      this.#credential = await runPlugin(access.plugin, access, { env, timeout, signal });
    const credential = access.plugin && this.#credential;
    const token = access.token ?? credential?.token;
    const settings = {
      tls: { ...access.tls, ...credential?.tls, ...config.tls },
      proxy: config.proxy ?? proxyIn(access),
    };
    const kept = same(settings, this.#session?.settings) ? this.#session?.http : undefined;
    const http = kept ?? new Http({ timeout, ...settings });
    if (!kept) await this.#session?.http.close();
    const headers = {
      accept: 'application/json, */*',
      authorization: token && `Bearer ${keepSecret(token)}`,
      'impersonate-user': access.as,
    };
    const { url, tls } = access;
    return {
      url,
      cluster: `${url} ${tls.ca ?? ''}`,
      settings,
      http,
      headers,
      renewAt: monotonic() + MINUTE,
    };
  }
}

function proxyIn({ proxy, context = '' }: Access): Config['proxy'] {
  const { data } = proxySchema.safeParse(proxy);
  if (proxy && !data)
    throw new UserError(
      `The proxy-url of context ${context} must begin with http:// or https://. Give the source a \`proxy\` that does.`,
    );
  return data;
}
