import { secretSchema, tlsSchema, urlSchema } from '@stallwatch/runtime';
import { z } from 'zod';

export const clickhouseConfigSchema = z.strictObject({
  url: urlSchema.describe('The address of its HTTP interface'),
  database: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, 'use letters, digits and underscores')
    .default('stallwatch')
    .describe('The database, which is created if it is missing'),
  username: z.string().optional().describe("The user. Without it, ClickHouse's default user"),
  password: secretSchema.optional().describe("That user's password"),
  tls: tlsSchema.optional().describe('How to trust the server'),
});
export type ClickHouseConfig = z.infer<typeof clickhouseConfigSchema>;
