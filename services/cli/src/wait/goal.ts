import { listOf, patternsOf, UserError, type Match } from '@stallwatch/core';
import { THING_KEYS, thingKeysOf, UNTILS, type Goal } from '@stallwatch/review/gate';
import { matchIn } from '../matchers.ts';
import { durationFlag } from '../terminal.ts';

export interface GoalFlags {
  until?: string;
  count?: string;
  patience?: string;
}

const USAGE = `Say what to wait for, such as model=prod or name=web. The keys are ${listOf(THING_KEYS, Infinity)}.`;

export function goalIn(matchers: string[], flags: GoalFlags): Goal {
  const match = withPlainIds(matchIn(matchers, USAGE));
  if (thingKeysOf(match).length < Object.keys(match).length) throw new UserError(USAGE);
  const until = UNTILS.find((one) => one === flags.until);
  if (until !== flags.until) throw new UserError(`--until: use one of ${UNTILS.join(', ')}.`);
  if (flags.count !== undefined && !/^[1-9]\d*$/.test(flags.count))
    throw new UserError(`--count: cannot read "${flags.count}". Write a whole number, from 1.`);
  if (flags.count !== undefined && until === 'gone')
    throw new UserError('--until gone waits for all that matches. Leave out --count.');
  return {
    ...{ match, until },
    count: flags.count === undefined ? undefined : Number(flags.count),
    patience: flags.patience === undefined ? undefined : durationFlag('--patience', flags.patience),
  };
}

/** `terraform output` puts an id in quotes, and several in a list. */
function withPlainIds(match: Match): Match {
  const id = patternsOf(match, 'id').flatMap((text) => {
    if (!/^\s*(["[{]|to(list|set|map)\()/.test(text)) return text.trim();
    // In a map, the ids are the values.
    const ids = [...text.matchAll(/"([^"]*)"(\s*[=:])?/g)].flatMap(([, one, isKey]) =>
      isKey ? [] : (one ?? []),
    );
    if (ids.length === 0 || ids.includes(''))
      throw new UserError(`id=${text.trim()} lacks an id. Check the output that it came from.`);
    return ids;
  });
  return id.length > 0 ? { ...match, id } : match;
}
