import type { Resource } from '@stallwatch/core';
import type { Subject } from '../subject.ts';

/** The allocation most likely to show why a job is not healthy: the newest that has a complaint. */
export const unhealthyAllocation = (subject: Subject): Resource | undefined =>
  subject.parts('allocation').findLast(({ message, phase }) => message && phase !== 'finished');

export const lastEvent = (allocation: Resource | undefined): string | undefined =>
  allocation?.message && `Last event of ${allocation.name}: ${allocation.message}`;
