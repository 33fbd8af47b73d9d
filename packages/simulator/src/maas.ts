import { uuidOf } from './jujuModel.ts';
import { Simulator, type Answer, type Call } from './server.ts';

const STATUSES = {
  New: 0,
  Commissioning: 1,
  'Failed commissioning': 2,
  Ready: 4,
  Deployed: 6,
  Broken: 8,
  Deploying: 9,
  Allocated: 10,
  'Failed deployment': 11,
  Releasing: 12,
  'Disk erasing': 14,
};
type Status = keyof typeof STATUSES;

interface Machine {
  system_id: string;
  hostname: string;
  fqdn: string;
  status: number;
  status_name: Status;
  status_message: string;
  owner: string | null;
  owner_data: Record<string, string>;
  tag_names: string[];
  zone: { id?: number; name: string };
  pool: { id?: number; name: string };
  cpu_count: number;
  memory: number;
  architecture: string;
  power_state: string;
  osystem: string;
  distro_series: string;
}

const API = '/MAAS/api/2.0/';

/** The handlers that we serve, each with its path and its one action. `read` takes no `op`. */
const HANDLERS = [
  { name: 'MachinesHandler', path: 'machines/', op: null },
  { name: 'BootResourcesHandler', path: 'boot-resources/', op: null },
  { name: 'EventsHandler', path: 'events/', op: 'query' },
  { name: 'UsersHandler', path: 'users/', op: 'whoami' },
  { name: 'VersionHandler', path: 'version/', op: null },
];

