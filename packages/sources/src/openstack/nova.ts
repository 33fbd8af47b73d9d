import {
  Http,
  monotonic,
  RemoteError,
  tryParseJson,
  type Environment,
  type Reply,
} from '@stallwatch/runtime';
import { z } from 'zod';
import { joinUrl, jsonOf, type ErrorGuide } from '../rest.ts';
import { instant, lenient, text, type Malformed } from '../wire.ts';
import { besideNova, type NovaSession } from './catalog.ts';
import type { Cloud } from './clouds.ts';
import type { Config } from './config.ts';
import { Keystone } from './keystone.ts';
import { serverSchema, serviceSchema, type Service, type Stop } from './schema.ts';

/** The first microversion that lists the servers of a cell that is down, as stubs. */
const MICROVERSION = 69;
/** The first that can list the providers with a trait. */
const PLACEMENT_VERSION = 'placement 1.18';
/** Enough for a few lines to be left after the blank ones. */
const CONSOLE_LINES = 50;
const MAX_PAGES = 5000;
const ERRORS: ErrorGuide = {
  phrases: [
    "Policy doesn't allow",
    'The request you have made requires authentication',
    'Unexpected API Error',
  ],
  hints: {
    401: 'Nova refuses a fresh token. If the credential has access rules, they must allow GET on /v2.1/ and /v2.1/servers/**, and Nova must set `service_type` under [keystone_authtoken].',
    403: 'Check the roles of the user. `allProjects` needs an administrator.',
  },
};

/** Adds `updated`, which only the client needs, to tell one failure of a server from the next. */
const novaServerSchema = serverSchema.extend({ updated: text });
export type NovaServer = z.infer<typeof novaServerSchema>;
export type Listed = NovaServer | Malformed<'id'>;

export const linksSchema = z.array(z.object({ rel: z.string(), href: z.string() })).nullish();

/** Behind a proxy the link to the next page may name the wrong host, so only its marker is used. */
export function nextMarker(links: z.infer<typeof linksSchema>): string | null {
  const next = links?.find(({ rel }) => rel === 'next')?.href;
  return next ? new URL(next, 'http://nova').searchParams.get('marker') : null;
}

/** A policy refuses with 403, and a credential's access rule with 401. */
export const isRefusal = (reply: Reply | undefined): boolean =>
  reply?.status === 401 || reply?.status === 403;

const pageSchema = z.object({
  servers: z.array(lenient(novaServerSchema, 'id')),
  servers_links: linksSchema,
});

/** Newest first. An action that Nova began by itself has no user. */
const actionsSchema = z.object({
  instanceActions: z.array(
    z.object({ action: text, user_id: z.string().nullable(), start_time: text }),
  ),
});

const hostSchema = serviceSchema.omit({ binary: true });

export interface Listing {
  servers: Listed[];
  /** By Nova's clock, and no later than the truth. Unset if the reply has no `Date`. */
  beganAt: number | undefined;
}

export class Nova {
  readonly #http: Http;
  readonly #keystone: Keystone<NovaSession>;
  #microversion: number | undefined;
  #mayReadServices = true;
  /** The project of the last login. */
  project: NovaSession['project'] | undefined;
  /** By Nova's clock, when it last listed servers. */
  now: number | undefined;

  constructor(
    private readonly config: Config,
    cloud: Cloud,
    env: Environment,
  ) {
    this.#http = new Http({ timeout: config.timeout, tls: cloud.tls, proxy: config.proxy, env });
    this.#keystone = new Keystone(cloud, this.#http, besideNova);
  }

