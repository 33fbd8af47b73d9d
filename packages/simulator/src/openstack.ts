import { randomUUID } from 'node:crypto';
import { uuidOf } from './jujuModel.ts';
import { Simulator, type Answer, type Call } from './server.ts';

interface Server {
  id: string;
  name: string;
  status: string;
  created: string;
  /** Unset until the row is first written again. */
  updated?: string;
  hostId: string;
  'OS-EXT-STS:task_state': string | null;
  'OS-EXT-AZ:availability_zone': string;
  'OS-EXT-SRV-ATTR:user_data': string;
  host_status?: string;
  metadata: Record<string, string>;
  fault?: { code: number; created: string; message: string };
}

interface Login {
  auth: {
    identity: {
      password?: { user: { password: string } };
      application_credential?: { secret: string };
    };
    scope?: object;
  };
}

const missing = (message: string): Answer => ({
  status: 404,
  body: { itemNotFound: { code: 404, message } },
});

/** Keystone and Nova on one port, with Nova's ways of leaving things out. */
export class SimulatedOpenStack extends Simulator {
  readonly servers = new Map<string, Server>();
  /** Deleted servers, until they are archived. */
  readonly deleted = new Map<string, Server>();
  /** The hosts that have stopped reporting. */
  readonly silentHosts = new Set<string>();
  /** The ids of servers whose cell is down. */
  readonly unreachable = new Set<string>();
  readonly tokens = new Set<string>();
  readonly secret = 'simulated-keystone-secret';
  microversion = 93;
  pageSize = 1000;
  /** An administrator sees hosts and their status. */
  admin = false;
  /** What follows the host in the catalog's URL for Nova. */
  catalogPath = '/v2.1';
  tokenLifeMs = 3_600_000;
  #made = 0;

  /** Starts a build, and gives the server's id. */
  create(name: string, metadata: Record<string, string> = {}): string {
    const id = uuidOf(`server ${++this.#made}`);
    const rest = {
      'OS-EXT-AZ:availability_zone': 'nova',
      'OS-EXT-SRV-ATTR:user_data': 'password-of-the-agent',
    };
    this.servers.set(id, {
      id,
      name,
      status: 'BUILD',
      created: this.time,
      hostId: 'compute-1',
      'OS-EXT-STS:task_state': 'spawning',
      metadata,
      ...rest,
    });
    return id;
  }

  set(id: string, status: string, { task, fault }: { task?: string; fault?: string } = {}): this {
    const state = {
      status,
      updated: this.time,
      'OS-EXT-STS:task_state': task ?? null,
      fault: fault && { code: 500, created: this.time, message: fault },
    };
    Object.assign(this.servers.get(id) ?? {}, state);
    return this;
  }

  place(id: string, hostId: string, zone = 'nova'): this {
    Object.assign(this.servers.get(id) ?? {}, {
      hostId,
      'OS-EXT-AZ:availability_zone': zone,
      updated: this.time,
    });
    return this;
  }

  /** Deletes a server. One that was never written keeps no `updated`, so `changes-since` misses it. */
  remove(id: string): this {
    const server = this.servers.get(id);
    if (!server) return this;
    const updated = server.updated && this.time;
    this.deleted.set(id, { ...server, status: 'DELETED', updated, metadata: {} });
    this.servers.delete(id);
    return this;
  }

  source(name = 'openstack'): { type: string; [key: string]: unknown } {
    return {
      name,
      type: 'openstack',
      auth: {
        auth_url: this.origin,
        username: 'stallwatch',
        password: this.secret,
        project_name: 'lab',
      },
    };
  }

