import { randomUUID } from 'node:crypto';
import { Writer, type Payload } from '@stallwatch/core';
import { stampNow } from '@stallwatch/runtime';
import type { Log } from './log.ts';

/** Appends payloads as this process's events, with a writer for each site. */
export function appenderFor(log: Log): (site: string, payloads: Payload[]) => Promise<void> {
  const writers = new Map<string, Writer>();
  return (site, payloads) => {
    const writer = writers.get(site) ?? new Writer(site, randomUUID());
    writers.set(site, writer);
    const { at, clock } = stampNow();
    return log.append(payloads.map((payload) => writer.stamp(payload, at, clock)));
  };
}
