import { SimulatedJuju } from './juju.ts';
import { SimulatedMaas } from './maas.ts';
import { SimulatedNomad } from './nomad.ts';
import { SimulatedOpenStack } from './openstack.ts';

/** One of each simulator, and the steps that involve more than one. */
export class Fleet {
  readonly juju = new SimulatedJuju();
  readonly maas = new SimulatedMaas();
  readonly openstack = new SimulatedOpenStack();
  readonly nomad = new SimulatedNomad();
  readonly all = [this.juju, this.maas, this.openstack, this.nomad];

  /** Juju adds `machine` (`prod/1`), and MAAS begins to deploy `host` for it. */
  deploying(machine: string, host: string, constraints = ''): this {
    const [model = '', number = ''] = machine.split('/');
    const id = this.maas.machines.get(host)?.system_id ?? this.maas.add(host);
    this.maas.deploy(host, this.juju.tags(model, number));
    this.juju
      .model(model)
      .addMachine(number, { constraints })
      .instance(number, 'allocating', 'Deploying: Performing PXE boot', id);
    return this;
  }

  /** The deployment ends, and the agent connects. */
  deployed(machine: string, host: string): this {
    const [model = '', number = ''] = machine.split('/');
    this.maas.set(host, 'Deployed');
    this.juju.model(model).start(number);
    return this;
  }

  running(machine: string, host: string, constraints = ''): this {
    return this.deploying(machine, host, constraints).deployed(machine, host);
  }

  /** `machine` runs on a Nova server of its own, on `hypervisor`. Gives the server's name. */
  serving(machine: string, hypervisor: string, zone = 'nova'): string {
    const [model = '', number = ''] = machine.split('/');
    const name = `juju-${model}-${number}`;
    const id = this.openstack.create(name, this.juju.tags(model, number));
    this.openstack.set(id, 'ACTIVE').place(id, hypervisor, zone);
    this.juju.model(model).addMachine(number).start(number, id);
    return name;
  }

  async listen(): Promise<this> {
    await Promise.all(this.all.map((simulator) => simulator.listen()));
    return this;
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map((simulator) => simulator.close()));
  }
}

/** MAAS's refusal as Juju passes it on, from release 2.2. */
export function noMatch(constraints: Record<string, string>): string {
  const pairs = Object.entries({ ...constraints, zone: 'default' });
  const asked = pairs.map(([key, value]) => `('${key}', ['${value}'])`).join(', ');
  const resolved = pairs.map((pair) => pair.join('=')).join(' ');
  return `failed to acquire node: No available machine matches constraints: [${asked}] (resolved to "${resolved}")`;
}

export const noImage = (series: string, images: string[]): string =>
  `unexpected: ServerError: 400 Bad Request ({"distro_series": ["'${series}' is not a valid distro_series.  It should be one of: '', ${images.map((name) => `'${name}'`).join(', ')}."]})`;
