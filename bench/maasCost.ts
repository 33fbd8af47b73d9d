import assert from 'node:assert/strict';
import { read, sourceConfigSchema, sourceType } from '@stallwatch/sources';
import type { Size } from './size.ts';
import { withResources } from './support.ts';
import { FAILED, hostname, MINUTE, REGION, Workload } from './workload.ts';

const POLLS = 10;

/**
 * What one region's polls cost a simulated MAAS, at the shipped settings. The polls follow each other
 * at once, with a minute of the workload between them.
 */
export const measureMaasCost = ({ machines: most, seed }: Size) =>
  withResources(async (keep) => {
    const machines = Math.min(most, REGION);
    const workload = new Workload(machines, seed);
    const fleet = workload.fleetOf(workload.states.keys());
    const maas = keep(await fleet.maas.listen());
    const type = sourceType('maas');
    const config = sourceConfigSchema.parse(maas.source());
    const peers = { modelUuids: () => [], instanceIds: () => [] };
    const client = keep(await type.connect(config, { peers, env: {} }));

    async function poll() {
      const before = { listed: maas.listed, cpuSeconds: maas.cpuSeconds };
      maas.calls.length = 0;
      const { data } = await client.poll(new AbortController().signal);
      const { observed } = read(type, data, { name: 'maas', at: Date.now() });
      const seen = observed.filter(({ phase }) => phase === 'failed').map(({ name }) => name);
      const failed = [...workload.states.keys()].filter((n) => workload.states[n] === FAILED);
      assert.deepEqual(seen.sort(), failed.map(hostname).sort());
      return {
        records: maas.listed - before.listed,
        requests: maas.calls.length,
        maasCpuSeconds: maas.cpuSeconds - before.cpuSeconds,
      };
    }

    const first = await poll();
    const steady = [];
    for (let n = 0; n < POLLS; n++) {
      for (let tick = 0; tick < MINUTE; tick++)
        for (const changed of workload.advance()) workload.show(fleet, changed);
      steady.push(await poll());
    }
    const costliest = steady.reduce((a, b) => (b.records > a.records ? b : a));
    return { machines, first, costliest };
  });