  /** With any `filter`, as with `limit`, Nova silently leaves out a cell that is down. */
  async list(filter: Record<string, string>, signal: AbortSignal, restarts = 2): Promise<Listing> {
    this.#microversion ??= await this.#negotiate(signal);
    const started = monotonic();
    const servers = new Map<unknown, Listed>();
    let beganAt: number | undefined;
    let marker: string | null = null;
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const query = new URLSearchParams({
        ...filter,
        ...(this.config.allProjects && { all_tenants: '1' }),
        ...(marker && { marker }),
      });
      const reply = await this.#get(`servers/detail?${query.toString()}`, signal);
      // The server that marks the next page was archived between two pages.
      if (marker && reply.status === 400 && restarts > 0)
        return this.list(filter, signal, restarts - 1);
      const page = pageSchema.safeParse(jsonOf(reply, "Nova's list of servers", ERRORS)).data;
      if (!page) break;
      const date = instant(reply.header('date'));
      this.now = date;
      beganAt ??= date && date - (monotonic() - started);
      for (const server of page.servers) servers.set(server.id ?? server, server);
      marker = nextMarker(page.servers_links);
      if (!marker) return { servers: [...servers.values()], beganAt };
    }
    throw new RemoteError(
      "Nova's list of servers could not be understood",
      'Check the compute endpoint in the catalog.',
    );
  }

  /** One server, or nothing if Nova cannot tell. */
  async show(id: string, signal: AbortSignal): Promise<NovaServer | 'deleted' | undefined> {
    const reply = await this.#get(`servers/${encodeURIComponent(id)}`, signal).catch(
      () => undefined,
    );
    // A proxy that has lost its backend says 404 too, but not in Nova's words.
    if (reply?.status === 404 && reply.text.includes('itemNotFound')) return 'deleted';
    return z.object({ server: novaServerSchema }).safeParse(tryParseJson(reply?.text ?? '')).data
      ?.server;
  }

  /** The `host_status` of each compute host, or nothing if Nova does not tell. */
  async hostStatuses(signal: AbortSignal): Promise<Map<string, string> | undefined> {
    if (!this.#mayReadServices) return undefined;
    const reply = await this.#get('os-services?binary=nova-compute', signal).catch(() => undefined);
    // An access rule refuses with 401, which would cost a login at every poll.
    if (isRefusal(reply)) this.#mayReadServices = false;
    const services = z
      .object({ services: z.array(hostSchema) })
      .safeParse(tryParseJson(reply?.text ?? '')).data?.services;
    return services && new Map(services.map((service) => [service.host, hostStatusOf(service)]));
  }

  /** A server's last stop, or nothing if it has had none. */
  async lastStop(
    id: string,
    signal: AbortSignal,
  ): Promise<Stop | 'refused' | 'failed' | undefined> {
    const path = `servers/${encodeURIComponent(id)}/os-instance-actions`;
    const reply = await this.#get(path, signal).catch(() => undefined);
    if (isRefusal(reply)) return 'refused';
    const actions = actionsSchema.safeParse(tryParseJson(reply?.text ?? '')).data?.instanceActions;
    if (!actions) return 'failed';
    const stop = actions.find(({ action }) => action === 'stop');
    // The time is in UTC, and does not say so.
    const at = instant(stop?.start_time?.replace(/Z?$/, 'Z'));
    return stop && at ? { by: stop.user_id ? 'user' : 'nova', at } : undefined;
  }

  /** Asks any API with Nova's login. It gives nothing if the catalog lacks that API. */
  async getFrom(
    api: keyof NovaSession['urls'],
    path: string,
    signal: AbortSignal,
  ): Promise<Reply | undefined> {
    const base = (await this.#keystone.session(signal)).urls[api];
    const headers =
      api === 'placement' ? { 'openstack-api-version': PLACEMENT_VERSION } : undefined;
    return base === undefined
      ? undefined
      : this.#send(() => joinUrl(base, path), signal, { headers });
  }

  /** The end of a server's console. Nova gives it only to a POST, which changes nothing. */
  consoleOf(id: string, signal: AbortSignal): Promise<Reply> {
    const path = `servers/${encodeURIComponent(id)}/action`;
    return this.#send(({ urls }) => joinUrl(urls.nova, path), signal, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ 'os-getConsoleOutput': { length: CONSOLE_LINES } }),
    });
  }

  close(): Promise<void> {
    return this.#http.close();
  }

  async #negotiate(signal: AbortSignal): Promise<number> {
    const json = jsonOf(await this.#get('', signal), 'Nova', ERRORS);
    const newest = z.object({ version: z.object({ version: z.string() }) }).safeParse(json).data
      ?.version.version;
    return Math.min(MICROVERSION, Number(newest?.split('.')[1] ?? 1));
  }

  /** The empty path is the version document. */
  #get(path: string, signal: AbortSignal): Promise<Reply> {
    // The catalog's URL may go on with a project id, under which there is no version document.
    const root = (url: string): string => url.replace(/(\/v2(\.1)?)\/.*$/, '$1');
    return this.#send(({ urls }) => joinUrl(path ? urls.nova : root(urls.nova), path), signal);
  }

  async #send(
    urlIn: (session: NovaSession) => URL,
    signal: AbortSignal,
    request: { method?: 'POST'; headers?: Record<string, string>; body?: string } = {},
  ): Promise<Reply> {
    return this.#keystone.send(signal, (session) => {
      this.project = session.project;
      const headers = {
        ...request.headers,
        'x-auth-token': session.token,
        'x-openstack-nova-api-version': `2.${this.#microversion ?? 1}`,
      };
      return this.#http.send(urlIn(session), { ...request, headers, signal });
    });
  }
}

/** Derives `host_status` from a compute service, in the way that Nova does for a server. */
function hostStatusOf({ forced_down, status, state }: Omit<Service, 'binary'>): string {
  if (forced_down) return 'DOWN';
  if (status === 'disabled') return 'MAINTENANCE';
  return state === 'up' ? 'UP' : 'UNKNOWN';
}

export const isBusy = (server: NovaServer): boolean =>
  server.status === 'BUILD' || Boolean(server['OS-EXT-STS:task_state']);
