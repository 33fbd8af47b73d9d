import type { Records, Resource, Vendor } from '@stallwatch/core';
import { hasEnded, laterThan } from '../runs.ts';

/** Nomad's garbage collector soon removes what has failed. That is no sign of recovery. */
export const whenUnlisted: Vendor['whenUnlisted'] = (record, records, unlisted) => {
  if (isLatestFailure(records, record, unlisted)) return 'keep';
  return record.kind === 'job' && hasFailed(records, record) ? 'retire' : undefined;
};

/** Whether it is a failed deployment, run or allocation of a wanted job, with no later one in its place. */
function isLatestFailure(
  records: Records,
  record: Resource,
  unlisted: ReadonlySet<string>,
): boolean {
  const job = records.get(record.parent);
  if (job?.kind !== 'job' || job.phase === 'stopped' || !hasFailed(records, record)) return false;
  if (records.ancestors(job.id).includes(record)) return false;
  if (unlisted.has(job.id) && !isLatestFailure(records, job, unlisted)) return false;
  const later = laterThan(records, record);
  return record.kind === 'allocation'
    ? hasEnded(job) && !later.some(({ name }) => name === record.name)
    : !later.some(hasEnded);
}

/** A failed batch job reads as finished once its allocations are collected, so look at those that we kept. */
const hasFailed = (records: Records, { id, phase }: Resource): boolean =>
  phase === 'failed' ||
  (phase === 'finished' && records.dependents(id, 'replica').some((one) => one.phase === 'failed'));
