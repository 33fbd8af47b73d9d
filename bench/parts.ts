import { scratchDirectory } from '../test/servers/process.ts';
import { measureAgent } from './agent.ts';
import { measureAnswers } from './answers.ts';
import { measureReplicas } from './cluster.ts';
import { measureKubernetes } from './kubernetes.ts';
import type { Size } from './size.ts';
import { measureStorm } from './storm.ts';
import { withResources } from './support.ts';
import { measureThroughput } from './throughput.ts';
import { measureVendorCost } from './vendorCost.ts';
import { measureWhole, measureWholePrometheus } from './whole.ts';
import { startWorker } from './worker.ts';

type Parts = Record<string, (size: Size) => Promise<object>>;

/** What `npm run bench` measures, for the table of ratios. */
export const USUAL = {
  whole: (size) => measureWhole(size, size.machines / 10),
  wholePrometheus: (size) => measureWholePrometheus(size, size.machines / 10),
  agent: measureAgent,
  throughput: measureThroughput,
  history: (size) =>
    withResources((keep) => {
      const dataDir = keep(scratchDirectory()).path;
      return keep(startWorker('history')).call('measure', { ...size, dataDir });
    }),
  answers: measureAnswers,
} satisfies Parts;

export const PARTS = {
  ...USUAL,
  wholeAtTenTimes: (size) => measureWhole(size, size.machines),
  answersAtTenTimes: (size) => measureAnswers({ ...size, machines: size.machines * 10 }),
  replicas: measureReplicas,
  storm: measureStorm,
  kubernetes: measureKubernetes,
  maasCost: (size) => measureVendorCost('maas', size),
  jujuCost: (size) => measureVendorCost('juju', size),
  openstackCost: (size) => measureVendorCost('openstack', size),
  nomadCost: (size) => measureVendorCost('nomad', size),
} satisfies Parts;

export type Part = keyof typeof PARTS;

/** What each part that was run has measured. */
export type Figures = { [Name in Part]?: Awaited<ReturnType<(typeof PARTS)[Name]>> };
