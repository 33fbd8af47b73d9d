import { HOUR, MINUTE, type Resource, type Site } from '@stallwatch/core';
import { sameWords } from '../causes/common.ts';
import { caution, command, commentedOut } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import { quote, says, sentences, title, vendor } from '../wording.ts';

/** Time enough for a large machine to reboot. */
const WHILE_LOST = 15 * MINUTE;

export const operationStalled: Rule = {
  name: 'operation-stalled',
  after: 2 * HOUR,
  timesStages: true,
  check(subject, site) {
    const model = subject.is('model', 'operating');
    if (model) return modelBusy(site, model);
    const instance = subject.provider('operating');
    if (!instance) return undefined;
    // This covers the loss of its agent, which must not wait for hours just because the provider is watched.
    const lost =
      subject.orchestrator('lost') ??
      (subject.agent('running') ? undefined : subject.agent('lost'));
    const lostAfter = lost && Math.max(0, lost.since - instance.since) + WHILE_LOST;
    return {
      about: instance,
      severity: lost && subject.wantedBy && 'critical',
      timing: {
        since: instance.since,
        after: instance.lengthy ? 24 * HOUR : undefined,
        defaultAfter: lostAfter ?? instance.stallsAfter,
      },
      progress: { stages: [instance] },
      covers: { rules: ['agent-lost'] },
      cause: () => sameWords(site, instance),
      explain: () => ({
        summary: `An operation on ${title(site, subject)} does not end: ${says(site, instance)}.`,
        cause: sentences(quote(site, instance), caution(site, instance)),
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

const modelBusy = (site: Site, model: Resource): Finding => ({
  about: model,
  progress: { stages: [model] },
  covers: { rules: [] },
  explain: () => ({
    summary: `An operation on model ${model.name}, such as a migration, does not end: ${says(site, model)}.`,
    cause: sentences(quote(site, model) ?? `${vendor(site, model)} gives no reason`),
    suggestion: [
      command(site, model, 'inspect'),
      command(site, site.sourceRecord(model.source), 'logs'),
    ],
    affected: [],
  }),
});
