// Matches each build that found no host with the first look at the hosts that was taken after it.
import { instant } from '../wire.ts';
import type { Server } from './schema.ts';

/** A listing may leave the fault out, and of thousands only some are fetched at a poll. */
export const mayBeUnplaced = ({ status, hostId, fault, ...server }: Server): boolean =>
  status === 'ERROR' &&
  (fault ? /^No ?valid ?host/i.test(fault.message) : !hostId && !server['OS-EXT-SRV-ATTR:host']);

export const failedAt = ({ fault, created }: Server): number =>
  instant(fault?.created ?? created) ?? 0;

/** A look is for one demand, and for its failures up to the newest that was known then. */
export const lookKey = (demand: string, until: number): string => `${until} ${demand}`;

/** By demand, the `until` of each of these looks, earliest first. */
export function looksByDemand(keys: string[]): Map<string, number[]> {
  const looks = new Map<string, number[]>();
  for (const key of keys) {
    const [, until, demand = ''] = /^(\d+) (.*)$/s.exec(key) ?? [];
    looks.set(demand, [...(looks.get(demand) ?? []), Number(until)]);
  }
  for (const times of looks.values()) times.sort((a, b) => a - b);
  return looks;
}

export const lookAfter = (server: Server, times: number[] = []): number | undefined => {
  const at = failedAt(server);
  return times.find((until) => until >= at);
};
