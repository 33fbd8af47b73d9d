import type { Group } from '../model/observation.ts';
import { sumBy } from '../util/collections.ts';

/** Adds up groups. One with no `wanted` counts as wanting what is placed. If none has it, the total has none. */
export const totalOf = (groups: Group[] = []): Omit<Group, 'name'> => ({
  wanted: groups.some(({ wanted }) => wanted !== undefined)
    ? sumBy(groups, ({ wanted, placed }) => wanted ?? placed)
    : undefined,
  placed: sumBy(groups, ({ placed }) => placed),
  working: sumBy(groups, ({ working }) => working),
});

/**
 * Whether some group has fewer replicas than it wants. One that still works but is being stopped, and so is
 * no longer placed, does not count. Where no number is known, one is wanted.
 */
export function isShort(groups: Group[]): boolean {
  const { wanted, working } = totalOf(groups);
  return wanted === undefined
    ? working === 0
    : groups.some((one) => Math.min(one.working, one.placed) < (one.wanted ?? 0));
}

/** The groups that are wanted and have no working replica. */
export const groupsDown = (groups: Group[] = []): Group[] =>
  groups.filter(({ wanted, placed, working }) => working === 0 && (wanted ?? placed) > 0);

/** `1 of 3` */
export function describeWorking(groups: Group[] | undefined): string {
  const { working, wanted = 1 } = totalOf(groups);
  return `${Math.min(working, wanted)} of ${wanted}`;
}
