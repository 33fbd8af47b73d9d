import { matchSchema, UserError, type Match } from '@stallwatch/core';
import { RULE_NAMES } from '@stallwatch/rules';
import { requireKnown } from './names.ts';

/** Reads arguments such as `name=cedar`. A key that is given twice has a list. */
export function matchIn(matchers: string[], usage: string): Match {
  const pairs = matchers.map((matcher) => /^(\w+)=(.+)$/s.exec(matcher)?.slice(1));
  if (pairs.length === 0 || pairs.includes(undefined)) throw new UserError(usage);
  const match: Record<string, string[]> = {};
  for (const [key = '', pattern = ''] of pairs.filter((pair) => pair !== undefined)) {
    requireKnown('matcher', [key], matchSchema.keyof().options);
    if (key === 'rule' && !pattern.includes('*')) requireKnown('rule', [pattern], RULE_NAMES);
    (match[key] ??= []).push(pattern);
  }
  return match;
}
