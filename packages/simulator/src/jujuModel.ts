import { createHash } from 'node:crypto';

/** The same for the same text, so that a simulation can be repeated. */
export const uuidOf = (text: string): string =>
  createHash('md5')
    .update(text)
    .digest('hex')
    .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

const tagOf = (kind: string, name: string): string => `${kind}-${name.replace('/', '-')}`;

interface Status {
  status: string;
  info: string;
  since: string;
  version: string;
  life: string;
}

interface Machine {
  id: string;
  'agent-status': Status;
  'instance-status': Status;
  'modification-status': Status;
  'instance-id': string;
  hostname?: string;
  constraints: string;
  base: { name: string; channel: string };
  containers: Record<string, Machine>;
}

interface Unit {
  'agent-status': Status;
  'workload-status': Status;
  machine: string;
  subordinates: Record<string, Unit> | null;
}

interface Application {
  life: string;
  status: Status;
  int?: number;
  'subordinate-to': string[];
  units: Record<string, Unit> | null;
}

interface Relation {
  id: number;
  key: string;
  scope: string;
  endpoints: { application: string; name: string; role: string }[];
  status: Status;
}

interface RemoteApplication {
  'offer-url': string;
  life: string;
  status: Status;
  relations: Record<string, string[]>;
}

/** One model, in the wire format of FullStatus, with the steps that Juju takes it through. */
export class JujuModel {
  readonly uuid: string;
  readonly machines: Record<string, Machine> = {};
  readonly applications: Record<string, Application> = {};
  life = 'alive';
  status: Status;
  /** Makes FullStatus fail with this text, or never answer. */
  fault: { error: string } | 'hang' | undefined;
  /** Makes FullStatus fail with this text if it is asked for storage. */
  storageFault: string | undefined;
  /** Makes its entry in the list of models an error with this text, as Juju 4 can. */
  summaryError: string | undefined;
  /** Whether the user has `read` on it. A superuser needs none. */
  granted = true;
  readonly relations: Relation[] = [];
  readonly storage: { 'storage-tag': string; 'owner-tag': string; status: Status }[] = [];
  /** By the unit's tag, oldest first. */
  readonly history = new Map<string, object[]>();
  readonly remoteApplications: Record<string, RemoteApplication> = {};

  constructor(
    readonly name: string,
    private readonly time: () => string,
  ) {
    this.uuid = uuidOf(name);
    this.status = this.#status('available');
  }

