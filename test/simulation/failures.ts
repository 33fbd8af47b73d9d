// One failure for each rule. To add one: what to do, the rule that must announce it, and its witnesses.
import { HOUR, MINUTE } from '@stallwatch/core';
import { noImage } from '@stallwatch/simulator';

const deploy = ({ fleet }, { name, host }) => fleet.deployed(name, host);
const prod = ({ fleet }) => fleet.juju.model('prod');

/** A Nomad service called `one.job`, whose two replicas work on a node of their own. */
export function service({ fleet: { nomad } }, one) {
  const node = nomad.addNode(one.node);
  const job = nomad.addJob(one.job);
  nomad.deploy(job, 2, { HealthyAllocs: 2 }).deployment.Status = 'successful';
  const place = (slot, fields) => nomad.place(job, slot, { NodeID: node.ID, ...fields });
  return { node, job, place, replicas: [place(0), place(1)] };
}

const ofService = {
  witnesses: ['nomad'],
  setUp: (estate, one) => (one.service = service(estate, one)),
};

/** Begins to roll out a second version, which `succeeds` when it is mended. */
function rollOut({ fleet: { nomad } }, one, group) {
  const { job } = one.service;
  const { deployment } = nomad.deploy(job, 2, group);
  job.JobModifyIndex = 2;
  one.deployment = Object.assign(deployment, { JobVersion: 1, JobSpecModifyIndex: 2 });
  return deployment;
}
const succeeds = (_, { deployment }) => (deployment.Status = 'successful');

const ofUnit = {
  witnesses: ['juju'],
  wasRunning: true,
  setUp: (estate, { number, unit }) => prod(estate).addUnit(unit, number).workload(unit, 'active'),
  mend: (estate, { unit }) => prod(estate).workload(unit, 'active'),
};

const ofSpare = {
  witnesses: ['maas'],
  setUp: ({ fleet }, { host }) => fleet.maas.add(host),
  mend: ({ fleet }, { host }) => fleet.maas.set(host, 'Ready'),
};

/**
 * Each step is given the estate and the names of things that nothing else uses. `witnesses` must be heard for
 * the deadline to run. After `retry` it is not well yet, and one that `heals` needs nobody to mend it.
 */
