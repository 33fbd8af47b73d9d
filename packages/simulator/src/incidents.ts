import { noImage, noMatch, type Fleet } from './fleet.ts';
import { addWorker, cutPower, type Stack } from './stack.ts';

/** Something that happens so many seconds into the demo. */
interface Cue {
  second: number;
  /** What to tell the audience. */
  says?: string;
  act: () => unknown;
}

/** The machines that are sending heartbeats, with their checks. */
export type Agents = Map<string, Record<string, string>>;

const HEALTHY = { 'cloud-init': 'done', 'juju-agent': 'active' };

/** Sets up a healthy fleet, and gives the cues by which it goes wrong and partly recovers. */
export function stageIncidents(fleet: Fleet, agents: Agents): Cue[] {
  const { juju, maas } = fleet;
  maas.add('anchor', { tag_names: ['rack-a1'] });
  fleet.running('controller/0', 'anchor');
  for (const [number, host] of ['alder', 'birch', 'elm'].entries()) {
    fleet.running(`prod/${number}`, host);
    juju
      .model('prod')
      .addUnit(`web/${number}`, String(number))
      .workload(`web/${number}`, 'active', 'ready');
    agents.set(host, HEALTHY);
  }
  for (const host of ['cedar', 'hazel']) maas.add(host);
  maas.add('ivy', { tag_names: ['rack-b2'] });
  maas.add('juniper', { tag_names: ['rack-b2'], cpu_count: 4 });

  const stories = [
    failedBehindJujusBack,
    missingImage,
    pinnedByTag,
    noRoomThenNoWayOut,
    noFloatingIp,
    stuckRollout,
    deadHypervisor,
  ];
  return [...stories.flatMap((story) => story(fleet)), ...lostAgent(fleet, agents)].sort(
    (a, b) => a.second - b.second,
  );
}

/** As `stageIncidents`, for a Kubernetes cluster on bare metal. */
export function stageCluster(stack: Stack): Cue[] {
  const { kubernetes } = stack;
  for (const number of ['1', '2', '3']) addWorker(stack, number);
  kubernetes.deploy('store', 'postgres', { kind: 'StatefulSet', nodes: ['kube-1'] });
  kubernetes.deploy('store', 'catalog', { replicas: 3 });
  const [pod = ''] = kubernetes.deploy('store', 'search', { replicas: 2, nodes: ['kube-2'] });
  return [
    {
      second: 40,
      says: 'A pod of search runs out of memory, again and again.',
      act: () => kubernetes.crash(pod, { exitCode: 137, reason: 'OOMKilled' }),
    },
    {
      second: 70,
      says: 'The box under a Kubernetes node loses its power. Ironic, Nova, Juju and Kubernetes each see a part.',
      act: () => cutPower(stack, '1'),
    },
  ];
}

function failedBehindJujusBack(fleet: Fleet): Cue[] {
  const prod = fleet.juju.model('prod');
  const { maas } = fleet;
  return [
    { second: 1, act: () => [fleet.deploying('prod/3', 'cedar'), prod.addUnit('db/0', '3')] },
    { second: 2, act: () => maas.set('cedar', 'Deploying', 'Installing OS') },
    {
      second: 4,
      says: 'MAAS fails the deployment of cedar. Juju goes on saying pending.',
      act: () =>
        maas.set(
          'cedar',
          'Failed deployment',
          'Marking node failed - Installation failed (refer to the installation log for more information).',
        ),
    },
    {
      second: 50,
      says: 'Someone releases cedar and removes its machine.',
      act: () => [prod.removeMachine('3'), maas.set('cedar', 'Ready', 'Released')],
    },
  ];
}

function missingImage({ juju, maas }: Fleet): Cue[] {
  const legacy = juju.model('legacy');
  return [
    {
      second: 8,
      act: () => [
        legacy.addMachine('0', { channel: '20.04/stable' }).addUnit('erp/0', '0'),
        maas.allocate('hazel', legacy.uuid),
      ],
    },
    {
      second: 10,
      says: 'Juju asks for an image that MAAS lacks, and leaves hazel Allocated.',
      act: () => legacy.giveUp('0', noImage('focal', maas.images)),
    },
    ...['billing', 'reports'].map((model, index) => ({
      second: 12 + 2 * index,
      says:
        index === 0
          ? 'Ten machines in two more models ask for that image. It is all one incident.'
          : undefined,
      act() {
        for (const number of ['0', '1', '2', '3', '4'])
          juju
            .model(model)
            .addMachine(number, { channel: '20.04/stable' })
            .giveUp(number, noImage('focal', maas.images));
      },
    })),
  ];
}

function pinnedByTag({ juju }: Fleet): Cue[] {
  const k8s = juju.model('k8s');
  const act = (): unknown =>
    k8s
      .addMachine('0', { constraints: 'tags=rack-a1' })
      .addUnit('etcd/0', '0')
      .giveUp('0', noMatch({ tags: 'rack-a1' }));
  return [
    {
      second: 20,
      says: 'A bundle pins a machine, by tag, to the node that the controller is on.',
      act,
    },
  ];
}

function noRoomThenNoWayOut({ juju, openstack }: Fleet): Cue[] {
  const trial = juju.model('trial');
  const fault = 'No valid host was found. There are not enough hosts available.';
  let server = '';
  const destroy = (attempt: number): unknown =>
    trial.setStatus(
      'destroying',
      `attempt ${attempt} to destroy model failed (will retry):  model not empty, found 1 machine, 1 application (model not empty)`,
    );
  return [
    {
      second: 24,
      act: () => [
        trial.addMachine('0').addUnit('worker/0', '0'),
        (server = openstack.create('juju-trial-0', juju.tags('trial', '0'))),
      ],
    },
    {
      second: 26,
      says: 'OpenStack has no room for a server, and Juju deletes it.',
      act: () => openstack.set(server, 'ERROR', { fault }),
    },
    {
      second: 27,
      act: () => [
        openstack.servers.delete(server),
        trial.giveUp('0', `cannot run instance:  with fault "${fault}"`),
      ],
    },
    { second: 33, says: 'Someone destroys that model, which never ends.', act: () => destroy(1) },
    ...[2, 3, 4, 5].map((attempt) => ({ second: 30 + 3 * attempt, act: () => destroy(attempt) })),
  ];
}