  /** What a poll would find, as a recording holds it. */
  data(): object {
    return structuredClone({
      servers: [...this.servers.values()].map((server) => this.#view(server)),
    });
  }

  protected answer({ method, url, headers, body }: Call): Answer {
    if (method === 'POST' && url.pathname === '/v3/auth/tokens')
      return this.#logIn(JSON.parse(body) as Login);
    if (!this.tokens.has(String(headers['x-auth-token'])))
      return { status: 401, body: { error: { code: 401 } } };
    if (/^\/v2\.1\/?$/.test(url.pathname))
      return { body: { version: { min_version: '2.1', version: `2.${this.microversion}` } } };
    const asked = Number(String(headers['x-openstack-nova-api-version'] ?? '2.1').slice(2));
    if (asked > this.microversion) return { status: 406, body: { computeFault: { code: 406 } } };
    if (url.pathname === '/v2.1/servers/detail') return this.#list(url.searchParams, asked >= 69);
    if (url.pathname === '/v2.1/os-services') return this.#services();

    const server = this.servers.get(url.pathname.replace('/v2.1/servers/', ''));
    if (!server) return missing('Instance could not be found.');
    if (this.unreachable.has(server.id) && asked < 69)
      return { status: 500, body: { computeFault: { code: 500 } } };
    return { body: { server: this.#view(server) } };
  }

  #logIn({ auth: { identity, scope } }: Login): Answer {
    const credential = identity.application_credential;
    if (
      (credential?.secret ?? identity.password?.user.password) !== this.secret ||
      (credential && scope)
    ) {
      return {
        status: 401,
        body: {
          error: { code: 401, message: 'The request you have made requires authentication.' },
        },
      };
    }
    const token = randomUUID();
    this.tokens.add(token);
    const catalog = [
      {
        type: 'compute',
        endpoints: [
          { interface: 'public', region_id: 'RegionOne', url: this.origin + this.catalogPath },
        ],
      },
    ];
    const scoped = (credential ?? scope) && { project: { id: 'lab' }, catalog };
    const expiry = new Date(Date.now() + this.tokenLifeMs).toISOString();
    return {
      status: 201,
      headers: { 'x-subject-token': token },
      body: { token: { expires_at: expiry, ...scoped } },
    };
  }

  #services(): Answer {
    if (!this.admin) return { status: 403, body: { forbidden: { code: 403 } } };
    const hosts = new Map([...this.servers.values()].map(({ hostId, id }) => [hostId, id]));
    const services = [...hosts].map(([host, id]) =>
      this.unreachable.has(id)
        ? { host, status: 'UNKNOWN' }
        : { host, status: 'enabled', state: this.silentHosts.has(host) ? 'down' : 'up' },
    );
    return { body: { services } };
  }

  #list(query: URLSearchParams, knowsStubs: boolean): Answer {
    const plain = [...query.keys()].every((key) => key === 'all_tenants');
    const [since, status] = [query.get('changes-since'), query.get('status')];
    const listed = [...(since ? this.deleted.values() : []), ...this.servers.values()]
      .reverse()
      .filter(({ updated }) => !since || Date.parse(updated ?? '') >= Date.parse(since))
      .filter((server) => !status || server.status === status)
      .filter(({ id }) => !this.unreachable.has(id) || (knowsStubs && plain));
    const from = listed.findIndex(({ id }) => id === query.get('marker')) + 1;
    if (query.has('marker') && from === 0)
      return { status: 400, body: { badRequest: { code: 400, message: 'marker not found' } } };
    const page = listed.slice(from, from + this.pageSize);
    const next = {
      rel: 'next',
      href: `http://nova.invalid/v2.1/servers/detail?marker=${page.at(-1)?.id ?? ''}`,
    };
    // As in many real clouds, faults are missing from the listing.
    const servers = page.map((server) => ({ ...this.#view(server), fault: undefined }));
    return {
      headers: { date: new Date(this.now()).toUTCString() },
      body: { servers, servers_links: page.length === this.pageSize ? [next] : undefined },
    };
  }

  #view(server: Server): object {
    if (this.unreachable.has(server.id))
      return { id: server.id, status: 'UNKNOWN', created: server.created };
    const host = this.admin && {
      'OS-EXT-SRV-ATTR:host': server.hostId,
      host_status: this.silentHosts.has(server.hostId) ? 'UNKNOWN' : 'UP',
    };
    return { ...server, ...host, updated: server.updated ?? this.time };
  }
}
