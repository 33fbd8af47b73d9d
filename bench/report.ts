import type { Figures } from './parts.ts';

interface Ratio {
  /** Undefined unless every part that it needs was run. */
  of(figures: Figures): number | undefined;
  /** The target, as an upper or a lower bound. */
  most?: number;
  least?: number;
}

const RATIOS: Record<string, Ratio> = {
  wholeCpuVsPrometheus: {
    of: ({ whole, wholePrometheus: peer }) =>
      whole && peer && whole.cpuPerMinute / peer.cpuPerMinute,
    most: 0.4,
  },
  wholeMemoryVsPrometheus: {
    of: ({ whole, wholePrometheus: peer }) => whole && peer && whole.peakMb / peer.peakMb,
    most: 0.45,
  },
  agentCpuVsCurl: { of: ({ agent }) => agent && agent.agentMs / agent.curlMs, most: 1 },
  throughputVsCeiling: {
    of: ({ throughput }) => throughput && throughput.ceilingSeconds / throughput.projectorSeconds,
    least: 0.25,
  },
  asOfVsScan: {
    of: ({ history }) => history && history.asOfSeconds / history.scanSeconds,
    most: 0.15,
  },
  slowestAnswerSeconds: { of: ({ answers }) => answers?.slowestSeconds, most: 1 },
  slowestAnswerSecondsAtTenTimes: {
    of: ({ answersAtTenTimes: answers }) => answers?.slowestSeconds,
    most: 10,
  },
  maasRecordsPerPoll: {
    of: ({ maasCost }) => maasCost && maasCost.costliest.records / maasCost.machines,
    most: 0.03,
  },
  kubernetesCpuPerMinute: { of: ({ kubernetes }) => kubernetes?.cpuPerMinute, most: 6 },
  kubernetesAddedMb: { of: ({ kubernetes }) => kubernetes?.addedMb, most: 400 },
};

const measuredRatios = (figures: Figures) =>
  Object.entries(RATIOS).flatMap(([name, { of, ...target }]) => {
    const ratio = of(figures);
    return ratio === undefined ? [] : [{ name, ratio, ...target }];
  });

export const ratiosOf = (figures: Figures) =>
  Object.fromEntries(measuredRatios(figures).map(({ name, ratio }) => [name, ratio]));

const rounded = (value: unknown) =>
  typeof value === 'number' ? Number(value < 1000 ? value.toPrecision(3) : value.toFixed()) : value;

const flattened = (value: unknown, path: string[]): [string, unknown][] =>
  typeof value === 'object' && value !== null
    ? Object.entries(value).flatMap(([key, inner]) => flattened(inner, [...path, key]))
    : [[path.join('.'), value]];

export function printTables(hardware: string, figures: Figures): void {
  console.log(hardware);
  const rows = flattened(figures, []).filter(([, value]) => value || value === false);
  console.table(Object.fromEntries(rows.map(([name, value]) => [name, rounded(value)])));
  const ratios = measuredRatios(figures).map(
    ({ name, ratio, most = Infinity, least = -Infinity }) => [
      name,
      {
        ratio: rounded(ratio),
        target: most < Infinity ? `at most ${most}` : `at least ${least}`,
        met: ratio >= least && ratio <= most,
      },
    ],
  );
  if (ratios.length > 0) console.table(Object.fromEntries(ratios));
}
