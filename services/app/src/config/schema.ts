import {
  DAY,
  DEFAULT_POLICY,
  durationSchema,
  matchesGlob,
  matchSchema,
  SECOND,
  severitySchema,
} from '@stallwatch/core';
import { tokensSchema } from '@stallwatch/gateway/access';
import { kafkaConfigSchema } from '@stallwatch/log/config';
import { receiverConfigSchema } from '@stallwatch/notify';
import { RULES } from '@stallwatch/rules';
import { proxySchema, secretUrlSchema, urlSchema } from '@stallwatch/runtime';
import { nameSchema, sourceConfigSchema } from '@stallwatch/sources';
import { clickhouseConfigSchema } from '@stallwatch/store/config';
import { z } from 'zod';

const durationOrAuto = z.union([z.literal('auto'), durationSchema], {
  error: 'write a duration such as 30m, or auto',
});

function ruleSchema({ timesStages }: (typeof RULES)[number]) {
  const after = timesStages ? durationOrAuto : durationSchema;
  const settings = z
    .strictObject({ after, severity: severitySchema, enabled: z.boolean() })
    .partial();
  const override = settings.extend({ match: matchSchema.omit({ rule: true, severity: true }) });
  return settings.extend({ overrides: z.array(override).optional() }).optional();
}

const ignoreSchema = matchSchema
  .omit({ severity: true, incident: true })
  .refine((match) => Object.keys(match).length > 0, 'give a matcher, such as { model: staging }')
  .refine(
    ({ rule = [] }) =>
      [rule].flat().every((pattern) => RULES.some(({ name }) => matchesGlob(pattern, name))),
    {
      path: ['rule'],
      error: 'no rule has that name. docs/runbook.md lists them',
    },
  );

/** The keys that affect which alerts open and end. */
export const tuningSchema = z.strictObject({
  rules: z
    .strictObject(Object.fromEntries(RULES.map((rule) => [rule.name, ruleSchema(rule)])))
    .default({}),
  ignore: z.array(ignoreSchema).default([]),
  resolveAfter: durationSchema.prefault('2m'),
  heartbeats: z
    .strictObject({
      silentAfter: durationSchema.refine((ms) => ms >= SECOND, 'use at least 1s').prefault('2m'),
      forgetAfter: durationSchema.refine((ms) => ms >= SECOND, 'use at least 1s').optional(),
      maxAgents: z.int().min(1).default(DEFAULT_POLICY.maxAgents),
    })
    .prefault({}),
});

const namedList = <T extends { name: string }>(item: z.ZodType<T>) =>
  z.array(item).superRefine((items, context) => {
    for (const [index, { name }] of items.entries()) {
      if (items.findIndex((other) => other.name === name) === index) continue;
      context.addIssue({
        code: 'custom',
        path: [index, 'name'],
        message: 'this name is already taken. Choose another',
      });
    }
  });

export const LISTEN_HINT = 'write host:port, such as 127.0.0.1:9470';
export const listenSchema = z.string({ error: LISTEN_HINT }).transform((text, context) => {
  const [, host = '', port = ''] = /^\[?(.+?)\]?:(\d+)$/.exec(text) ?? [];
  if (!host || Number(port) > 65_535) context.addIssue({ code: 'custom', message: LISTEN_HINT });
  return { host, port: Number(port) };
});

const positive = durationSchema.refine((ms) => ms > 0, 'use more than 0s');

export const configSchema = tuningSchema.extend({
  dataDir: z.string().optional(),
  listen: listenSchema.prefault('127.0.0.1:9470'),
  externalUrl: urlSchema.optional(),
  tls: z.strictObject({ cert: z.string(), key: z.string() }).optional(),
  tokens: tokensSchema.default({}),
  logLevel: z.enum(['debug', 'info', 'warn', 'error']).default('info'),
  retention: durationSchema.refine((ms) => ms >= DAY, 'keep at least 1d').prefault('400d'),
  /** Sites that only receive heartbeats, and so are named by no source. */
  sites: z.array(nameSchema).default([]),
  sources: namedList(sourceConfigSchema).optional(),
  receivers: namedList(receiverConfigSchema).default([]),
  watchdog: z
    .strictObject({
      after: positive.prefault('3m'),
      url: secretUrlSchema.optional(),
      proxy: proxySchema.optional(),
      interval: positive.prefault('1m'),
    })
    .prefault({}),
  kafka: kafkaConfigSchema.optional(),
  clickhouse: clickhouseConfigSchema.optional(),
});

const patterns = z.array(z.string()).optional();

/** The source and site settings that can be read even when credential variables are not set. */
export const outlineSchema = z.object({
  sources: z
    .array(
      z.object({
        name: z.string(),
        site: nameSchema.default('default'),
        include: patterns,
        exclude: patterns,
      }),
    )
    .default([]),
  tokens: z.object({ ingest: z.unknown().optional() }).default({}),
});

export type Config = Omit<z.infer<typeof configSchema>, 'dataDir'> & {
  dataDir: string;
  outline?: z.infer<typeof outlineSchema>;
};
