import { MINUTE, type Resource } from '@stallwatch/core';
import type { Subject } from '../subject.ts';

/** Longer than a replica takes to be restarted or replaced. */
export const IMPACT_AFTER = 2 * MINUTE;

/** From when a service with no working replica is critical. A first rollout keeps its own deadline. */
export const outageAt = ({ lead }: Subject): number | undefined =>
  lead.cameUp && lead.downSince !== undefined ? lead.downSince + IMPACT_AFTER : undefined;

export const servesInFull = ({ serving, shortSince }: Resource): boolean =>
  serving !== undefined && shortSince === undefined;
