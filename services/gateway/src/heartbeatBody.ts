import { heartbeatSchema } from '@stallwatch/core';
import { z } from 'zod';

export const MAX_PER_REQUEST = 10_000;

export const heartbeatBodySchema = z.union([
  heartbeatSchema,
  z.array(heartbeatSchema).max(MAX_PER_REQUEST),
]);

export const receiptSchema = z.object({
  accepted: z.number(),
  rejected: z.number(),
  errors: z.array(z.string()).describe('Why the first few were rejected'),
});

export type Receipt = z.infer<typeof receiptSchema>;
