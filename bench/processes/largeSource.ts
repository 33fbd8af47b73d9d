// One large MAAS or Nomad. Its reply is made once, so that serving it takes no CPU from the product.
import { Fleet, inFull } from '@stallwatch/simulator';
import { serve } from '../serve.ts';
import { Workload } from '../workload.ts';

const ALLOCATIONS_PER_JOB = 50;

const BUILDERS = {
  maas(size: number) {
    const workload = new Workload(size, 1);
    const { maas } = workload.fleetOf(workload.states.keys());
    return [maas, '/machines/', [...maas.machines.values()].map(inFull)] as const;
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
      // MAAS is asked for its machines by status, and the bulk of them are Deployed.
      return {
        body: system === 'maas' && url.searchParams.get('status') !== 'deployed' ? '[]' : body,
      };
    };
    await simulator.listen();
    return { source: { ...simulator.source(), interval: '1h' }, replyMb: body.length / 1e6 };
  },
  open: () => open(),
});
