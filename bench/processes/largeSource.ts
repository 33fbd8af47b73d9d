// One large MAAS or Nomad. Its reply is made once, so that serving it takes no CPU from the product.
import { Fleet } from '@stallwatch/simulator';
import { serve } from '../serve.ts';
import { Workload } from '../workload.ts';

const MACHINE_BYTES = 10_000;
const ALLOCATIONS_PER_JOB = 50;

/** A real machine's bulk is its disks and interfaces: many small objects, none of which we use. */
function withDevices(machine: { system_id: string }) {
  const device = (id: number) => ({
    id,
    name: `eth${id}`,
    mac_address: `52:54:00:${machine.system_id}:${id}`,
    enabled: true,
    tags: ['sriov'],
    vlan: { id: 5001, vid: 0, mtu: 1500, dhcp_on: true, fabric: 'fabric-0', space: 'undefined' },
    links: [{ id, mode: 'auto', subnet: { id: 1, cidr: '10.0.0.0/16', dns_servers: [] } }],
    resource_uri: `/MAAS/api/2.0/nodes/${machine.system_id}/interfaces/${id}/`,
  });
  const length = Math.ceil(MACHINE_BYTES / JSON.stringify(device(10)).length) - 1;
  return { ...machine, interface_set: Array.from({ length }, (_, id) => device(id)) };
}

const BUILDERS = {
  maas(size: number) {
    const workload = new Workload(size, 1);
    const { maas } = workload.fleetOf(workload.states.keys());
    return [maas, '/machines/', [...maas.machines.values()].map(withDevices)] as const;
  },
  nomad(size: number) {
    const { nomad } = new Fleet();
    nomad.addNode('worker');
    for (let job = 0; job < size / ALLOCATIONS_PER_JOB; job++) {
      const added = nomad.addJob(`job-${job}`);
      for (let slot = 0; slot < ALLOCATIONS_PER_JOB; slot++) {
        const allocation = nomad.place(added, slot);
        for (const Type of ['Received', 'Task Setup', 'Driver', 'Started'])
          nomad.taskEvent(allocation, 'running', { Type, DisplayMessage: `${Type} by client` });
      }
    }
    return [nomad, '/allocations', nomad.lists.allocations] as const;
  },
};

/** The reply is held back until the product is at rest. */
let open: () => void;
const opened = new Promise<void>((resolve) => (open = resolve));

export const methods = serve({
  async start(system: keyof typeof BUILDERS, size: number) {
    const [simulator, path, records] = BUILDERS[system](size);
    const body = JSON.stringify(records);
    simulator.intercept = async ({ url }) => {
      if (!url.pathname.endsWith(path)) return undefined;
      await opened;
      return { body };
    };
    await simulator.listen();
    return { source: { ...simulator.source(), interval: '1h' }, replyMb: body.length / 1e6 };
  },
  open: () => open(),
});
