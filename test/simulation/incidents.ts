// What else happens in the fleet: old trouble, routine, sequels and outages. `failures.ts` has the single failures.
import { MINUTE } from '@stallwatch/core';
import { noImage } from '@stallwatch/simulator';
import { service } from './failures.ts';

/** Trouble that the first poll finds. It must page nobody unless it `worsen`s, and then it must. */
export const OLD_TROUBLE = {
  name: 'legacy',
  deadline: 2 * MINUTE,
  witnesses: ['nomad'],
  prepare({ fleet: { nomad } }) {
    const { ID: NodeID } = nomad.addNode('c1');
    const job = nomad.addJob('legacy');
    nomad.deploy(job, 3, { HealthyAllocs: 3 }).deployment.Status = 'successful';
    const [first] = [0, 1, 2].map((slot) => nomad.place(job, slot, { NodeID }));
    first.ClientStatus = 'lost';
    nomad.block(job, { DimensionExhausted: { memory: 1 } });
  },
  worsen({ fleet: { nomad } }) {
    for (const one of nomad.lists.allocations)
      if (one.JobID === 'legacy') one.ClientStatus = 'lost';
  },
};

/** What must raise nothing, though it would if time were thought to have jumped. */
export const ROUTINE = [
  {
    what: 'deploys',
    begin({ fleet, world }, { name, host }) {
      fleet.deploying(name, host);
      world.after(world.between(2, 12) * MINUTE, () => fleet.deployed(name, host));
    },
  },
  {
    what: 'loses its agent for a moment',
    wasRunning: true,
    begin({ fleet, world }, { number }) {
      fleet.juju.model('prod').connected(number, false);
      world.after(world.between(1, 2) * MINUTE, () =>
        fleet.juju.model('prod').connected(number, true),
      );
    },
  },
  {
    what: 'has a BMC that fails a query',
    wasRunning: true,
    begin({ fleet, world }, { host }) {
      const machine = fleet.maas.machine(host);
      machine.power_state = world.pick(['error', 'off']);
      world.after(world.between(1, 5) * MINUTE, () => (machine.power_state = 'on'));
    },
  },
  {
    what: 'is released, and erases its disks',
    setUp: ({ fleet: { maas } }, { host }) => [maas.add(host), maas.set(host, 'Deployed')],
    begin: ({ fleet }, { host }) => fleet.maas.set(host, 'Disk erasing'),
  },
  {
    what: 'has a job that is scaled to nothing, or stopped',
    setUp: (estate, one) => (one.service = service(estate, one)),
    begin({ world }, { service: { job, replicas } }) {
      Object.assign(job, { Status: 'dead', Stop: world.chance(0.5), JobModifyIndex: 2 });
      for (const one of replicas)
        Object.assign(one, { DesiredStatus: 'stop', ClientStatus: 'complete' });
    },
  },
  {
    what: 'reboots',
    wasRunning: true,
    begin({ beating, world }, { host }) {
      beating.delete(host);
      world.after(world.between(60, 150) * 1000, () => beating.add(host));
    },
  },
];

/** Machines that are truly dead, while one witness says something milder. */
export const DISAGREEMENTS = [
  {
    prepare({ fleet }, { host }) {
      fleet.openstack.set(fleet.openstack.create(host), 'ACTIVE');
      fleet.nomad.addNode(host);
    },
    begin({ fleet: { openstack }, beating }, { host }) {
      const [id] = [...openstack.servers].find(([, { name }]) => name === host);
      openstack.set(id, 'SHUTOFF');
      beating.delete(host);
    },
  },
  ...[{ power_state: 'off' }, { power_state: 'error' }, { status: 17 }].map((fields) => ({
    wasRunning: true,
    begin({ fleet, beating }, { number, host }) {
      Object.assign(fleet.maas.machine(host), fields);
      fleet.juju.model('prod').connected(number, false);
      beating.delete(host);
    },
  })),
];

const failFor = (fleet, name) =>
  fleet.deploying(name, 'maple').maas.set('maple', 'Failed deployment');

