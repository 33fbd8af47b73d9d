import { uuidOf } from './jujuModel.ts';
import { bootResource, scriptResults, subnetStatistics } from './maasDetails.ts';
import { EventFeed, type Level } from './maasEvents.ts';
import { inFull, numberOf, STATUSES, type Machine, type Status } from './maasMachines.ts';
import { Racks } from './maasRacks.ts';
import { Simulator, type Answer, type Call } from './server.ts';

const API = '/MAAS/api/2.0/';

/** The handlers that we serve, each with its path and its one action. `read` takes no `op`. */
const HANDLERS = [
  { name: 'MachinesHandler', path: 'machines/', op: null },
  { name: 'BootResourcesHandler', path: 'boot-resources/', op: null },
  { name: 'EventsHandler', path: 'events/', op: 'query' },
  { name: 'UsersHandler', path: 'users/', op: 'whoami' },
  { name: 'ZonesHandler', path: 'zones/', op: null },
  { name: 'ResourcePoolsHandler', path: 'resourcepools/', op: null },
  { name: 'RackControllersHandler', path: 'rackcontrollers/', op: null },
  { name: 'FabricsHandler', path: 'fabrics/', op: null },
  { name: 'VersionHandler', path: 'version/', op: null },
];

const USER = 'stallwatch';

/** What listing a machine cost a real MAAS 3.7.3, however it was asked for. */
const CPU_SECONDS_PER_MACHINE = 0.1;

/** The release from which the machine list heeds each filter. An older one ignores it. */
const FILTERS_SINCE: Record<string, string> = {
  id: '2.0',
  hostname: '2.0',
  zone: '2.0',
  agent_name: '2.0',
  pool: '2.5',
  status: '2.6',
  not_id: '3.3',
  not_status: '3.3',
  power_state: '3.3',
  not_power_state: '3.3',
};

/** MAAS's API 2.0: machines, racks, boot resources and events, behind OAuth. */
export class SimulatedMaas extends Simulator {
  readonly machines = new Map<string, Machine>();
  readonly apiKey = 'simulated-consumer:simulated-token:simulated+secret';
  images = ['ubuntu/jammy', 'ubuntu/noble'];
  /** Those of `images` that have yet to be downloaded in full. */
  incompleteImages: string[] = [];
  /** The ids of the subnets with no free address. A fabric's subnet has the fabric's id. */
  readonly fullSubnets = new Set<number>();
  version = '3.6.1';
  admin = true;
  readonly feed = new EventFeed();
  readonly racks = new Racks();
  /** How many machines its replies have held. */
  listed = 0;
  /** The scripts that failed, by host name. */
  readonly failedScripts = new Map<string, string[]>();
  /** The installation log, or the output of the script that failed, by host name. */
  readonly logs = new Map<string, string>();
  /** By system id. It can be filtered by, and is in no reply. */
  readonly #agentNames = new Map<string, string>();
  readonly #nonces = new Set<string>();

  /** What the replies so far would have cost a real one. */
  get cpuSeconds(): number {
    return this.listed * CPU_SECONDS_PER_MACHINE;
  }

