// What polls cost each simulated vendor. They follow each other at once, with 1% of the fleet changed between them.
import assert from 'node:assert/strict';
import { maxBy, type Observation } from '@stallwatch/core';
import { Fleet, type Simulator } from '@stallwatch/simulator';
import { read, sourceConfigSchema, sourceType } from '@stallwatch/sources';
import type { Size } from './size.ts';
import { defined, withResources } from './support.ts';
import { DEPLOYING, FAILED, hostname, MINUTE, REGION, RUNNING, Workload } from './workload.ts';

const POLLS = 10;
const ALLOCATIONS_PER_JOB = 50;

interface Vendor {
  simulator: Simulator & { source(): { type: string }; listed?: number };
  /** Brings the simulator's record of machine `n` into line with the workload. */
  show(n: number): void;
  /** The state that the check counts, and how to know it in a record. */
  check: [state: number, fits: (record: Observation) => boolean];
}

const isFailed = ({ phase }: Observation) => phase === 'failed';

const VENDORS = {
  maas(workload: Workload, fleet: Fleet): Vendor {
    return {
      simulator: fleet.maas,
      show: (n) => workload.show(fleet, n),
      check: [FAILED, isFailed],
    };
  },
  juju(workload: Workload, fleet: Fleet): Vendor {
    // Juju never learns of a failure.
    const isUp = ({ kind, phase }: Observation) => kind === 'machine' && phase === 'running';
    return { simulator: fleet.juju, show: (n) => workload.show(fleet, n), check: [RUNNING, isUp] };
  },
  openstack({ states }: Workload, { openstack }: Fleet): Vendor {
    const ids = Array.from(states.keys(), (n) => openstack.create(hostname(n)));
    const show = (n: number) =>
      openstack.set(defined(ids[n]), defined(['ACTIVE', 'BUILD', 'ERROR'][defined(states[n])]));
    return { simulator: openstack, show, check: [FAILED, isFailed] };
  },
  nomad({ states }: Workload, { nomad }: Fleet): Vendor {
    nomad.addNode('worker');
    const jobs = Array.from({ length: states.length / ALLOCATIONS_PER_JOB }, (_, n) =>
      nomad.addJob(`job-${n}`),
    );
    const allocations = Array.from(states.keys(), (n) =>
      nomad.place(defined(jobs[n % jobs.length]), Math.floor(n / jobs.length)),
    );
    const show = (n: number) =>
      (defined(allocations[n]).ClientStatus = states[n] === DEPLOYING ? 'pending' : 'running');
    const isPending = ({ kind, status }: Observation) =>
      kind === 'allocation' && status === 'pending';
    return { simulator: nomad, show, check: [DEPLOYING, isPending] };
  },
};

export const measureVendorCost = (name: keyof typeof VENDORS, size: Size) =>
  withResources(async (keep) => {
    const machines = Math.min(size.machines, REGION);
    const workload = new Workload(machines, size.seed);
    const { simulator, show, check } = VENDORS[name](workload, new Fleet());
    // A vendor that is asked what has changed lately must not answer with the making of the fleet.
    simulator.now = () => Date.now() - 3_600_000;
    for (const n of workload.states.keys()) show(n);
    simulator.now = Date.now;
    keep(await simulator.listen());
    const type = sourceType(name);
    const config = sourceConfigSchema.parse(simulator.source());
    const peers = { modelUuids: () => [], instanceIds: () => [] };
    const client = keep(await type.connect(config, { peers, env: {} }));

    async function poll() {
      const before = { listed: simulator.listed ?? NaN, bytes: simulator.sentBytes };
      simulator.calls.length = 0;
      const { data } = await client.poll(new AbortController().signal);
      const { observed } = read(type, data, { name, at: Date.now() });
      assert.equal(observed.filter(check[1]).length, workload.census()[check[0]]);
      return {
        records: (simulator.listed ?? NaN) - before.listed,
        requests: simulator.calls.length,
        replyMb: (simulator.sentBytes - before.bytes) / 1e6,
      };
    }

    const first = await poll();
    const steady = [];
    for (let n = 0; n < POLLS; n++) {
      for (let tick = 0; tick < MINUTE; tick++) workload.advance().forEach(show);
      steady.push(await poll());
    }
    const quiet = await poll();
    return { machines, first, costliest: defined(maxBy(steady, ({ replyMb }) => replyMb)), quiet };
  });
