import { uuidOf } from './jujuModel.ts';
import { Simulator, type Answer, type Call } from './server.ts';

interface Node {
  uuid: string;
  name: string;
  provision_state: string;
  provision_updated_at: string | null;
  updated_at: string | null;
  power_state: string | null;
  maintenance: boolean;
  conductor_group: string;
  [field: string]: unknown;
}

interface Conductor {
  hostname: string;
  conductor_group: string;
  alive: boolean;
}

const BETWEEN_STEPS = { clean_step: {}, deploy_step: {}, reservation: null, last_error: null };

const refusal = (status: number, faultstring: string): Answer => ({
  status,
  body: { error_message: JSON.stringify({ faultstring }) },
});

/** Ironic with basic authentication, and Keystone on the same port. It starts with the conductor `conductor-1`. */
export class SimulatedIronic extends Simulator {
  /** By name. */
  readonly nodes = new Map<string, Node>();
  readonly conductors: Conductor[] = [
    { hostname: 'conductor-1', conductor_group: '', alive: true },
  ];
  /** By a node's UUID, newest first. */
  readonly #history = new Map<string, object[]>();
  readonly secret = 'simulated-ironic-secret';
  /** The second part of its newest version. */
  version = 115;
  /** On SQLite every conductor reads as dead, and works all the same. */
  onSqlite = false;

  /** Adds a node that is `available`, and gives its UUID. */
  add(name: string, fields: Partial<Node> = {}): string {
    const uuid = uuidOf(`node ${name}`);
    this.nodes.set(name, {
      uuid,
      name,
      provision_state: 'available',
      provision_updated_at: this.time,
      updated_at: this.time,
      power_state: 'power off',
      maintenance: false,
      fault: null,
      conductor_group: '',
      driver: 'redfish',
      driver_info: { redfish_username: 'user-of-the-bmc' },
      driver_internal_info: {},
      instance_uuid: null,
      instance_info: {},
      ...BETWEEN_STEPS,
      ...fields,
    });
    return uuid;
  }

  /** Changes some fields, such as `{ last_error: null }` at a power sync. */
  change(name: string, fields: Partial<Node>): this {
    Object.assign(this.nodes.get(name) ?? {}, { updated_at: this.time }, fields);
    return this;
  }

  /** Moves a node to a state, which clears its step, lock and error. */
  set(name: string, state: string, fields: Partial<Node> = {}): this {
    const moved = { provision_state: state, provision_updated_at: this.time };
    return this.change(name, { ...BETWEEN_STEPS, ...moved, ...fields });
  }

  /** Begins to deploy a node for a Nova server. `set(name, 'active')` ends that. */
  deploy(name: string, server: { id: string; name: string }): this {
    return this.set(name, 'wait call-back', {
      power_state: 'power on',
      deploy_step: { step: 'deploy' },
      instance_uuid: server.id,
      instance_info: { display_name: server.name, nova_host_id: 'ironic-compute' },
    });
  }

  /** The agent calls, at a step of cleaning or deploying. */
  heartbeat(name: string, step: string): this {
    const isCleaning = this.nodes.get(name)?.provision_state.startsWith('clean');
    return this.change(name, {
      [isCleaning ? 'clean_step' : 'deploy_step']: { step, abortable: true },
      provision_updated_at: this.time,
      driver_internal_info: { agent_last_heartbeat: this.time.replace('Z', '000') },
    });
  }

  /** With a `fault`, Ironic also puts the node in maintenance. */
  fail(name: string, state: string, error: string, fault?: string): this {
    const uuid = this.nodes.get(name)?.uuid ?? '';
    const event = { created_at: this.time, severity: 'ERROR', event: error };
    this.#history.set(uuid, [event, ...(this.#history.get(uuid) ?? [])]);
    const maintenance = fault && { maintenance: true, maintenance_reason: error, fault };
    return this.set(name, state, { last_error: error, ...maintenance });
  }

