import { HOUR } from '@stallwatch/core';
import { sameWords } from '../causes/common.ts';
import { caution, command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { quote, says, sentences, title } from '../wording.ts';

export const operationStalled: Rule = {
  name: 'operation-stalled',
  after: 2 * HOUR,
  retiresWithInstance: true,
  timesStages: true,
  check(subject, site) {
    const instance = subject.provider('operating');
    if (!instance) return undefined;
    return {
      about: instance,
      timing: {
        since: instance.since,
        after: instance.lengthy ? 24 * HOUR : undefined,
        defaultAfter: instance.stallsAfter,
      },
      progress: { stages: [instance] },
      covers: { rules: ['agent-lost'] },
      cause: () => sameWords(site, instance),
      explain: () => ({
        summary: `An operation on ${title(site, subject)} does not end: ${says(site, instance)}.`,
        cause: sentences(quote(site, instance), caution(site, instance)),
        suggestion: [
          command(site, instance, 'history'),
          commentedOut('If it is not moving', command(site, instance, 'abort')) ??
            command(site, instance, 'queryPower'),
        ],
      }),
    };
  },
};
