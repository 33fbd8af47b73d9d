import { isLabelKey, MATCH_SHAPE, UserError, type Match } from '@stallwatch/core';
import { requireKnown } from './names.ts';

/** Reads arguments such as `name=cedar`. A key that is given twice has a list. */
export function matchIn(matchers: string[], usage: string): Match {
  const pairs = matchers.map((matcher) => /^(\w+(?:\.[^=]*)?)=(.+)$/s.exec(matcher)?.slice(1));
  if (pairs.length === 0 || pairs.includes(undefined)) throw new UserError(usage);
  const match: Record<string, string[]> = {};
  for (const [key = '', pattern = ''] of pairs.filter((pair) => pair !== undefined)) {
    if (!isLabelKey(key)) {
      if (/^labels?\b/.test(key))
        throw new UserError('Write a label as label.KEY=VALUE, such as label.team=ci.');
      requireKnown('matcher', [key], Object.keys(MATCH_SHAPE));
    }
    (match[key] ??= []).push(pattern);
  }
  return match;
}
