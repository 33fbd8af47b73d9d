import { randomUUID } from 'node:crypto';
import { Writer, type Payload } from '@stallwatch/core';
import { stampNow, waitAtMost } from '@stallwatch/runtime';
import type { Log } from './log.ts';
import { writeTimedOut, WRITE_TIMEOUT } from './watchedLog.ts';

/**
 * Gives a function that stamps payloads as this process's events and appends them. It fails after
 * `WRITE_TIMEOUT`, so that a request such as an ack gets an error while the log hangs.
 */
export function appenderFor(log: Log): (site: string, payloads: Payload[]) => Promise<void> {
  const writers = new Map<string, Writer>();
  return async (site, payloads) => {
    const writer = writers.get(site) ?? new Writer(site, randomUUID());
    writers.set(site, writer);
    const { at, clock } = stampNow();
    const appended = log.append(payloads.map((payload) => writer.stamp(payload, at, clock)));
    if (!(await waitAtMost(WRITE_TIMEOUT, appended))) throw writeTimedOut();
  };
}
