import { groupBy, MINUTE } from '@stallwatch/core';
import type { Server } from './schema.ts';

/** Two build servers can well finish and power themselves off at the same time. */
const FEWEST = 3;
/** A compute service that starts goes through all its guests at once. */
const TOGETHER = 5 * MINUTE;

/**
 * The ids of the servers that went off with their host. Nova stops a guest that it finds powered off, whatever
 * the reason, so only numbers tell: several on one host at once, and more than still run there.
 */
export function offWithTheirHost(servers: Server[]): Set<string> {
  const hostOf = (one: Server): string => one['OS-EXT-SRV-ATTR:host'] ?? one.hostId ?? '';
  const found = servers.filter(({ status, stop }) => status === 'SHUTOFF' && stop?.by === 'nova');
  if (found.length < FEWEST) return new Set();
  const running = groupBy(
    servers.filter(({ status }) => status === 'ACTIVE'),
    hostOf,
  );
  const ids = [...groupBy(found, hostOf)].flatMap(([host, guests]) => {
    const needed = Math.max(FEWEST, (running.get(host)?.length ?? 0) + 1);
    const times = guests.map(({ stop }) => stop?.at ?? 0);
    const isAmongMany = ({ stop }: Server): boolean =>
      times.filter((at) => Math.abs(at - (stop?.at ?? 0)) <= TOGETHER).length >= needed;
    return guests.filter(isAmongMany).map(({ id }) => id);
  });
  return new Set(ids);
}
