/** Each status, with its constant as the `status` filter takes it. Its place here is its number. */
export const STATUSES = {
  New: 'new',
  Commissioning: 'commissioning',
  'Failed commissioning': 'failed_commissioning',
  Missing: 'missing',
  Ready: 'ready',
  Reserved: 'reserved',
  Deployed: 'deployed',
  Retired: 'retired',
  Broken: 'broken',
  Deploying: 'deploying',
  Allocated: 'allocated',
  'Failed deployment': 'failed_deployment',
  Releasing: 'releasing',
  'Releasing failed': 'failed_releasing',
  'Disk erasing': 'disk_erasing',
  'Failed disk erasing': 'failed_disk_erasing',
  'Rescue mode': 'rescue_mode',
  'Entering rescue mode': 'entering_rescue_mode',
  'Failed to enter rescue mode': 'failed_entering_rescue_mode',
  'Exiting rescue mode': 'exiting_rescue_mode',
  'Failed to exit rescue mode': 'failed_exiting_rescue_mode',
  Testing: 'testing',
  'Failed testing': 'failed_testing',
};
export type Status = keyof typeof STATUSES;

export const numberOf = (status: Status): number => Object.keys(STATUSES).indexOf(status);

export interface Machine {
  system_id: string;
  hostname: string;
  fqdn: string;
  status: number;
  status_name: Status;
  /** The newest event above DEBUG, whatever it was about. */
  status_message: string | null;
  /** The last failure. It outlasts a release. */
  error_description: string;
  /** 0 is a machine, and 2 a rack controller. */
  node_type: number;
  owner: string | null;
  locked: boolean;
  pod: { id: number; name: string } | null;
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
  /** Set by `connect`. Without it, replies put the machine on a VLAN that names no rack. */
  boot_interface?: Interface;
}

export interface Interface {
  vlan: object;
  links: { mode: string; subnet: { id: number; cidr: string } }[];
}

/** A machine as MAAS sends it. Most of that is its disks and interfaces, and it comes to about 12 KB. */
export function inFull(machine: Machine): object {
  const uri = `/MAAS/api/2.0/nodes/${machine.system_id}`;
  const vlan = {
    id: 5001,
    vid: 0,
    mtu: 1500,
    dhcp_on: true,
    fabric: 'fabric-0',
    space: 'undefined',
  };
  const subnet = { id: 1, cidr: '192.0.2.0/24', vlan, dns_servers: [], managed: true };
  const interfaces = Array.from({ length: 10 }, (_, id) => ({
    id,
    name: `eth${id}`,
    type: 'physical',
    mac_address: `52:54:00:00:00:0${id}`,
    enabled: true,
    vlan,
    links: [{ id, mode: 'auto', subnet }],
    resource_uri: `${uri}/interfaces/${id}/`,
  }));
  const disks = Array.from({ length: 12 }, (_, id) => ({
    id,
    name: `sd${String.fromCharCode(97 + id)}`,
    type: 'physical',
    model: 'QEMU HARDDISK',
    size: 536_870_912_000,
    block_size: 4096,
    tags: ['ssd'],
    partitions: [],
    filesystem: null,
    used_for: 'Unused',
    id_path: `/dev/disk/by-id/scsi-${machine.system_id}-${id}`,
    resource_uri: `${uri}/blockdevices/${id}/`,
  }));
  return {
    ...machine,
    workload_annotations: machine.owner_data,
    boot_interface: { ...interfaces[0], ...machine.boot_interface },
    interface_set: interfaces,
    boot_disk: disks[0],
    blockdevice_set: disks,
    physicalblockdevice_set: disks,
    resource_uri: `/MAAS/api/2.0/machines/${machine.system_id}/`,
  };
}
