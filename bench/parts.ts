import { scratchDirectory } from '../test/servers/process.ts';
import { measurePoll, measureSingleHeartbeats, measureStartUp } from './commands.ts';
import { measureMaasCost } from './maasCost.ts';
import { measureOurs } from './ours.ts';
import { measurePrometheus } from './prometheus.ts';
import type { Size } from './size.ts';
import { withResources } from './support.ts';
import { measureIdle, measureThroughput } from './throughput.ts';
import { startWorker } from './worker.ts';

export const PARTS = {
  ours: measureOurs,
  prometheus: measurePrometheus,
  tenth: (size) => measureOurs({ ...size, machines: size.machines / 10 }),
  empty: (size) => measureOurs({ ...size, machines: 0, rounds: size.rounds / 5 }),
  throughput: measureThroughput,
  history: (size) =>
    withResources((keep) => {
      const dataDir = keep(scratchDirectory()).path;
      return keep(startWorker('history')).call('measure', { ...size, dataDir });
    }),
  tenfold: (size) =>
    measureOurs({ ...size, machines: size.machines * 10, pollers: false, heapMb: 8000 }),
  maasPoll: ({ machines }) => measurePoll('maas', machines / 10),
  maasCost: measureMaasCost,
  nomadPoll: ({ machines }) => measurePoll('nomad', machines / 2),
  singleHeartbeats: measureSingleHeartbeats,
  idleOnKafka: measureIdle,
  startUp: measureStartUp,
} satisfies Record<string, (size: Size) => Promise<object>>;

export type Part = keyof typeof PARTS;

/** What each part that was run has measured. */
export type Figures = { [Name in Part]?: Awaited<ReturnType<(typeof PARTS)[Name]>> };