  /** A number such as `0/lxd/1` adds a container. */
  addMachine(id: string, { constraints = '', channel = '22.04/stable' } = {}): this {
    this.#siblings(id)[id] = {
      id,
      'agent-status': this.#status('pending'),
      'instance-status': this.#status('allocating', 'starting'),
      'modification-status': this.#status('idle'),
      'instance-id': 'pending',
      constraints,
      base: { name: 'ubuntu', channel },
      containers: {},
    };
    return this;
  }

  machine(id: string): Machine {
    const machine = this.#siblings(id)[id];
    if (!machine) throw new Error(`model ${this.name} has no machine ${id}`);
    return machine;
  }

  instance(id: string, status: string, info: string, instanceId?: string): this {
    const machine = this.machine(id);
    machine['instance-status'] = this.#status(status, info);
    machine['instance-id'] = instanceId ?? machine['instance-id'];
    return this;
  }

  start(id: string, instanceId?: string): this {
    this.instance(id, 'running', 'Deployed', instanceId);
    this.machine(id)['agent-status'] = { ...this.#status('started'), version: '3.6.8' };
    return this;
  }

  giveUp(id: string, error: string): this {
    this.machine(id)['agent-status'] = this.#status(
      'down',
      'agent is not communicating with the server',
    );
    return this.instance(id, 'provisioning error', error);
  }

  /** Juju lays "down" over the stored status, whose time it keeps. */
  connected(id: string, connected: boolean): this {
    const info = connected ? '' : 'agent is not communicating with the server';
    Object.assign(this.machine(id)['agent-status'], {
      status: connected ? 'started' : 'down',
      info,
    });
    return this;
  }

  dying(id: string): this {
    this.machine(id)['agent-status'].life = 'dying';
    return this;
  }

  removeMachine(id: string): this {
    Reflect.deleteProperty(this.#siblings(id), id);
    for (const { units } of Object.values(this.applications)) {
      for (const [name, unit] of Object.entries(units ?? {}))
        if (unit.machine === id) Reflect.deleteProperty(units ?? {}, name);
    }
    return this;
  }

  /** `on` is a machine's number, or for a subordinate the name of its principal unit. */
  addUnit(name: string, on: string): this {
    const principal = /^\D/.test(on) ? this.unit(on) : undefined;
    const application = (this.applications[name.replace(/\/.*/, '')] ??= {
      life: '',
      status: this.#status('unknown'),
      'subordinate-to': principal ? [on.replace(/\/.*/, '')] : [],
      units: null,
    });
    const units = principal ? (principal.subordinates ??= {}) : (application.units ??= {});
    units[name] = {
      'agent-status': this.#status('allocating'),
      'workload-status': this.#status('waiting', 'waiting for machine'),
      machine: principal ? '' : on,
      subordinates: null,
    };
    return this;
  }

  unit(name: string): Unit {
    const principals = Object.values(this.applications).flatMap(({ units }) =>
      Object.entries(units ?? {}),
    );
    const all = [
      ...principals,
      ...principals.flatMap(([, { subordinates }]) => Object.entries(subordinates ?? {})),
    ];
    const unit = all.find(([key]) => key === name)?.[1];
    if (!unit) throw new Error(`model ${this.name} has no unit ${name}`);
    return unit;
  }

  workload(name: string, status: string, info = '', [agent, doing] = ['idle', '']): this {
    Object.assign(this.unit(name), {
      'workload-status': this.#status(status, info),
      'agent-status': this.#status(agent, doing),
    });
    // Juju stores a hook's failure as the agent's status, and shows it as the workload's.
    const entry = { status, info, kind: status === 'error' ? 'juju-unit' : 'workload' };
    const tag = tagOf('unit', name);
    this.history.set(tag, [...(this.history.get(tag) ?? []).slice(-99), entry]);
    return this;
  }

  addStorage(name: string, unit: string, status: string, info = ''): this {
    const tags = { 'storage-tag': tagOf('storage', name), 'owner-tag': tagOf('unit', unit) };
    this.storage.push({ ...tags, status: this.#status(status, info) });
    return this;
  }

  relate(requirer: string, provider: string): this {
    this.relations.push({
      id: this.relations.length,
      key: `${requirer}:${provider} ${provider}:${provider}`,
      scope: 'global',
      endpoints: [
        { application: requirer, name: provider, role: 'requirer' },
        { application: provider, name: provider, role: 'provider' },
      ],
      status: this.#status('joined'),
    });
    const remote = this.remoteApplications[provider];
    if (remote) (remote.relations[provider] ??= []).push(requirer);
    return this;
  }

  /** Adds another model's offer, to which an application can then be related. */
  consume(name: string, url: string): this {
    this.remoteApplications[name] = {
      'offer-url': url,
      life: '',
      status: this.#status('active'),
      relations: {},
    };
    return this;
  }

  setStatus(status: string, info = ''): this {
    this.status = this.#status(status, info);
    if (status === 'destroying') this.life = 'dying';
    return this;
  }

  fullStatus(withStorage = true): object {
    const model = {
      name: this.name,
      type: 'iaas',
      'cloud-tag': 'cloud-simulated',
      'model-status': this.status,
    };
    return {
      model,
      machines: this.machines,
      applications: this.applications,
      'remote-applications': this.remoteApplications,
      relations: this.relations.length > 0 ? this.relations : null,
      ...(withStorage && this.storage.length > 0 && { storage: this.storage }),
    };
  }

  #siblings(id: string): Record<string, Machine> {
    return id.includes('/')
      ? this.machine(id.replace(/\/\w+\/\d+$/, '')).containers
      : this.machines;
  }

  #status(status: string, info = ''): Status {
    return { status, info, since: this.time(), version: '', life: '' };
  }
}
