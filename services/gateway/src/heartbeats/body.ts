import { heartbeatSchema } from '@stallwatch/core';
import { z } from 'zod';
import { HttpError } from '../httpError.ts';

export const MAX_PER_REQUEST = 10_000;

export const tooManyHeartbeats = (): HttpError =>
  new HttpError(413, `Send at most ${MAX_PER_REQUEST} heartbeats in one request.`);

export const heartbeatBodySchema = z.union([
  heartbeatSchema,
  z.array(heartbeatSchema).max(MAX_PER_REQUEST),
]);

export const receiptSchema = z.object({
  accepted: z.number(),
  rejected: z.number(),
  errors: z.array(z.string()).describe('Why the first few were rejected'),
  streamed: z
    .boolean()
    .optional()
    .describe(
      'For a stream: whether its last line came well before its end. If the sender paused there and this is false, a proxy holds the lines back',
    ),
});

export type Receipt = z.infer<typeof receiptSchema>;
