import { uuidOf } from './jujuModel.ts';
import type { Answer } from './server.ts';

interface Rack {
  system_id: string;
  hostname: string;
  node_type: number;
  service_set: { name: string; status: string; status_info: string }[];
}

interface Vlan {
  name: string;
  vid: number;
  fabric: string;
  fabric_id: number;
  relay_vlan: Vlan | null;
  dhcp_on: boolean;
  external_dhcp: string | null;
  primary_rack: string | null;
  secondary_rack: string | null;
}

const SERVICES = [
  'rackd',
  'tftp',
  'http',
  'dhcpd',
  'dhcpd6',
  'ntp_rack',
  'proxy_rack',
  'syslog_rack',
  'agent',
];
/** When a rack disconnects MAAS marks these dead, and the rest unknown. */
const DEAD_WITH_RACK = ['rackd', 'tftp', 'dhcpd', 'dhcpd6', 'ntp_rack'];

/** MAAS's rack controllers, and the VLANs for which they serve DHCP. */
export class Racks {
  readonly byName = new Map<string, Rack>();
  readonly vlans: Vlan[] = [];
  /** Makes every request for a rack fail with this status. */
  fault: number | undefined;

  /** Adds a rack whose DHCP is off, or brings one back to that state. */
  add(hostname: string): this {
    this.byName.set(hostname, {
      system_id: uuidOf(`rack ${hostname}`).slice(0, 6),
      hostname,
      node_type: 2,
      service_set: SERVICES.map((name) => ({
        name,
        status: name.startsWith('dhcpd') ? 'off' : 'running',
        status_info: '',
      })),
    });
    return this;
  }

  /** Adds a fabric with one VLAN, and the racks that serve it. With none, its DHCP is off. */
  serve(fabric: string, ...hostnames: string[]): this {
    for (const hostname of hostnames) this.add(hostname).set(hostname, 'dhcpd', 'running');
    const [primary = null, secondary = null] = hostnames.map((name) => this.#rack(name).system_id);
    this.vlans.push({
      name: 'untagged',
      vid: 0,
      fabric,
      fabric_id: this.vlans.length,
      relay_vlan: null,
      dhcp_on: hostnames.length > 0,
      external_dhcp: null,
      primary_rack: primary,
      secondary_rack: secondary,
    });
    return this;
  }

  vlan(fabric: string): Vlan {
    const vlan = this.vlans.find((one) => one.fabric === fabric);
    if (!vlan) throw new Error(`MAAS has no fabric ${fabric}`);
    return vlan;
  }

  set(hostname: string, service: string, status: string, info = ''): this {
    for (const one of this.#rack(hostname).service_set)
      if (one.name === service) Object.assign(one, { status, status_info: info });
    return this;
  }

  disconnect(hostname: string): this {
    for (const name of SERVICES)
      this.set(hostname, name, DEAD_WITH_RACK.includes(name) ? 'dead' : 'unknown');
    return this;
  }

  /** What a poll would find. */
  data(): object {
    const racks = [...this.byName.values()];
    if (racks.length === 0) return {};
    return this.fault
      ? { unreadRacks: racks.map(({ system_id: id }) => id), vlans: this.vlans }
      : { racks, vlans: this.vlans };
  }

  fabrics(): object[] {
    return this.vlans.map((vlan, id) => ({ id, name: vlan.fabric, vlans: [vlan] }));
  }

  list(admin: boolean): Answer {
    return this.#refusal() ?? { body: admin ? [...this.byName.values()] : [] };
  }

  read(id: string): Answer {
    const rack = [...this.byName.values()].find(({ system_id }) => system_id === id);
    return (
      this.#refusal() ??
      (rack ? { body: rack } : { status: 404, body: 'No RackController matches the given query.' })
    );
  }

  #refusal(): Answer | undefined {
    return this.fault ? { status: this.fault, body: '' } : undefined;
  }

  #rack(hostname: string): Rack {
    const rack = this.byName.get(hostname);
    if (!rack) throw new Error(`MAAS has no rack controller ${hostname}`);
    return rack;
  }
}
