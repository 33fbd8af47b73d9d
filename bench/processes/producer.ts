// Fills a topic with the workload's polls.
import { sumBy, type Event } from '@stallwatch/core';
import { kafkaConfigSchema, openKafkaLog } from '@stallwatch/log';
import { createLogger } from '@stallwatch/runtime';
import { PollEvents } from '../pollEvents.ts';
import { serve } from '../serve.ts';
import type { Size } from '../size.ts';
import { TICKS_PER_INTERVAL, Workload } from '../workload.ts';

const INTERVAL = 15_000;

export interface Topic {
  brokers: string[];
  topic: string;
}

export interface Filled {
  messages: number;
  changes: number;
  /** How many machines end in each state. */
  census: readonly number[];
}

export const methods = serve({
  async fill({ kafka, machines, changes: wanted, seed }: Size & { kafka: Topic }): Promise<Filled> {
    const log = await openKafkaLog(kafkaConfigSchema.parse(kafka), createLogger('error'));
    const workload = new Workload(machines, seed);
    const polls = new PollEvents(workload, INTERVAL);
    const total = { messages: 0, changes: 0 };
    let appended: Promise<void> | undefined;
    async function append(events: Event[]) {
      total.messages += events.length;
      total.changes += sumBy(events, (event) => ('observed' in event ? event.observed.length : 0));
      await appended;
      appended = log.append(events);
    }

    let at = new Date().setUTCHours(24, 0, 0, 0);
    for (let region = 0; region < workload.regions; region++) await append(polls.full(region, at));
    while (total.changes < wanted) {
      const changed = Array.from({ length: TICKS_PER_INTERVAL }, () => workload.advance()).flat();
      await append(polls.differences(changed, (at += INTERVAL)));
    }
    await appended;
    await log.close();
    return { ...total, census: workload.census() };
  },
});