  loseBmc(name: string): this {
    const error = `During sync_power_state, max retries exceeded for node ${name}. Error: Redfish connection failed`;
    return this.change(name, {
      power_state: null,
      last_error: error,
      maintenance: true,
      maintenance_reason: error,
      fault: 'power failure',
    });
  }

  /** A conductor, which is added, alive, if it is new. */
  conductor(hostname: string, group = ''): Conductor {
    const known = this.conductors.find((one) => one.hostname === hostname);
    if (known) return known;
    const conductor = { hostname, conductor_group: group, alive: true };
    this.conductors.push(conductor);
    return conductor;
  }

  source(name = 'ironic'): { type: string; [key: string]: unknown } {
    const auth = { username: 'stallwatch', password: this.secret };
    return { name, type: 'ironic', url: this.origin, auth };
  }

  /** What a poll would find, as a recording holds it. */
  data(): object {
    return { nodes: this.#nodes(), conductors: this.#conductors() };
  }

  protected answer({ method, url, headers, body }: Call): Answer {
    const { pathname: path, searchParams: query } = url;
    if (method === 'POST' && path === '/v3/auth/tokens') return this.#logIn(body);
    if (path === '/') return { body: { default_version: { version: `1.${this.version}` } } };
    const scope = /^token of (system|project)$/.exec(String(headers['x-auth-token']))?.[1];
    if (!scope && headers.authorization !== `Basic ${btoa(`stallwatch:${this.secret}`)}`)
      return { status: 401, body: { error: { message: 'Incorrect username or password' } } };
    const asked = Number(String(headers['x-openstack-ironic-api-version'] ?? '1.1').slice(2));
    if (asked > this.version || (query.has('include_children') && asked < 83))
      return refusal(406, 'Not acceptable');
    if (path === '/v1/conductors' && asked >= 49) {
      return scope === 'project'
        ? refusal(403, 'Disallowed by policy')
        : { body: { conductors: this.#conductors() } };
    }

    const nodes = this.#nodes().filter(({ owner }) => scope !== 'project' || owner === 'lab-id');
    if (path === '/v1/nodes/detail') return pageOf(nodes, query);
    const [uuid = '', part] = path.replace('/v1/nodes/', '').split('/');
    const node = nodes.find((one) => one.uuid === uuid);
    if (!node) return refusal(404, `Node ${uuid} could not be found.`);
    return { body: part === 'history' ? { history: this.#history.get(uuid) ?? [] } : node };
  }

  #logIn(body: string): Answer {
    if (!body.includes(this.secret)) return { status: 401, body: { error: { code: 401 } } };
    const scope = body.includes('"system"') ? 'system' : 'project';
    const endpoints = [{ interface: 'public', region_id: 'RegionOne', url: this.origin }];
    const token = {
      expires_at: new Date(Date.now() + 3_600_000).toISOString(),
      catalog: [{ type: 'baremetal', endpoints }],
      [scope]: scope === 'system' ? { all: true } : { id: 'lab-id' },
    };
    return { status: 201, headers: { 'x-subject-token': `token of ${scope}` }, body: { token } };
  }

  #nodes(): Node[] {
    return [...this.nodes.values()].map((node) => ({
      ...node,
      conductor:
        this.conductors.find((one) => one.alive && one.conductor_group === node.conductor_group)
          ?.hostname ?? null,
    }));
  }

  #conductors(): Conductor[] {
    return this.conductors.map((one) => ({ ...one, alive: one.alive && !this.onSqlite }));
  }
}

function pageOf(nodes: Node[], query: URLSearchParams): Answer {
  if (query.get('sort_key') === 'updated_at')
    nodes.sort((a, b) => (b.updated_at ?? '').localeCompare(a.updated_at ?? ''));
  const marker = query.get('marker');
  const start = nodes.findIndex(({ uuid }) => uuid === marker) + 1;
  if (marker && start === 0) return refusal(404, `Node ${marker} could not be found.`);
  const limit = Number(query.get('limit') ?? 1000);
  const page = nodes.slice(start, start + limit);
  // A full last page has a `next` too.
  return { body: { nodes: page, ...(page.length === limit && { next: 'http://elsewhere/' }) } };
}
