import {
  compileGlob,
  patternsOf,
  PHASES,
  severitySchema,
  truncate,
  unique,
  type Match,
} from '@stallwatch/core';
import { RULE_NAMES } from '@stallwatch/rules';
import { nearest } from '@stallwatch/runtime';
import { KINDS } from '@stallwatch/sources';
import { listStatus, loggedRuleNames, type Database } from '@stallwatch/store';
import { HttpError } from './httpError.ts';
import type { Context } from './route.ts';

type Knowledge = Pick<Context, 'db' | 'engines'>;

const unknownAmong = (patterns: string[], choices: readonly string[]): string | undefined =>
  patterns.find((pattern) => !choices.some(compileGlob(pattern)));

/** The rules that there are, as far as `patterns` need. The store is asked last, so that a silence can be made while it is down. */
async function ruleNamesFor(patterns: string[], { db, engines }: Knowledge): Promise<string[]> {
  const own = [...(engines?.values() ?? [])].flatMap(({ site }) => site.policy.customRules ?? []);
  const names = [...RULE_NAMES, ...own.map(({ name }) => name)];
  if (unknownAmong(patterns, names) === undefined) return names;
  return unique([...names, ...(await loggedRuleNames(db))]);
}

/** A misspelt rule matches nothing, which would look like good news. */
export async function requireRule(rule: string | undefined, context: Knowledge): Promise<void> {
  if (!rule) return;
  const names = await ruleNamesFor([rule], context);
  if (!names.includes(rule))
    throw new HttpError(400, `There is no rule "${truncate(rule, 100)}". ${adviceOn(rule, names)}`);
}

/** So would a misspelt kind. But a custom source may use any word, and have none of that kind just now. */
export async function requireKind(
  { kind, at }: { kind?: string; at?: number },
  db: Database,
): Promise<void> {
  if (kind === undefined || KINDS.includes(kind)) return;
  const { items } = await listStatus(db, { kind: 'source', at, limit: 10_000 });
  if (!items.some(({ system }) => system === 'custom'))
    throw new HttpError(400, `There is no kind "${kind}". ${adviceOn(kind, KINDS)}`);
}

/** A misspelt rule, severity or phase would make a silence that looks right and covers nothing. */
export async function checkSpelling(match: Match, context: Knowledge): Promise<void> {
  const rule = await ruleNamesFor(patternsOf(match, 'rule'), context);
  const choices = { rule, severity: severitySchema.options, phase: PHASES };
  for (const key of ['rule', 'severity', 'phase'] as const) {
    const pattern = unknownAmong(patternsOf(match, key), choices[key]);
    if (pattern !== undefined)
      throw new HttpError(
        400,
        `No ${key} fits "${truncate(pattern, 100)}". ${adviceOn(pattern, choices[key])}`,
      );
  }
}

function adviceOn(word: string, choices: readonly string[]): string {
  const guess = nearest(word, choices);
  return guess ? `Did you mean ${guess}?` : `Choose from ${choices.join(', ')}.`;
}
