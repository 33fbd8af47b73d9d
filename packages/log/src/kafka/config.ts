import { durationSchema } from '@stallwatch/core';
import { secretSchema, tlsSchema } from '@stallwatch/runtime';
import { z } from 'zod';

export const kafkaConfigSchema = z.strictObject({
  brokers: z.array(z.string().regex(/^[^/\s]+:\d+$/, 'write host:port, such as kafka:9092')).min(1),
  topic: z
    .string()
    .regex(/^[\w.-]{1,200}$/, 'use letters, digits, dots, dashes and underscores')
    .default('stallwatch'),
  /** Decides each site's partition, so the topic must have at least this many. */
  partitions: z.int().min(1).default(8),
  /** For a topic that does not exist yet. Default: as many as there are brokers, up to three. */
  replicationFactor: z.int().min(1).optional(),
  /** How long a replica may be silent before another takes its sites. */
  sessionTimeout: durationSchema.prefault('30s'),
  /** `tls: {}` turns it on, trusting the system's authorities. */
  tls: tlsSchema.optional(),
  sasl: z
    .strictObject({
      mechanism: z.enum(['plain', 'scram-sha-256', 'scram-sha-512']).default('plain'),
      username: z.string(),
      password: secretSchema,
    })
    .optional(),
});
export type KafkaConfig = z.infer<typeof kafkaConfigSchema>;

export const groupIdOf = ({ topic }: KafkaConfig, group: string): string => `${topic}-${group}`;
