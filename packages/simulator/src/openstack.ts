import { randomUUID } from 'node:crypto';
import { uuidOf } from './jujuModel.ts';
import { Capacity, SMALL, type Flavor } from './openstackCapacity.ts';
import type { Agent, Login, Port, Server, Service, Step } from './openstackObjects.ts';
import { Simulator, type Answer, type Call } from './server.ts';

const POWER: Record<string, number> = { BUILD: 0, PAUSED: 3, SHUTOFF: 4, SUSPENDED: 4, SHELVED: 4 };
const PROJECT = { id: 'lab-id', name: 'lab' };
const FORBIDDEN: Answer = { status: 403, body: { forbidden: { code: 403 } } };

const missing = (message: string): Answer => ({
  status: 404,
  body: { itemNotFound: { code: 404, message } },
});

/** Keystone, Nova, Placement, Neutron and Cinder on one port, with their ways of leaving things out. */
export class SimulatedOpenStack extends Simulator {
  readonly servers = new Map<string, Server>();
  /** Deleted servers, until they are archived. */
  readonly deleted = new Map<string, Server>();
  /** The hosts that have stopped reporting. */
  readonly silentHosts = new Set<string>();
  /** The ids of servers whose cell is down. */
  readonly unreachable = new Set<string>();
  /** Nova's and Cinder's. A host with servers has a compute service even if none is added here. */
  readonly services: Service[] = [];
  readonly agents: Agent[] = [];
  readonly capacity = new Capacity();
  readonly ports: Port[] = [];
  /** The status of each volume, by its id. */
  readonly volumes = new Map<string, string>();
  /** By server: the steps of its last action, newest first, and its console. */
  readonly steps = new Map<string, Step[]>();
  readonly consoles = new Map<string, string>();
  /** Each stopped server's last stop. */
  readonly #stops = new Map<string, { user: string | null; at: number }>();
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
      tenant_id: 'lab-id',
      addresses: { private: [{ addr: '192.0.2.7' }] },
      tags: [],
      flavor: SMALL,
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
    this.#stops.delete(id);
    return this;
  }

  /** A build for which the scheduler finds no host. `zone` is the one that it asked for. */
  refuse(name: string, flavor: Partial<Flavor> = {}, zone = ''): string {
    const id = this.create(name);
    this.place(id, '', zone).set(id, 'ERROR', { fault: 'No valid host was found. ' });
    Object.assign(this.servers.get(id) ?? {}, { flavor: { ...SMALL, ...flavor }, addresses: {} });
    return id;
  }

  /** A user stops a server, or Nova finds it powered off. */
  stop(id: string, by: 'user' | 'nova'): this {
    this.set(id, 'SHUTOFF');
    this.#stops.set(id, { user: by === 'user' ? 'a-user' : null, at: this.now() });
    return this;
  }

  /** One of Nova's or Cinder's services, which is added, enabled and up, if it is new. */
  service(binary: string, host: string): Service {
    const known = this.services.find((one) => one.binary === binary && one.host === host);
    if (known) return known;
    const id = binary.startsWith('nova') ? uuidOf(`${binary} ${host}`) : undefined;
    const service = { id, binary, host, status: 'enabled', state: 'up' };
    this.services.push(service);
    return service;
  }

  /** One of Neutron's agents, which is added, alive, if it is new. */
  agent(binary: string, host: string): Agent {
    const known = this.agents.find((one) => one.binary === binary && one.host === host);
    if (known) return known;
    const agent = {
      id: uuidOf(`${binary} ${host}`),
      binary,
      host,
      admin_state_up: true,
      alive: true,
    };
    this.agents.push(agent);
    return agent;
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
    const servers = [...this.servers.values()].map((server) => {
      const stop = this.#stops.get(server.id);
      return Object.assign(
        this.#view(server),
        stop && { stop: { by: stop.user ? 'user' : 'nova', at: stop.at } },
      );
    });
    const agents = this.agents.map(({ admin_state_up, alive, ...agent }) => ({
      ...agent,
      status: admin_state_up ? 'enabled' : 'disabled',
      state: alive ? 'up' : 'down',
    }));
    const lists = {
      nova: this.#novaServices(),
      neutron: agents,
      cinder: this.#servicesOf('cinder'),
    };
    const seen = Object.entries(lists).filter(([, services]) => this.admin && services.length > 0);
    const controlPlane = Object.fromEntries(seen.map(([api, services]) => [api, { services }]));
    return structuredClone({ servers, project: PROJECT, controlPlane });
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
    if (url.pathname === '/v2.1/os-services') {
      const binary = url.searchParams.get('binary');
      return this.#forAdmin(this.#novaServices().filter((one) => !binary || one.binary === binary));
    }
    if (url.pathname === '/volume/v3/lab-id/os-services')
      return this.#forAdmin(this.#servicesOf('cinder'));
    if (url.pathname === '/network/v2.0/agents') return this.#listAgents(url.searchParams);
    const probed = this.#probed(url);
    if (probed) return probed;

    const [id = '', part, request] = url.pathname.replace('/v2.1/servers/', '').split('/');
    const server = this.servers.get(id);
    if (!server) return missing('Instance could not be found.');
    if (part === 'os-instance-actions') return this.#actions(server, request);
    if (part === 'action' && method === 'POST' && body.includes('os-getConsoleOutput'))
      return { body: { output: this.consoles.get(id) ?? '' } };
    if (this.unreachable.has(server.id) && asked < 69)
      return { status: 500, body: { computeFault: { code: 500 } } };
    return { body: { server: this.#view(server) } };
  }

  #probed({ pathname, searchParams: query }: URL): Answer | undefined {
    const { capacity } = this;
    const hosts = (): string[] =>
      this.#novaServices().flatMap(({ binary, host }) => (binary === 'nova-compute' ? host : []));
    switch (pathname) {
      case '/v2.1/limits':
        return capacity.limits([...this.servers.values()].map(({ flavor }) => flavor));
      case '/v2.1/flavors/detail':
        return capacity.listFlavors();
      case '/v2.1/os-hypervisors/detail':
        return this.admin ? capacity.hypervisors(hosts()) : FORBIDDEN;
      case '/placement/resource_providers':
        return this.admin ? capacity.providers(hosts(), query) : FORBIDDEN;
      case '/network/v2.0/ports':
        return {
          body: { ports: this.ports.filter((one) => one.device_id === query.get('device_id')) },
        };
    }
    const status = this.volumes.get(pathname.replace('/volume/v3/lab-id/volumes/', ''));
    return status === undefined ? undefined : { body: { volume: { status } } };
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
    const paths = {
      compute: this.catalogPath,
      placement: '/placement',
      ...(this.agents.length + this.ports.length > 0 && { network: '/network' }),
      ...(this.#servicesOf('cinder').length + this.volumes.size > 0 && {
        volumev3: '/volume/v3/lab-id',
      }),
    };
    const catalog = Object.entries(paths).map(([type, path]) => ({
      type,
      endpoints: [{ interface: 'public', region_id: 'RegionOne', url: this.origin + path }],
    }));
    const scoped = (credential ?? scope) && { project: PROJECT, catalog };
    const expiry = new Date(Date.now() + this.tokenLifeMs).toISOString();
    return {
      status: 201,
      headers: { 'x-subject-token': token },
      body: { token: { expires_at: expiry, ...scoped } },
    };
  }

  #forAdmin(services: Service[]): Answer {
    return this.admin ? { body: { services } } : FORBIDDEN;
  }

  #servicesOf(project: string): Service[] {
    return this.services.filter(({ binary }) => binary.startsWith(project));
  }

  #novaServices(): Service[] {
    const servers = this.admin ? [...this.servers.values()] : [];
    const hosts = new Map(servers.map(({ hostId, id }) => [hostId, id]));
    for (const host of hosts.keys()) if (host) this.service('nova-compute', host);
    return this.#servicesOf('nova').map((one) => {
      const { binary, host } = one;
      if (this.unreachable.has(hosts.get(host) ?? '')) return { binary, host, status: 'UNKNOWN' };
      return this.silentHosts.has(host) ? { ...one, state: 'down' } : one;
    });
  }

  /** Neutron leaves out, with no error, what the account may not see. */
  #listAgents(query: URLSearchParams): Answer {
    const from = this.agents.findIndex(({ id }) => id === query.get('marker')) + 1;
    const agents = this.admin ? this.agents.slice(from, from + this.pageSize) : [];
    const next = { rel: 'next', href: `http://neutron.invalid/?marker=${agents.at(-1)?.id ?? ''}` };
    return { body: { agents, agents_links: agents.length === this.pageSize ? [next] : undefined } };
  }

  #actions({ id, created }: Server, request: string | undefined): Answer {
    const stop = this.#stops.get(id);
    const action = (name: string, user_id: string | null, at: number | string): object => ({
      action: name,
      request_id: `req-${name}`,
      user_id,
      start_time: new Date(at).toISOString().replace('Z', '000'),
    });
    const stops = stop ? [action('stop', stop.user, stop.at)] : [];
    const instanceActions = [...stops, action('create', 'a-user', created)];
    const instanceAction = { ...instanceActions[0], events: this.steps.get(id) ?? [] };
    return { body: request ? { instanceAction } : { instanceActions } };
  }

  #hostStatus(host: string): string {
    const service = this.services.find((one) => one.binary === 'nova-compute' && one.host === host);
    if (service?.forced_down) return 'DOWN';
    if (service?.status === 'disabled') return 'MAINTENANCE';
    return this.silentHosts.has(host) || service?.state === 'down' ? 'UNKNOWN' : 'UP';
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
      host_status: this.#hostStatus(server.hostId),
    };
    const power = POWER[server.status] ?? 1;
    return {
      'OS-EXT-STS:power_state': power,
      ...server,
      ...host,
      updated: server.updated ?? this.time,
    };
  }
}