export const FAILURES = [
  {
    rule: 'provider-failed',
    deadline: MINUTE,
    witnesses: ['maas'],
    begin: ({ fleet }, { name, host }) =>
      fleet.deploying(name, host).maas.set(host, 'Failed deployment'),
    retry: ({ fleet }, { host }) => fleet.maas.set(host, 'Deploying', 'Powering on'),
    mend: deploy,
  },
  {
    rule: 'provisioning-failed',
    deadline: MINUTE,
    witnesses: ['juju'],
    begin: (estate, { number }) =>
      prod(estate).addMachine(number).giveUp(number, noImage('bionic', [])),
    retry: ({ fleet }, { name, host }) => fleet.deploying(name, host),
    mend: ({ fleet }, { name, host }) => fleet.running(name, host),
  },
  {
    rule: 'provisioning-stalled',
    deadline: 30 * MINUTE,
    witnesses: ['juju', 'maas'],
    begin: ({ fleet }, { name, host }) => fleet.deploying(name, host),
    retry: ({ fleet }, { host }) => fleet.maas.set(host, 'Deploying', 'Installing OS'),
    mend: deploy,
  },
  {
    rule: 'agent-never-started',
    deadline: 15 * MINUTE,
    witnesses: ['juju', 'maas'],
    begin: ({ fleet }, { name, host }) => fleet.deploying(name, host).maas.set(host, 'Deployed'),
    mend: deploy,
  },
  {
    rule: 'agent-lost',
    deadline: 5 * MINUTE,
    witnesses: ['juju'],
    wasRunning: true,
    begin: (estate, { number }) => prod(estate).connected(number, false),
    mend: (estate, { number }) => prod(estate).connected(number, true),
  },
  {
    rule: 'agent-lost',
    deadline: 5 * MINUTE,
    witnesses: ['gateway', 'maas'],
    wasRunning: true,
    begin: ({ beating }, { host }) => beating.delete(host),
    mend: ({ beating }, { host }) => beating.add(host),
  },
  {
    rule: 'power-control-lost',
    deadline: 30 * MINUTE,
    witnesses: ['maas'],
    wasRunning: true,
    begin: ({ fleet }, { host }) => (fleet.maas.machine(host).power_state = 'error'),
    mend: ({ fleet }, { host }) => (fleet.maas.machine(host).power_state = 'on'),
  },
  {
    rule: 'instance-missing',
    deadline: 5 * MINUTE,
    witnesses: ['juju', 'maas'],
    wasRunning: true,
    begin: ({ fleet }, { host }) => fleet.maas.set(host, 'Ready'),
    mend: ({ fleet }, { name, host }) => fleet.running(name, host),
  },
  {
    rule: 'instance-shared',
    deadline: 5 * MINUTE,
    witnesses: ['juju'],
    wasRunning: true,
    begin: ({ fleet }, { number, host }) =>
      fleet.juju
        .model('prod')
        .addMachine(`10${number}`)
        .start(`10${number}`, fleet.maas.machine(host).system_id),
    mend: (estate, { number }) => prod(estate).removeMachine(`10${number}`),
  },
  {
    rule: 'instance-orphaned',
    deadline: 30 * MINUTE,
    witnesses: ['juju', 'maas'],
    wasRunning: true,
    begin: (estate, { number }) => prod(estate).removeMachine(number),
    mend: ofSpare.mend,
  },
  {
    ...ofSpare,
    rule: 'allocated-not-deployed',
    deadline: 10 * MINUTE,
    begin: ({ fleet }, { host }) => fleet.maas.set(host, 'Allocated'),
    retry: ({ fleet }, { host }) => fleet.maas.set(host, 'Deploying'),
  },
  {
    ...ofSpare,
    rule: 'operation-stalled',
    deadline: 35 * MINUTE,
    begin: ({ fleet }, { host }) => fleet.maas.set(host, 'Commissioning'),
  },
  {
    ...ofSpare,
    rule: 'removal-stalled',
    deadline: 15 * MINUTE,
    begin: ({ fleet }, { host }) => fleet.maas.set(host, 'Releasing'),
  },
  {
    ...ofSpare,
    rule: 'not-as-wanted',
    deadline: 30 * MINUTE,
    begin: ({ fleet }, { host }) =>
      Object.assign(fleet.maas.machine(host), { status: 99, status_name: 'Defragmenting' }),
  },
  {
    rule: 'control-plane-impaired',
    deadline: 5 * MINUTE,
    witnesses: ['juju'],
    setUp: ({ fleet }, { model }) => fleet.juju.model(model),
    begin: ({ fleet }, { model }) =>
      fleet.juju.model(model).setStatus('suspended', 'invalid credential'),
    mend: ({ fleet }, { model }) => fleet.juju.model(model).setStatus('available'),
  },
  {
    ...ofUnit,
    rule: 'workload-failed',
    deadline: 10 * MINUTE,
    begin: (estate, { unit }) => prod(estate).workload(unit, 'error', 'hook failed: "start"'),
    retry: (estate, { unit }) => prod(estate).workload(unit, 'maintenance', 'starting'),
  },
  {
    ...ofUnit,
    rule: 'workload-stalled',
    deadline: 30 * MINUTE,
    begin: (estate, { unit }) => prod(estate).workload(unit, 'blocked', 'needs a licence'),
  },
  {
    ...ofService,
    rule: 'replicas-missing',
    deadline: 15 * MINUTE,
    begin: (_, { service: { replicas } }) => (replicas[0].ClientStatus = 'lost'),
    retry: (_, one) => (one.next = one.service.place(0, { ClientStatus: 'pending' })),
    mend: (_, one) => ((one.next ?? one.service.place(0)).ClientStatus = 'running'),
  },
  {
    ...ofService,
    rule: 'replicas-missing',
    deadline: 2 * MINUTE,
    begin: (_, { service: { replicas } }) => replicas.map((one) => (one.ClientStatus = 'lost')),
    mend: (_, { service: { place } }) => [place(0), place(1)],
  },
  {
    ...ofService,
    rule: 'placement-blocked',
    deadline: 5 * MINUTE,
    begin({ fleet }, one) {
      one.service.replicas[0].ClientStatus = 'lost';
      one.blocked = fleet.nomad.block(one.service.job, { DimensionExhausted: { cpu: 1 } });
    },
    mend(_, { blocked, service: { place } }) {
      blocked.Status = 'complete';
      place(0);
    },
  },
  {
    ...ofService,
    rule: 'deployment-stalled',
    deadline: 10 * MINUTE,
    begin: (estate, one) => rollOut(estate, one),
    retry: (_, { deployment }) => deployment.TaskGroups.app.HealthyAllocs++,
    mend: succeeds,
  },
  {
    ...ofService,
    rule: 'deployment-waiting',
    deadline: HOUR,
    begin: (estate, one) => (rollOut(estate, one).Status = 'paused'),
    mend: succeeds,
  },
  {
    ...ofService,
    rule: 'deployment-failed',
    deadline: 0,
    begin: (estate, one) => (rollOut(estate, one).Status = 'failed'),
    mend: (estate, one) => (rollOut(estate, one).Status = 'successful'),
  },
  {
    ...ofService,
    rule: 'component-down',
    deadline: 5 * MINUTE,
    names: ({ node }) => [`docker driver on ${node}`],
    begin: (_, { service: { node } }) =>
      (node.Drivers = { docker: { Detected: true, Healthy: false } }),
    mend: (_, { service: { node } }) => (node.Drivers.docker.Healthy = true),
  },
  {
    ...ofService,
    rule: 'flapping',
    deadline: 0,
    heals: true,
    names: ({ node }) => [`${node}-b`],
    begin({ fleet: { nomad } }, { node, service: { place, replicas } }) {
      const { ID: NodeID } = nomad.addNode(`${node}-b`);
      const replaced = {
        ClientStatus: 'failed',
        DesiredStatus: 'stop',
        CreateIndex: replicas[0].CreateIndex - 1,
      };
      for (let n = 0; n < 3; n++) place(0, { NodeID, ...replaced });
    },
  },
];

/** The names that one failure's things have. */
export const thingsNumbered = (number) => ({
  number: `${number}`,
  name: `prod/${number}`,
  host: `node-${number}`,
  model: `model-${number}`,
  unit: `app-${number}/0`,
  job: `job-${number}`,
  node: `worker-${number}`,
});

export const namesOf = (failure, one) =>
  failure.names?.(one) ?? [
    one.name,
    one.host,
    one.model,
    one.unit,
    one.job,
    `prod/10${one.number}`,
  ];
