import { randomUUID } from 'node:crypto';
import { Writer, type Event, type Payload } from '@stallwatch/core';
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
    await appendInTime(
      log,
      payloads.map((payload) => writer.stamp(payload, at, clock)),
    );
  };
}

export async function appendInTime(log: Pick<Log, 'append'>, events: Event[]): Promise<void> {
  if (!(await waitAtMost(WRITE_TIMEOUT, log.append(events)))) throw writeTimedOut();
}
