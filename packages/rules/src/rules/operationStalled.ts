import { HOUR, MINUTE, type Resource, type Site } from '@stallwatch/core';
import { sameWords } from '../causes/shared.ts';
import { command, commentedOut, note } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import { quote, reasonOf, says, sentences, title } from '../wording.ts';

const USUAL = 2 * HOUR;
/** Time enough for a large machine to reboot. */
const WHILE_LOST = 15 * MINUTE;

export const operationStalled: Rule = {
  name: 'operation-stalled',
  after: USUAL,
  timesStages: true,
  check(subject, site) {
    const scope = subject.is('scope', 'operating');
    if (scope) return scopeBusy(site, scope);
    const instance = subject.provider('operating');
    if (!instance) return undefined;
    // This finding covers agent-lost, so a lost agent shortens its deadline. Otherwise a machine that dies in a
    // reboot would go unreported for two hours.
    const lost =
      subject.orchestrator('lost') ??
      (subject.agent('running') ? undefined : subject.agent('lost'));
    const lostAfter = lost && Math.max(0, lost.since - instance.since) + WHILE_LOST;
    return {
      about: instance,
      severity: lost && subject.wantedBy && 'critical',
      since: instance.since,
      // A lost agent is normal during a long operation, such as erasing disks, so that keeps its deadline.
      after:
        (instance.stallsAfter ?? 0) > USUAL
          ? instance.stallsAfter
          : (lostAfter ?? instance.stallsAfter),
      progress: { stages: [instance] },
      covers: { rules: ['agent-lost'] },
      cause: () => sameWords(site, instance),
      explain: () => ({
        summary: `An operation on ${title(site, subject)} does not end: ${says(site, instance)}.`,
        cause: sentences(quote(site, instance), note(site, instance, 'caution')),
        suggestion: [
          command(site, instance, 'history'),
          command(site, instance, 'diagnose'),
          commentedOut('If it is not moving', command(site, instance, 'abort')) ??
            command(site, instance, 'queryPower'),
        ],
      }),
    };
  },
};

const scopeBusy = (site: Site, scope: Resource): Finding => ({
  about: scope,
  progress: { stages: [scope] },
  covers: { rules: [] },
  explain: () => ({
    summary: `An operation on ${scope.kind} ${scope.name}, such as a migration, does not end: ${says(site, scope)}.`,
    cause: sentences(reasonOf(site, scope)),
    suggestion: [
      command(site, scope, 'inspect'),
      command(site, site.sourceRecord(scope.source), 'logs'),
    ],
    affected: [],
  }),
});
