import { unique } from '@stallwatch/core';
import {
  Http,
  mapLimited,
  RemoteError,
  tryParseJson,
  type Environment,
  type Reply,
} from '@stallwatch/runtime';
import { z } from 'zod';
import { CONCURRENCY, joinUrl, jsonOf, type ErrorGuide } from '../rest.ts';
import type { Client, Peers, PollResult } from '../source.ts';
import { isMalformed } from '../wire.ts';
import type { Cloud, Config } from './config.ts';
import { Keystone } from './keystone.ts';
import { dataSchema, serverSchema, type Data, type Server } from './schema.ts';

/** The first microversion that lists the servers of a cell that is down, as stubs. */
const MICROVERSION = 69;
const MAX_LOOKUPS = 500;
const MAX_PAGES = 5000;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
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

const pageSchema = z.object({
  servers: dataSchema.shape.servers,
  servers_links: z.array(z.object({ rel: z.string(), href: z.string() })).nullish(),
});

export class OpenStackClient implements Client {
  readonly #http: Http;
  readonly #keystone: Keystone;
  #microversion: number | undefined;
  #lastIds: string[] = [];
  /** Ids that an orchestrator claims, and that Nova has said it does not have. */
  #confirmedGone = new Set<string>();
  /** Faults fetched for failed servers, which a listing may leave out. */
  #faults = new Map<string, Server['fault']>();

  constructor(
    private readonly config: Config,
    cloud: Cloud,
    private readonly peers: Peers,
    env: Environment,
  ) {
    this.#http = new Http({ timeout: config.timeout, tls: cloud.tls, proxy: config.proxy, env });
    this.#keystone = new Keystone(cloud, this.#http);
  }

  async poll(signal: AbortSignal): Promise<PollResult> {
    this.#microversion ??= await this.#negotiate(signal);
    const listed = await this.#list(signal);
    const servers = [...listed, ...(await this.#confirmAbsences(listed, signal))];
    await this.#fillInFaults(servers, signal);
    signal.throwIfAborted();
    this.#lastIds = servers.flatMap(({ id }) => id ?? []);
    return { data: { servers, allProjects: this.config.allProjects } };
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

  /** Sends no `limit` or filter: with one, Nova silently leaves out a cell that is down. */
  async #list(signal: AbortSignal, restarts = 2): Promise<Data['servers']> {
    const servers = new Map<unknown, Data['servers'][number]>();
    let marker: string | null = null;
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const query = new URLSearchParams({
        ...(this.config.allProjects && { all_tenants: '1' }),
        ...(marker && { marker }),
      });
      const reply = await this.#get(`servers/detail?${query.toString()}`, signal);
      // The server that marks the next page was archived between two pages.
      if (marker && reply.status === 400 && restarts > 0) return this.#list(signal, restarts - 1);
      const page = pageSchema.safeParse(jsonOf(reply, "Nova's list of servers", ERRORS)).data;
      if (!page) break;
      for (const server of page.servers) servers.set(server.id ?? server, server);
      // Behind a proxy the link may name the wrong host, so only its marker is used.
      const next = page.servers_links?.find(({ rel }) => rel === 'next')?.href;
      marker = next ? new URL(next, 'http://nova').searchParams.get('marker') : null;
      if (!marker) return [...servers.values()];
    }
    throw new RemoteError(
      "Nova's list of servers could not be understood",
      'Check the compute endpoint in the catalog.',
    );
  }

  /** A server can be missing from a listing and still exist. Asks for each, and gives those that Nova does not answer with 404. */
  async #confirmAbsences(listed: Data['servers'], signal: AbortSignal): Promise<Server[]> {
    const present = new Set(listed.map(({ id }) => id));
    const known = new Set(this.#lastIds);
    // After a restart, the orchestrators' claims are all that we have to go on.
    const claimed = this.peers.instanceIds().filter((id) => UUID.test(id) && !present.has(id));
    this.#confirmedGone = new Set(claimed.filter((id) => this.#confirmedGone.has(id)));
    const missing = unique([...known, ...claimed]).filter(
      (id) => !present.has(id) && !this.#confirmedGone.has(id),
    );

    const found = await mapLimited(missing.slice(0, MAX_LOOKUPS), CONCURRENCY, async (id) => {
      const server = await this.#show(id, signal);
      if (server === 'deleted') this.#confirmedGone.add(id);
      return server === 'deleted' ? [] : (server ?? stub(id));
    });
    return [
      ...found.flat(),
      ...missing
        .slice(MAX_LOOKUPS)
        .filter((id) => known.has(id))
        .map(stub),
    ];
  }

  async #fillInFaults(servers: Data['servers'], signal: AbortSignal): Promise<void> {
    const bare = servers.filter(
      (one): one is Server => !isMalformed(one) && one.status === 'ERROR' && !one.fault,
    );
    const faults = new Map(
      bare.flatMap(({ id }) => (this.#faults.has(id) ? [[id, this.#faults.get(id)] as const] : [])),
    );
    const unasked = bare.filter(({ id }) => !faults.has(id)).slice(0, MAX_LOOKUPS);
    await mapLimited(unasked, CONCURRENCY, async ({ id }) => {
      const server = await this.#show(id, signal);
      if (typeof server === 'object') faults.set(id, server.fault);
    });
    for (const server of bare) server.fault = faults.get(server.id);
    this.#faults = faults;
  }

  /** One server, or nothing if Nova cannot tell. */
  async #show(id: string, signal: AbortSignal): Promise<Server | 'deleted' | undefined> {
    const reply = await this.#get(`servers/${encodeURIComponent(id)}`, signal).catch(
      () => undefined,
    );
    // A proxy that has lost its backend says 404 too, but not in Nova's words.
    if (reply?.status === 404 && reply.text.includes('itemNotFound')) return 'deleted';
    return z.object({ server: serverSchema }).safeParse(tryParseJson(reply?.text ?? '')).data
      ?.server;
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

const stub = (id: string): Server => ({ id, status: 'UNKNOWN' });
