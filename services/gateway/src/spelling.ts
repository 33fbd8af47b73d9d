import { compileGlob, severitySchema, truncate, type Match } from '@stallwatch/core';
import { RULE_NAMES } from '@stallwatch/rules';
import { nearest } from '@stallwatch/runtime';
import { HttpError } from './httpError.ts';

/** A misspelt rule matches nothing, which would look like good news. */
export function requireRule(rule: string | undefined): void {
  if (!rule || RULE_NAMES.includes(rule)) return;
  const guess = nearest(rule, RULE_NAMES);
  const advice = guess ? `Did you mean ${guess}?` : `Choose from ${RULE_NAMES.join(', ')}.`;
  throw new HttpError(400, `There is no rule "${truncate(rule, 100)}". ${advice}`);
}

/** A misspelt rule or severity would make a silence that looks right and covers nothing. */
export function checkSpelling(match: Match): void {
  const choices = { rule: RULE_NAMES, severity: severitySchema.options };
  for (const key of ['rule', 'severity'] as const) {
    for (const pattern of [match[key] ?? []].flat()) {
      if (choices[key].some(compileGlob(pattern))) continue;
      throw new HttpError(
        400,
        `No ${key} fits "${truncate(pattern, 100)}". Choose from ${choices[key].join(', ')}.`,
      );
    }
  }
}
