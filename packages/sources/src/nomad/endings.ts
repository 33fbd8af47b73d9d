import type { Resource } from '@stallwatch/core';

/** For trouble that only a person can end, what they must do. It follows "This alert ends when". */
export function ending(record: Resource): string | undefined {
  if (record.role === 'rollout')
    return record.phase === 'failed' && !record.followedBy
      ? 'a later deployment of the job succeeds, as after a new version or a revert, or the job is stopped'
      : undefined;
  if (record.kind === 'job' && record.phase === 'failed' && record.detail?.batch)
    return record.detail.batch === 'periodic'
      ? 'a later run succeeds, or the periodic job is stopped'
      : 'the job is run again and succeeds, is stopped, or is discarded by Nomad’s garbage collector';
  if (record.kind === 'machine' && record.phase === 'lost')
    return 'the node is ready again. If it is gone for good, it ends when Nomad discards the node: after a day, or at `nomad system gc`';
  if (record.kind === 'driver')
    return 'the driver is healthy, or the node is made ineligible. If it was removed on purpose, add it to the client’s `driver.denylist`';
  if (record.kind === 'quorum')
    return 'at least three servers work, and as many as their `bootstrap_expect`, and any that has failed is back or was removed with `nomad server force-leave`';
  return undefined;
}
