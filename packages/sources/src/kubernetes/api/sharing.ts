import { same } from '@stallwatch/core';

/**
 * Has `fresh` hold `other`'s own copy of each part that is equal in both, and gives it. The pods of a workload have
 * the same labels, owner, containers and tolerations, which are most of what is kept. Neither may change afterwards.
 */
export function shareEqualValues<T extends object>(fresh: T, other: T): T {
  for (const key in fresh) {
    const [own, theirs] = [fresh[key], other[key]];
    if (same(own, theirs)) fresh[key] = theirs;
    else if (own && theirs && typeof own === 'object') shareEqualValues(own, theirs);
  }
  return fresh;
}
