import { DAY, DEFAULT_POLICY, durationSchema, SECOND, witnessSchema } from '@stallwatch/core';
import { tokensSchema, trustedProxySchema, valuesOfTokens } from '@stallwatch/gateway/access';
import { kafkaConfigSchema } from '@stallwatch/log/config';
import { receiverConfigSchema } from '@stallwatch/notify';
import { RULES } from '@stallwatch/rules';
import { proxySchema, secretUrlSchema, urlSchema } from '@stallwatch/runtime';
import { nameSchema, sourceConfigSchema } from '@stallwatch/sources';
import { isPushed } from '@stallwatch/sources/push';
import { clickhouseConfigSchema } from '@stallwatch/store/config';
import { z } from 'zod';
import { maintenanceEntrySchema } from './maintenance.ts';
import { checkNamedRules, customRuleSchema, ignoreSchema, ruleSchema } from './rules.ts';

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

/** The keys that affect which alerts open and end, and which are silenced. */
export const tuningSchema = z
  .strictObject({
    rules: z
      .strictObject(Object.fromEntries(RULES.map((rule) => [rule.name, ruleSchema(rule)])))
      .default({})
      .describe('Settings for each rule, by its name. Every rule is on by default'),
    customRules: namedList(customRuleSchema)
      .default([])
      .describe('A list of [rules of your own](#custom-rules)'),
    ignore: z
      .array(ignoreSchema)
      .default([])
      .describe(
        'A list of matchers, without `severity` or `incident`. Trouble that fits one gets no alert under any rule, nor does what follows from an ignored machine, and an open alert is retired. An ignored zone, hypervisor or related application speaks for nothing else, so the others get their own alerts. Records and history are kept',
      ),
    maintenance: z
      .array(maintenanceEntrySchema)
      .default([])
      .describe('A list of [recurring silences](#maintenance)'),
    resolveAfter: durationSchema
      .prefault('2m')
      .describe('How long trouble must stay away before its alert recovers'),
    heartbeats: z
      .strictObject({
        silentAfter: durationSchema
          .refine((ms) => ms >= SECOND, 'use at least 1s')
          .prefault('2m')
          .describe(
            'How long without a heartbeat makes a machine silent, at least `1s`. `agent-lost` then has its own deadline',
          ),
        forgetAfter: durationSchema
          .refine((ms) => ms >= SECOND, 'use at least 1s')
          .optional()
          .describe(
            'How long to keep a silent machine that no source lists. Without it, that is until `stallwatch forget`',
          ),
        maxAgents: z
          .int()
          .min(1)
          .default(DEFAULT_POLICY.maxAgents)
          .describe(
            'How many machines of one site may send heartbeats. New ones beyond that are rejected',
          ),
        streamsPerAddress: z
          .int()
          .min(0)
          .default(100)
          .describe(
            'How many agents may stay connected to a gateway from one address, such as that of a proxy. The rest post each heartbeat',
          ),
      })
      .prefault({})
      .describe('How heartbeats are judged'),
  })
  .superRefine(checkNamedRules);

export const LISTEN_HINT = 'write host:port, such as 127.0.0.1:9470';
export const listenSchema = z.string({ error: LISTEN_HINT }).transform((text, context) => {
  const [, host = '', port = ''] = /^\[?(.+?)\]?:(\d+)$/.exec(text) ?? [];
  if (!host || Number(port) > 65_535) context.addIssue({ code: 'custom', message: LISTEN_HINT });
  return { host, port: Number(port) };
});

const positive = durationSchema.refine((ms) => ms > 0, 'use more than 0s');

export const configSchema = tuningSchema
  .extend({
    dataDir: z
      .string()
      .optional()
      .describe(
        'The folder for the embedded database, its socket, caches and open notices, relative to this file. Without it, `./stallwatch-data`. A change needs a restart',
      ),
    listen: listenSchema
      .prefault('127.0.0.1:9470')
      .describe(
        'The address of the page, the API and the metrics. Any but loopback needs `tokens` or `trustedProxy`. A change needs a restart',
      ),
    externalUrl: urlSchema
      .optional()
      .describe(
        'That address as others see it, for links in messages and for heartbeats. Without it, `listen` is used',
      ),
    tls: z
      .strictObject({
        cert: z.string().describe('The certificate, as a path or PEM text'),
        key: z.string().describe('Its private key, in the same way'),
      })
      .optional()
      .describe('Serve HTTPS. Turning it on or off needs a restart'),
    tokens: tokensSchema
      .default({})
      .describe(
        'Once one is set, tokens are required on loopback too. They must differ, and have 16 characters or more',
      ),
    trustedProxy: trustedProxySchema
      .optional()
      .describe(
        'Take the user from a reverse proxy that signs people in. Any other request then needs a token, on loopback too',
      ),
    logLevel: z
      .enum(['debug', 'info', 'warn', 'error'])
      .default('info')
      .describe('How much to log. `debug` adds the warnings of the Kafka client'),
    retention: durationSchema
      .refine((ms) => ms >= DAY, 'keep at least 1d')
      .prefault('400d')
      .describe(
        'How long history is kept, at least `1d`. Current records and open alerts never expire',
      ),
    sites: z
      .array(nameSchema)
      .default([])
      .describe('The names of sites that have heartbeats and no source'),
    sources: namedList(sourceConfigSchema)
      .optional()
      .describe(
        "The list of what to watch. With neither this key nor `kafka`, sources are discovered from the vendors' own settings. `[]` turns that off",
      ),
    receivers: namedList(receiverConfigSchema).default([]).describe('The list of whom to tell'),
    watchdog: z
      .strictObject({
        after: positive
          .prefault('3m')
          .describe('How long a problem that may pass must last before the receivers get a notice'),
        url: secretUrlSchema
          .optional()
          .describe(
            "A dead man's switch. It gets a GET every `interval`, as long as events make the round trip through the log for every site of this alerter",
          ),
        proxy: proxySchema.optional().describe('The proxy for `url`, as for a receiver'),
        interval: positive.prefault('1m').describe('The time between requests to `url`'),
      })
      .prefault({})
      .describe('How stallwatch reports its own failures'),
    kafka: kafkaConfigSchema
      .optional()
      .describe(
        'Keep the event log in Kafka, so that the services can run apart. It needs `clickhouse` too. A change needs a restart',
      ),
    clickhouse: clickhouseConfigSchema
      .optional()
      .describe(
        'Keep the history on a ClickHouse server, in place of the embedded database. A change needs a restart',
      ),
  })
  .superRefine(({ sources = [], tokens }, context) => {
    const taken = valuesOfTokens(tokens);
    for (const [index, source] of sources.entries()) {
      if (!isPushed(source)) continue;
      const message = 'this token has another use. Give the source one of its own';
      if (taken.includes(source.token))
        context.addIssue({ code: 'custom', path: ['sources', index, 'token'], message });
      taken.push(source.token);
    }
  });

const patterns = z.array(z.string()).optional();

/** The source and site settings that can be read even when credential variables are not set. */
export const unexpandedSchema = z.object({
  sources: z
    .array(
      z.object({
        name: z.string(),
        site: nameSchema.default('default'),
        witness: witnessSchema.optional().catch(undefined),
        include: patterns,
        exclude: patterns,
      }),
    )
    .default([]),
  tokens: z.object({ ingest: z.unknown().optional() }).default({}),
});

export type Config = Omit<z.infer<typeof configSchema>, 'dataDir'> & {
  dataDir: string;
  unexpanded?: z.infer<typeof unexpandedSchema>;
};