/** MAAS's API 2.0: machines, boot resources and events, behind OAuth. */
export class SimulatedMaas extends Simulator {
  readonly machines = new Map<string, Machine>();
  readonly apiKey = 'simulated-consumer:simulated-token:simulated+secret';
  images = ['ubuntu/jammy', 'ubuntu/noble'];
  version = '3.6.1';
  admin = true;
  /** By system id. It can be filtered by, and is in no reply. */
  readonly #agentNames = new Map<string, string>();
  readonly #events: {
    id: number;
    node: string;
    hostname: string;
    type: string;
    level: string;
    description: string;
    created: string;
  }[] = [];
  #lastEvent = 0;
  readonly #nonces = new Set<string>();

  /** Adds a Ready machine, and gives its system id. */
  add(hostname: string, hardware: Partial<Machine> = {}): string {
    const id = uuidOf(hostname).slice(0, 6);
    this.machines.set(hostname, {
      system_id: id,
      hostname,
      fqdn: `${hostname}.maas`,
      status: 4,
      status_name: 'Ready',
      status_message: 'Released',
      owner: null,
      owner_data: {},
      tag_names: [],
      zone: { id: 1, name: 'default' },
      pool: { id: 0, name: 'default' },
      cpu_count: 8,
      memory: 32_768,
      architecture: 'amd64/generic',
      power_state: 'off',
      osystem: '',
      distro_series: '',
      ...hardware,
    });
    return id;
  }

  machine(hostname: string): Machine {
    const machine = this.machines.get(hostname);
    if (!machine) throw new Error(`MAAS has no machine ${hostname}`);
    return machine;
  }

  set(hostname: string, status: Status, message: string = status): this {
    const machine = this.machine(hostname);
    const created = new Date(this.now())
      .toUTCString()
      .replace(/(\w+) (\d{4}) (.*) GMT/, '$1. $2 $3');
    const log = (level: string, type: string, description = ''): void => {
      const id = ++this.#lastEvent;
      this.#events.unshift({
        id,
        node: machine.system_id,
        hostname,
        created,
        level,
        type,
        description,
      });
    };
    if (machine.status_name !== status)
      log('DEBUG', 'Node changed status', `From '${machine.status_name}' to '${status}'`);
    if (status === 'Deploying') log('INFO', message);
    this.#events.length = Math.min(this.#events.length, 10_000);
    const idle = status === 'Ready' || status === 'Allocated';
    Object.assign(machine, {
      status: STATUSES[status],
      status_name: status,
      status_message: message,
      power_state: idle ? 'off' : 'on',
    });
    if (status === 'Ready') {
      Object.assign(machine, { owner: null, owner_data: {}, osystem: '', distro_series: '' });
      this.#agentNames.delete(machine.system_id);
    }
    return this;
  }

  allocate(hostname: string, modelUuid: string): this {
    this.machine(hostname).owner = 'juju';
    this.#agentNames.set(this.machine(hostname).system_id, modelUuid);
    return this.set(hostname, 'Allocated', 'Released');
  }

  /** Starts a deployment, with the tags that Juju writes once it has. */
  deploy(hostname: string, tags: Record<string, string>): this {
    Object.assign(this.machine(hostname), {
      owner_data: tags,
      osystem: 'ubuntu',
      distro_series: 'jammy',
    });
    return this.allocate(hostname, tags['juju-model-uuid'] ?? '').set(
      hostname,
      'Deploying',
      'Performing PXE boot',
    );
  }

  source(name = 'maas'): { type: string; [key: string]: unknown } {
    return { name, type: 'maas', url: `${this.origin}/MAAS`, apiKey: this.apiKey };
  }

  /** What a poll would find, as a recording holds it. */
  data(): object {
    const agentNames: Record<string, string[]> = {};
    for (const [id, uuid] of this.#agentNames) (agentNames[uuid] ??= []).push(id);
    return structuredClone({
      machines: [...this.machines.values()],
      bootResources: this.#bootResources(),
      agentNames,
      admin: this.admin,
    });
  }

  protected answer({ method, url, headers }: Call): Answer {
    const path = url.pathname.replace(API, '');
    const query = url.searchParams;
    if (path === 'version/')
      return { body: { version: this.version, subversion: '', capabilities: [] } };
    if (path === 'describe/') return { body: this.#describe() };
    const handler = HANDLERS.find((one) => one.path === path);
    if (!handler) return { status: 404, body: 'Not Found' };
    const refusal = this.#refusalOf(headers.authorization ?? '');
    if (refusal) return { status: 401, body: `Authorization Error: ${refusal}` };
    if (method !== 'GET') return { status: 403, body: 'The simulator can only be read.' };
    if (query.get('op') !== handler.op)
      return {
        status: 400,
        body: `Unrecognised signature: method=GET op=${query.get('op') ?? 'None'}`,
      };
    if (path === 'users/') return { body: { username: 'stallwatch', is_superuser: this.admin } };
    if (path === 'boot-resources/') return { body: this.#bootResources() };

    const wanted = (id: string): boolean => !query.has('id') || query.getAll('id').includes(id);
    if (path === 'events/') {
      const events = this.#events.filter(
        ({ node, level }) => wanted(node) && (level !== 'DEBUG' || query.get('level') === 'DEBUG'),
      );
      const page = events.slice(0, Number(query.get('limit') ?? 100));
      const link = (key: string, id = 0): string => `${API}events/?op=query&${key}=${id}`;
      const links = {
        next_uri: link('after', page[0]?.id),
        prev_uri: page.length > 0 ? link('before', page.at(-1)?.id) : null,
      };
      return { body: { count: page.length, events: page, ...links } };
    }
    const visible = ({ system_id: id, owner }: Machine): boolean =>
      wanted(id) &&
      (this.admin || !owner) &&
      (!query.has('agent_name') || query.get('agent_name') === this.#agentNames.get(id));
    return { body: [...this.machines.values()].filter(visible) };
  }

  /** MAAS's own clients build themselves from this document. */
  #describe(): object {
    const resources = HANDLERS.map(({ name, path, op }) => {
      const actions = [{ method: 'GET', name: op ?? 'read', op, restful: op === null, doc: null }];
      const handler = {
        name,
        actions,
        doc: null,
        params: [],
        path: API + path,
        uri: this.origin + API + path,
      };
      return path === 'version/'
        ? { name, anon: handler, auth: null }
        : { name, anon: null, auth: handler };
    });
    return { doc: 'MAAS API', resources };
  }

  #bootResources(): object[] {
    return ['grub-efi/uefi', ...this.images].map((name, id) => ({
      id,
      type: 'Synced',
      name,
      architecture: 'amd64/generic',
    }));
  }

  /** Why MAAS would not take this signature, in its words. */
  #refusalOf(header: string): string | undefined {
    const field = (name: string): string =>
      decodeURIComponent(new RegExp(`oauth_${name}="([^"]*)"`).exec(header)?.[1] ?? '');
    const isReplayed = this.#nonces.has(field('nonce'));
    if (this.#nonces.size > 10_000) this.#nonces.clear();
    this.#nonces.add(field('nonce'));
    const [consumer, token, secret = ''] = this.apiKey.split(':');
    const signature = `&${encodeURIComponent(secret)}`;
    const isTimely = Math.abs(Number(field('timestamp')) - Date.now() / 1000) < 300;
    if (field('consumer_key') !== consumer || field('signature_method') !== 'PLAINTEXT')
      return 'Invalid API key.';
    if (field('token') !== token) return `'Invalid access token: ${field('token')}'`;
    if (!isTimely) return `'Expired timestamp: given ${field('timestamp')}'`;
    if (isReplayed) return `'Nonce already used: ${field('nonce')}'`;
    // The real one gives the true secret away too.
    if (field('signature') !== signature)
      return `'Invalid signature. Expected signature base string: ${signature}'`;
    return undefined;
  }
}
