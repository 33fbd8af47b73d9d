import { groupBy, listOf, type Observation } from '@stallwatch/core';

/**
 * Live, a lost allocation is told of by its node's alert. A job's output shows no node, so a job
 * that is still short of that replica says it itself.
 */
export function withLosses(observed: Observation[]): Observation[] {
  const lost = groupBy(
    observed.flatMap((one) => (one.role === 'replica' && one.status === 'lost' ? one : [])),
    ({ parent }) => parent,
  );
  return observed.map((job) => {
    if (job.role !== 'workload' || job.diagnosis) return job;
    const short = job.groups?.filter(({ placed, wanted = 0 }) => placed < wanted) ?? [];
    const names = (lost.get(job.id) ?? [])
      .filter(({ version }) => short.some(({ name }) => version?.startsWith(`${name} v`)))
      .map(({ name }) => name);
    const text = `Nomad lost ${listOf(names)} with ${names.length > 1 ? 'their nodes' : 'its node'}, and the job is still short`;
    return names.length > 0 ? { ...job, diagnosis: { text } } : job;
  });
}
