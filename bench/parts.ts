import { scratchDirectory } from '../test/servers/process.ts';
import { measureAnswers } from './answers.ts';
import { measureIdle, measureReplicas } from './cluster.ts';
import { measurePoll, measureStartUp } from './commands.ts';
import { measureSingleHeartbeats } from './heartbeats.ts';
import { measureKubernetes } from './kubernetes.ts';
import { measureOurs } from './ours.ts';
import { measurePrometheus } from './prometheus.ts';
import type { Size } from './size.ts';
import { withResources } from './support.ts';
import { measureStorm } from './storm.ts';
import { measureThroughput } from './throughput.ts';
import { measureVendorCost } from './vendorCost.ts';
import { measureWhole, measureWholePrometheus } from './whole.ts';
import { startWorker } from './worker.ts';

export const PARTS = {
  whole: measureWhole,
  wholePrometheus: measureWholePrometheus,
  ours: measureOurs,
  prometheus: (size) => measurePrometheus(size),
  tenth: (size) => measureOurs({ ...size, machines: size.machines / 10 }),
  empty: (size) => measureOurs({ ...size, machines: 0, rounds: size.rounds / 5 }),
  throughput: measureThroughput,
  history: (size) =>
    withResources((keep) => {
      const dataDir = keep(scratchDirectory()).path;
      return keep(startWorker('history')).call('measure', { ...size, dataDir });
    }),
  answers: measureAnswers,
  answersAtTenTimes: (size) => measureAnswers({ ...size, machines: size.machines * 10 }),
  tenfold: (size) =>
    measureOurs({ ...size, machines: size.machines * 10, pollers: false, heapMb: 8000 }),
  oneReplica: (size) => measureReplicas(size, 1),
  twoReplicas: (size) => measureReplicas(size, 2),
  storm: measureStorm,
  kubernetes: measureKubernetes,
  maasPoll: (size) => measurePoll('maas', size.machines / 10, size),
  nomadPoll: (size) => measurePoll('nomad', size.machines / 2, size),
  maasCost: (size) => measureVendorCost('maas', size),
  jujuCost: (size) => measureVendorCost('juju', size),
  openstackCost: (size) => measureVendorCost('openstack', size),
  nomadCost: (size) => measureVendorCost('nomad', size),
  singleHeartbeats: measureSingleHeartbeats,
  idleOnKafka: measureIdle,
  startUp: measureStartUp,
} satisfies Record<string, (size: Size) => Promise<object>>;

export type Part = keyof typeof PARTS;

/** What each part that was run has measured. */
export type Figures = { [Name in Part]?: Awaited<ReturnType<(typeof PARTS)[Name]>> };
