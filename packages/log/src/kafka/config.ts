import { durationSchema } from '@stallwatch/core';
import { secretSchema, tlsSchema } from '@stallwatch/runtime';
import { z } from 'zod';

export const kafkaConfigSchema = z.strictObject({
  brokers: z
    .array(z.string().regex(/^[^/\s]+:\d+$/, 'write host:port, such as kafka:9092'))
    .min(1)
    .describe('A list of `host:port`'),
  topic: z
    .string()
    .regex(/^[\w.-]{1,200}$/, 'use letters, digits, dots, dashes and underscores')
    .default('stallwatch')
    .describe('The topic, which is created if it is missing'),
  partitions: z
    .int()
    .min(1)
    .default(8)
    .describe(
      "A hash of a site's name picks one of this many, so the topic must have at least as many. To change it, move to a new topic",
    ),
  replicationFactor: z
    .int()
    .min(1)
    .optional()
    .describe('For a new topic. Without it, one for each broker, up to three'),
  sessionTimeout: durationSchema
    .prefault('30s')
    .describe('How long a replica may be silent before another takes its sites'),
  tls: tlsSchema.optional().describe('`{}` is enough to turn TLS on'),
  sasl: z
    .strictObject({
      mechanism: z
        .enum(['plain', 'scram-sha-256', 'scram-sha-512'])
        .default('plain')
        .describe('The SASL mechanism'),
      username: z.string().describe('The user'),
      password: secretSchema.describe('Its password'),
    })
    .optional()
    .describe('The login to the brokers'),
});
export type KafkaConfig = z.infer<typeof kafkaConfigSchema>;

export const groupIdOf = ({ topic }: KafkaConfig, group: string): string => `${topic}-${group}`;