  /** Adds a Ready machine, and gives its system id. */
  add(hostname: string, hardware: Partial<Machine> = {}): string {
    const id = hardware.system_id ?? uuidOf(hostname).slice(0, 6);
    this.machines.set(hostname, {
      system_id: id,
      hostname,
      fqdn: `${hostname}.maas`,
      status: 4,
      status_name: 'Ready',
      status_message: 'Released',
      error_description: '',
      node_type: 0,
      owner: null,
      locked: false,
      pod: null,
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

  /** Has a machine boot from a fabric that `racks.serve` has added. */
  connect(hostname: string, fabric: string): this {
    const vlan = this.racks.vlan(fabric);
    const subnet = { id: vlan.fabric_id, cidr: `10.${20 + vlan.fabric_id}.0.0/24` };
    this.machine(hostname).boot_interface = { vlan, links: [{ mode: 'auto', subnet }] };
    return this;
  }

  /** A deployment cannot start, as in a subnet that is full. MAAS blames the BMC. */
  revert(hostname: string): this {
    const warning = `Failed to query node's BMC - (juju) - Aborting DEPLOYING and reverting to ALLOCATED. Unable to power control the node. Please check power credentials.`;
    this.set(hostname, 'Deploying').log(hostname, 'WARNING', warning);
    return this.set(hostname, 'Allocated', warning);
  }

  /** Logs an event. `message` is `type` or `type - description`. */
  log(hostname: string, level: Level, message: string): this {
    const machine = this.machine(hostname);
    const [type = '', ...rest] = message.split(' - ');
    this.feed.add(machine, this.now(), { level, type, description: rest.join(' - ') });
    if (level !== 'DEBUG') machine.status_message = message;
    return this;
  }

  /** One query of the machine's BMC fails. */
  failBmc(hostname: string): this {
    this.machine(hostname).power_state = 'error';
    return this.log(
      hostname,
      'WARNING',
      "Failed to query node's BMC - Failed to login to virsh console.",
    );
  }

  /** Moves a machine to a status, or to its next step within one, with the events that MAAS logs for that. */
  set(hostname: string, status: Status, message: string = status): this {
    const machine = this.machine(hostname);
    const fails = /failed/i.test(status);
    const scripts = fails ? this.failedScripts.get(hostname) : undefined;
    for (const script of scripts ?? []) this.log(hostname, 'INFO', `Script - ${script} failed`);
    if (fails) this.log(hostname, scripts ? 'INFO' : 'ERROR', message);
    if (machine.status_name !== status)
      this.log(
        hostname,
        'DEBUG',
        `Node changed status - From '${machine.status_name}' to '${status}'`,
      );
    if (!fails && status !== 'Allocated') this.log(hostname, 'INFO', message);
    // It stays empty when a script has failed.
    if ((fails && !this.failedScripts.has(hostname)) || status === 'Broken')
      machine.error_description = message.replace(/^.*? - /s, '');
    const idle = status === 'Ready' || status === 'Allocated';
    Object.assign(machine, {
      status: numberOf(status),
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
      ...this.racks.data(),
      admin: this.admin,
    });
  }

  protected answer({ method, url, headers }: Call): Answer {
    const path = url.pathname.replace(API, '');
    const query = url.searchParams;
    if (path === 'version/')
      return { body: { version: this.version, subversion: '', capabilities: [] } };
    if (path === 'describe/') return { body: this.#describe() };
    const [, node, part] =
      /^nodes\/([^/]+)\/(results\/current-\w+\/|interfaces\/)?$/.exec(path) ?? [];
    const [, list, item] = /^(rackcontrollers|boot-resources|subnets)\/([^/]+)\/$/.exec(path) ?? [];
    const download = part?.startsWith('results') && query.get('op') === 'download';
    const op = download ? 'download' : list === 'subnets' ? 'statistics' : null;
    const handler = (node ?? item) ? { op } : HANDLERS.find((one) => one.path === path);
    if (!handler) return { status: 404, body: 'Not Found' };
    const refusal = this.#refusalOf(headers.authorization ?? '');
    if (refusal) return { status: 401, body: `Authorization Error: ${refusal}` };
    if (method !== 'GET') return { status: 403, body: 'The simulator can only be read.' };
    if (query.get('op') !== handler.op)
      return {
        status: 400,
        body: `Unrecognised signature: method=GET op=${query.get('op') ?? 'None'}`,
      };
    if (path === 'users/') return { body: { username: USER, is_superuser: this.admin } };
    if (path === 'boot-resources/') return { body: this.#bootResources() };
    if (path === 'fabrics/') return { body: this.racks.fabrics() };
    if (list && item) return this.#item(list, item);
    if (path === 'rackcontrollers/') return this.racks.list(this.admin);
    if (node) return this.#node(node, download ? 'download' : part);
    if (path === 'machines/') return { body: this.#list(query) };
    const all = [...this.machines.values()];
    if (path === 'events/') {
      const visible = new Set(all.filter((one) => this.#maySee(one)).map((one) => one.system_id));
      return this.feed.query(url, (id) => visible.has(id));
    }
    const names = all.map(({ zone, pool }) => (path === 'zones/' ? zone : pool).name);
    return { body: [...new Set(['default', ...names])].map((name, id) => ({ id, name })) };
  }

  #maySee({ owner }: Machine): boolean {
    return this.admin || !owner || owner === USER;
  }

  #list(query: URLSearchParams): object[] {
    const tests = Object.entries(FILTERS_SINCE)
      .filter(
        ([key, since]) =>
          query.has(key) && this.version.localeCompare(since, 'en', { numeric: true }) >= 0,
      )
      .map(([key]) => {
        const [values, field] = [new Set(query.getAll(key)), key.replace(/^not_/, '')];
        return (machine: Machine) => values.has(this.#valueOf(machine, field)) === (key === field);
      });
    const found = [...this.machines.values()].filter(
      (machine) =>
        machine.node_type === 0 && tests.every((fits) => fits(machine)) && this.#maySee(machine),
    );
    this.listed += found.length;
    return found.map(inFull);
  }

  #valueOf(machine: Machine, field: string): string {
    if (field === 'id') return machine.system_id;
    if (field === 'hostname') return machine.hostname;
    if (field === 'status') return STATUSES[machine.status_name];
    if (field === 'zone' || field === 'pool') return machine[field].name;
    return field === 'power_state'
      ? machine.power_state
      : (this.#agentNames.get(machine.system_id) ?? '');
  }

  #item(list: string, id: string): Answer {
    if (list === 'rackcontrollers') return this.racks.read(id);
    if (list === 'subnets') return subnetStatistics(this.fullSubnets.has(Number(id)) ? 0 : 200);
    const resource = this.#bootResources()[Number(id)];
    return resource
      ? bootResource(resource, !this.incompleteImages.includes(resource.name))
      : { status: 404, body: 'No BootResource matches the given query.' };
  }

  #node(id: string, part: string | undefined): Answer {
    const machine = [...this.machines.values()].find(({ system_id }) => system_id === id);
    if (!machine) return { status: 404, body: 'No Node matches the given query.' };
    if (!this.#maySee(machine)) return { status: 403, body: 'Forbidden' };
    if (part === 'interfaces/') return { body: [machine.boot_interface ?? { links: [] }] };
    if (part && !this.admin && machine.owner !== USER) return { status: 403, body: '' };
    if (part === 'download') return { body: this.logs.get(machine.hostname) ?? '' };
    if (part) return scriptResults(this.failedScripts.get(machine.hostname) ?? []);
    this.listed++;
    const { system_id, hostname, fqdn, node_type } = machine;
    return { body: node_type === 0 ? inFull(machine) : { system_id, hostname, fqdn, node_type } };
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

  #bootResources(): { name: string }[] {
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
    // Only an old timestamp is refused.
    const isTimely = Date.now() / 1000 - Number(field('timestamp')) < 300;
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
