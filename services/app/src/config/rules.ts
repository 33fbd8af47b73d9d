import {
  durationSchema,
  linkable,
  matchesGlob,
  matchSchemaWithout,
  patternsOf,
  PHASES,
  severitySchema,
  type Match,
} from '@stallwatch/core';
import { RULE_NAMES, type RULES } from '@stallwatch/rules';
import { urlSchema } from '@stallwatch/runtime';
import { z } from 'zod';

/** It must fit in a Discord message beside all the rest. */
const MAX_RUNBOOK_LENGTH = 500;

const runbookSchema = urlSchema
  .transform(linkable)
  .refine(
    (url) => url.length <= MAX_RUNBOOK_LENGTH,
    `use a URL of at most ${MAX_RUNBOOK_LENGTH} characters`,
  )
  .refine(
    (url) => !/^\w+:\/\/[^/]*@/.test(url),
    'leave out the user and password, since every message shows this URL',
  )
  .describe("The URL of your own instructions, which its alerts link to in place of stallwatch's");

/** A misspelt phase would match nothing, and so look like good news. */
export const withKnownPhases = (schema: z.ZodType<Match>): z.ZodType<Match> =>
  schema.refine(
    (match) =>
      patternsOf(match, 'phase').every((pattern) =>
        PHASES.some((phase) => matchesGlob(pattern, phase)),
      ),
    { path: ['phase'], error: `there is no such phase. Choose from ${PHASES.join(', ')}` },
  );

export const isNotEmpty = (match: Match): boolean => Object.keys(match).length > 0;

const durationOrAuto = z.union([z.literal('auto'), durationSchema], {
  error: 'write a duration such as 30m, or auto',
});

export function ruleSchema({ timesStages }: (typeof RULES)[number]) {
  const after = timesStages ? durationOrAuto : durationSchema;
  const settings = z
    .strictObject({
      after: after.describe(
        "How long the trouble may last before its alert opens. The rules whose names end in `-stalled` also take `auto`: three times the 95th percentile of this source's last 100 times in the present stage, at least 5m and at most the rule's default. It is the default until there are 30 such times, and for an allocation or a periodic run",
      ),
      severity: severitySchema.describe(
        'Replaces the default. Once set, it holds even on a machine that no orchestrator uses',
      ),
      enabled: z
        .boolean()
        .describe('`false` turns the rule off, and the next rule that fits applies'),
      runbook: runbookSchema,
    })
    .partial();
  const override = settings.extend({
    match: withKnownPhases(matchSchemaWithout('rule', 'severity')),
  });
  return settings
    .extend({
      overrides: z
        .array(override)
        .optional()
        .describe(
          'Exceptions, each with a `match` (a matcher without `rule` or `severity`) and any of the keys above. Only the first that matches applies, and what it leaves out comes from the rule. Where a rule allows one case longer, as for erasing disks, only an override changes that deadline',
        ),
    })
    .optional();
}

export const ignoreSchema = withKnownPhases(matchSchemaWithout('severity', 'incident')).refine(
  isNotEmpty,
  'give a matcher, such as { model: staging }',
);

export const customRuleSchema = z.strictObject({
  name: z
    .string()
    .regex(
      /^[a-z][a-z0-9_-]{0,62}$/,
      'use up to 63 small letters, digits, dashes and underscores, such as backup-overrun',
    )
    .refine(
      (name) => !RULE_NAMES.includes(name),
      'a built-in rule has this name. Choose another, or tune that one under `rules`',
    )
    // Names are keys of plain objects, and Alertmanager knows our own notices as `stallwatch-…`.
    .refine(
      (name) => !(name in {}) && !name.startsWith('stallwatch-'),
      'this name is reserved. Choose another',
    )
    .describe('Unique. It is the `rule` of its alerts'),
  match: withKnownPhases(matchSchemaWithout('rule', 'severity', 'incident'))
    .refine(isNotEmpty, 'say what is wrong, such as { name: backup, phase: running }')
    .describe(
      'What must not last: a [matcher](#matchers) without `rule`, `severity` or `incident`',
    ),
  after: durationSchema.describe('How long a thing may fit before its alert opens'),
  severity: severitySchema.optional().describe('Without it, `warning`'),
  summary: z
    .string()
    .trim()
    .min(1, 'say what is wrong, or leave this key out')
    .max(200, 'use at most 200 characters, and put the rest in a `runbook`')
    .optional()
    .describe("What its alerts say after the thing's name"),
  runbook: runbookSchema.optional(),
});

/** Refuses an entry of `ignore` or `maintenance` that names no rule, be it built in or a team's own. */
export function checkNamedRules(
  {
    ignore,
    maintenance,
    customRules,
  }: { ignore: Match[]; maintenance: { match: Match }[]; customRules: { name: string }[] },
  context: z.RefinementCtx,
): void {
  const names = [...RULE_NAMES, ...customRules.map(({ name }) => name)];
  const matchers = [
    ...ignore.map((match, index) => ({ match, path: ['ignore', index] })),
    ...maintenance.map(({ match }, index) => ({ match, path: ['maintenance', index, 'match'] })),
  ];
  for (const { match, path } of matchers) {
    if (
      patternsOf(match, 'rule').every((pattern) => names.some((name) => matchesGlob(pattern, name)))
    )
      continue;
    context.addIssue({
      code: 'custom',
      path: [...path, 'rule'],
      message: 'no rule has that name. docs/runbook.md lists them',
    });
  }
}
