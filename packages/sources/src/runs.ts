import type { Records, Resource } from '@stallwatch/core';

export const hasEnded = ({ phase }: Resource): boolean =>
  phase === 'finished' || phase === 'failed';

/** The runs, rollouts or replicas of the same parent that came after this one. */
export const laterThan = (
  records: Records,
  { parent = '', role, order = 0 }: Resource,
): Resource[] => records.dependents(parent, role).filter((one) => (one.order ?? 0) > order);
