// What happens in the fleet. To add a failure: what to do, the rule that must announce it, and its witnesses.
import { MINUTE } from '@stallwatch/core';

/** `begin` is given the estate and an unused machine. `witnesses` must be heard for the deadline to run. */
export const FAILURES = [
  {
    rule: 'provider-failed',
    deadline: MINUTE,
    witnesses: ['maas'],
    begin: ({ fleet }, { name, host }) =>
      fleet.deploying(name, host).maas.set(host, 'Failed deployment'),
  },
  {
    rule: 'provisioning-stalled',
    deadline: 30 * MINUTE,
    witnesses: ['juju', 'maas'],
    begin: ({ fleet }, { name, host }) => fleet.deploying(name, host),
  },
  {
    rule: 'agent-lost',
    deadline: 5 * MINUTE,
    witnesses: ['juju'],
    wasRunning: true,
    begin: ({ fleet }, { number }) => fleet.juju.model('prod').connected(number, false),
  },
  {
    rule: 'agent-lost',
    deadline: 5 * MINUTE,
    witnesses: ['gateway', 'maas'],
    wasRunning: true,
    begin: ({ beating }, { host }) => beating.delete(host),
  },
  {
    rule: 'power-control-lost',
    deadline: 30 * MINUTE,
    witnesses: ['maas'],
    wasRunning: true,
    begin: ({ fleet }, { host }) => (fleet.maas.machine(host).power_state = 'error'),
  },
];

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
    what: 'reboots',
    wasRunning: true,
    begin({ beating, world }, { host }) {
      beating.delete(host);
      world.after(world.between(60, 150) * 1000, () => beating.add(host));
    },
  },
];
