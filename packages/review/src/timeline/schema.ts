import { alertSchema } from '@stallwatch/core';
import { gapSchema } from '@stallwatch/store';
import { z } from 'zod';
import { timelineEntrySchema } from './entries.ts';
import { identitySchema, laneSchema } from './lanes.ts';
import { intervalSchema, outageSchema } from './spans.ts';

export const timelineSchema = z.object({
  subject: identitySchema.nullable().describe('Null if no name was given'),
  from: z.iso.datetime(),
  to: z.iso.datetime(),
  lanes: z.array(laneSchema),
  disagreements: z.array(intervalSchema),
  outages: z.array(outageSchema).describe('When a source of these records could not be read'),
  gaps: z.array(gapSchema).describe('When a source of these records was not polled at all'),
  alerts: z.array(alertSchema),
  earlier: z
    .array(timelineEntrySchema)
    .describe('Entries from before the period that still held when it began'),
  entries: z.array(timelineEntrySchema),
  workloads: z
    .array(timelineEntrySchema)
    .describe(
      'The changes of what ran on a machine, and of the machines of a zone, a hypervisor or an impaired controller',
    ),
  members: z.array(laneSchema).describe('A lane for each of those, while it was there'),
  truncated: z
    .boolean()
    .describe('There was too much, so the oldest records or entries are left out'),
  handedOver: z
    .boolean()
    .describe('It ends early, when the host of this removed machine went to another'),
});
export type Timeline = z.infer<typeof timelineSchema>;