/** Trouble that `begin`s, and then other trouble that `follow`s in the same place. */
export const SEQUELS = [
  {
    what: 'the host failed for another tenant',
    begin: ({ fleet }) => failFor(fleet, 'dev/1'),
    follow({ fleet, world }) {
      fleet.juju.model('dev').removeMachine('1');
      fleet.maas.set('maple', 'Ready');
      world.after(world.between(0, 2) * MINUTE, () =>
        failFor(fleet, world.pick(['prod/9', 'dev/2'])),
      );
    },
    isIt: ({ subject }) => ['prod/9', 'dev/2'].includes(subject.name),
  },
  {
    what: 'a service that was short of replicas has none',
    prepare({ fleet: { nomad } }) {
      nomad.addNode('c1');
      const job = nomad.addJob('web');
      nomad.deploy(job, 2, { HealthyAllocs: 2 }).deployment.Status = 'successful';
      for (const slot of [0, 1]) nomad.place(job, slot);
    },
    begin({ fleet: { nomad } }) {
      nomad.lists.allocations[0].ClientStatus = 'lost';
      nomad.block(nomad.lists.jobs[0], { DimensionExhausted: { memory: 1 } });
    },
    follow({ fleet: { nomad }, world }) {
      nomad.lists.allocations[1].ClientStatus = 'failed';
      if (world.chance(0.5)) nomad.deploy(nomad.lists.jobs[0], 2).deployment.Status = 'failed';
    },
    isIt: ({ severity }) => severity === 'critical',
  },
  {
    what: 'the machine of a failed unit is lost',
    prepare: ({ fleet }) => fleet.running('prod/0', 'oak').juju.model('prod').addUnit('db/0', '0'),
    begin: ({ fleet }) =>
      fleet.juju.model('prod').workload('db/0', 'error', 'hook failed: "start"'),
    follow: ({ fleet }) => fleet.juju.model('prod').connected('0', false),
    isIt: ({ rule }) => rule === 'agent-lost',
  },
];

/** Failures of many machines at once. `prepare` adds them, and gives the names that the alerts may have. */
export const OUTAGES = [
  {
    rule: 'host-down',
    deadline: 3 * MINUTE,
    witnesses: ['juju', 'gateway', 'openstack'],
    prepare({ fleet, beating, world }) {
      fleet.openstack.admin = world.chance(0.5);
      for (let n = 0; n < 7; n++)
        beating.add(fleet.serving(`shop/${n}`, n < 5 ? 'compute-3' : 'compute-1'));
      return ['compute-3'];
    },
    begin(estate) {
      estate.world.after(MINUTE, () => estate.fleet.openstack.silentHosts.add('compute-3'));
      for (let n = 0; n < 5; n++) die(estate, 'shop', n, `juju-shop-${n}`);
    },
  },
  {
    rule: 'zone-down',
    deadline: 3 * MINUTE,
    witnesses: ['juju', 'gateway'],
    prepare({ fleet, beating }) {
      for (let n = 0; n < 5; n++) {
        fleet.maas.add(`rack-b-${n}`, { zone: { name: 'rack-b' } });
        fleet.running(`racked/${n}`, `rack-b-${n}`);
        beating.add(`rack-b-${n}`);
      }
      return ['rack-b'];
    },
    begin(estate) {
      for (let n = 0; n < 5; n++) {
        die(estate, 'racked', n, `rack-b-${n}`);
        const machine = estate.fleet.maas.machine(`rack-b-${n}`);
        estate.world.after(
          estate.world.between(0, 5 * MINUTE),
          () => (machine.power_state = 'error'),
        );
      }
    },
  },
  {
    rule: 'provisioning-failed',
    deadline: MINUTE,
    witnesses: ['juju'],
    prepare: () => Array.from({ length: 8 }, (_, n) => `old-${n % 2}/${n}`),
    begin({ fleet, world }) {
      for (let n = 0; n < 8; n++) {
        const fail = () =>
          fleet.juju
            .model(`old-${n % 2}`)
            .addMachine(`${n}`)
            .giveUp(`${n}`, noImage('focal', []));
        world.after(n && world.between(0, 20 * MINUTE), fail);
      }
    },
  },
];

/** Its heartbeats stop at once, and Juju takes up to a minute to miss it. */
function die({ fleet, beating, world }, model, number, host) {
  beating.delete(host);
  world.after(world.between(0, MINUTE), () =>
    fleet.juju.model(model).connected(`${number}`, false),
  );
}