function noFloatingIp({ juju, openstack }: Fleet): Cue[] {
  const edge = juju.model('edge');
  let server = '';
  const attempt = (left: number): void => {
    const error = `cannot assign public address 203.0.113.53 to instance "${server}": External network public is not reachable from subnet private.`;
    if (server)
      edge.instance(
        '0',
        'allocating',
        `failed to start machine 0 (${error}), retrying in 10s (${left} more attempts)`,
      );
    openstack.servers.delete(server);
    server = openstack.create('juju-edge-0', juju.tags('edge', '0'));
    openstack.set(server, 'ACTIVE');
  };
  return [
    {
      second: 38,
      says: 'No floating IP can be attached, so Juju replaces one healthy server after another.',
      act: () => edge.addMachine('0').addUnit('proxy/0', '0'),
    },
    ...[10, 9, 8, 7, 6, 5, 4].map((left, index) => ({
      second: 38 + 5 * index,
      act: () => attempt(left),
    })),
    {
      second: 72,
      says: 'Someone adds the missing router.',
      act: () => edge.start('0', server).workload('proxy/0', 'active'),
    },
  ];
}

function stuckRollout({ nomad }: Fleet): Cue[] {
  nomad.addNode('worker-1');
  const job = nomad.addJob('checkout');
  let rollout = { deployment: {}, group: {} };
  const start = (): void => {
    rollout = nomad.deploy(job, 5, { PlacedAllocs: 1, HealthyAllocs: 1 });
    nomad.place(job, 0);
  };
  const finish = (): void => {
    for (const slot of [1, 2, 3, 4]) nomad.place(job, slot);
    Object.assign(rollout.group, { PlacedAllocs: 5, HealthyAllocs: 5 });
    Object.assign(rollout.deployment, {
      Status: 'successful',
      StatusDescription: 'Deployment completed successfully',
    });
  };
  return [
    { second: 28, says: 'A Nomad rollout stops at one replica of five.', act: start },
    { second: 64, says: 'Someone forces a new evaluation.', act: finish },
    {
      second: 76,
      says: 'A Nomad job asks for more memory than any node has.',
      act: () =>
        nomad.block(nomad.addJob('cache', { Status: 'pending' }), {
          DimensionExhausted: { memory: 1 },
        }),
    },
  ];
}

function deadHypervisor(fleet: Fleet): Cue[] {
  const { juju, openstack } = fleet;
  const numbers = ['0', '1', '2', '3', '4', '5', '6', '7'];
  const hostOf = (number: string): string => (Number(number) < 3 ? 'compute-2' : 'compute-3');
  openstack.admin = true;
  return [
    {
      second: 53,
      act() {
        for (const number of numbers) {
          fleet.serving(`shop/${number}`, hostOf(number));
          juju.model('shop').addUnit(`cart/${number}`, number).workload(`cart/${number}`, 'active');
        }
      },
    },
    {
      second: 80,
      says: 'The hypervisor compute-3 dies under five servers, which Nova goes on calling ACTIVE.',
      act() {
        openstack.silentHosts.add('compute-3');
        for (const number of numbers.filter((one) => hostOf(one) === 'compute-3'))
          juju
            .model('shop')
            .connected(number, false)
            .workload(`cart/${number}`, 'unknown', '', ['lost', '']);
      },
    },
  ];
}

function lostAgent({ juju }: Fleet, agents: Agents): Cue[] {
  const prod = juju.model('prod');
  return [
    {
      second: 56,
      says: "Juju's agent dies on birch, whose heartbeats go on.",
      act: () => [
        prod.connected('1', false),
        agents.set('birch', { ...HEALTHY, 'juju-agent': 'failed' }),
      ],
    },
    {
      second: 84,
      says: 'Someone restarts that agent.',
      act: () => [prod.connected('1', true), agents.set('birch', HEALTHY)],
    },
    {
      second: 88,
      says: 'elm stops sending heartbeats. That was the last incident: the rest stays as it is.',
      act: () => agents.delete('elm'),
    },
  ];
}

const STAGES = [
  'Loading ephemeral',
  'Configuring storage',
  'Installing OS',
  'Configuring OS',
  'Rebooting',
];

/** One second in the life of a few CI machines, which are deployed and released for ever. */
export function churn(fleet: Fleet, second: number): void {
  for (const lane of [0, 1, 2]) {
    const time = second - 1 - 3 * lane;
    const length = 12 + lane;
    const [round, step] = [Math.floor(time / length), time % length];
    const [number, host] = [String(3 * round + lane), `runner-${lane}`];
    // Each lane spends a different time installing.
    const stage = STAGES[Math.min(step - 1, Math.max(2, step - 1 - lane))];
    if (time < 0) continue;
    if (step === 0) fleet.deploying(`ci/${number}`, host);
    else if (step === length - 4) fleet.deployed(`ci/${number}`, host);
    else if (step === length - 2) {
      fleet.juju.model('ci').removeMachine(number);
      fleet.maas.set(host, 'Ready', 'Released');
    } else if (stage && step < length - 4) fleet.maas.set(host, 'Deploying', stage);
  }
}
