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
import { flag, instant, lenient, text, type Malformed } from '../wire.ts';
import type { Cloud, Config } from './config.ts';
import { Keystone } from './keystone.ts';
import { serverSchema } from './schema.ts';

/** The first microversion that lists the servers of a cell that is down, as stubs. */
const MICROVERSION = 69;
const MAX_PAGES = 5000;
const ERRORS: ErrorGuide = {
  phrases: [
    "Policy doesn't allow",
    'The request you have made requires authentication',
    'Unexpected API Error',
  ],
  hints: {
    401: 'Nova refuses a fresh token. If the credential has access rules, they must allow GET on /v2.1/ and /v2.1/servers/*, and Nova must set `service_type` under [keystone_authtoken].',
    403: 'Check the roles of the user. `allProjects` needs an administrator.',
  },
};

/** Adds `updated`, which only the client needs, to tell one failure of a server from the next. */
const novaServerSchema = serverSchema.extend({ updated: text });
export type NovaServer = z.infer<typeof novaServerSchema>;
export type Listed = NovaServer | Malformed<'id'>;

const pageSchema = z.object({
  servers: z.array(lenient(novaServerSchema, 'id')),
  servers_links: z.array(z.object({ rel: z.string(), href: z.string() })).nullish(),
});

const serviceSchema = z.object({ host: z.string(), status: text, state: text, forced_down: flag });

export interface Listing {
  servers: Listed[];
  /** By Nova's clock, and no later than the truth. Unset if the reply has no `Date`. */
  beganAt: number | undefined;
}

export class Nova {
  readonly #http: Http;
  readonly #keystone: Keystone;
  #microversion: number | undefined;
  #mayReadServices = true;

  constructor(
    private readonly config: Config,
    cloud: Cloud,
    env: Environment,
  ) {
    this.#http = new Http({ timeout: config.timeout, tls: cloud.tls, proxy: config.proxy, env });
    this.#keystone = new Keystone(cloud, this.#http);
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
      beganAt ??= date && date - (monotonic() - started);
      for (const server of page.servers) servers.set(server.id ?? server, server);
      // Behind a proxy the link may name the wrong host, so only its marker is used.
      const next = page.servers_links?.find(({ rel }) => rel === 'next')?.href;
      marker = next ? new URL(next, 'http://nova').searchParams.get('marker') : null;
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
    if (reply?.status === 401 || reply?.status === 403) this.#mayReadServices = false;
    const services = z
      .object({ services: z.array(serviceSchema) })
      .safeParse(tryParseJson(reply?.text ?? '')).data?.services;
    return services && new Map(services.map((service) => [service.host, hostStatusOf(service)]));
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
  async #get(path: string, signal: AbortSignal): Promise<Reply> {
    const send = (session: { token: string; computeUrl: string }): Promise<Reply> => {
      const headers = {
        'x-auth-token': session.token,
        'x-openstack-nova-api-version': `2.${this.#microversion ?? 1}`,
      };
      // The catalog's URL may go on with a project id, under which there is no version document.
      const base = path
        ? session.computeUrl
        : session.computeUrl.replace(/(\/v2(\.1)?)\/.*$/, '$1');
      return this.#http.send(joinUrl(base, path), { headers, signal });
    };
    const session = await this.#keystone.session(signal);
    const reply = await send(session);
    return reply.status === 401 ? send(await this.#keystone.session(signal, session)) : reply;
  }
}

/** Derives `host_status` from a compute service, in the way that Nova does for a server. */
function hostStatusOf({ forced_down, status, state }: z.infer<typeof serviceSchema>): string {
  if (forced_down) return 'DOWN';
  if (status === 'disabled') return 'MAINTENANCE';
  return state === 'up' ? 'UP' : 'UNKNOWN';
}
