import { shell, Subject } from '@stallwatch/core';
import { sameLoss } from '../causes/shared.ts';
import { AGENT_LOST_AFTER } from '../causes/history.ts';
import { backSince, explainLiveness } from '../causes/liveness.ts';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { quote, sentences, title, vendor } from '../wording.ts';

export const agentLost: Rule = {
  name: 'agent-lost',
  critical: true,
  after: AGENT_LOST_AFTER,
  check(subject, site) {
    const lost = subject.orchestrator('lost') ?? subject.is('replica', 'lost');
    if (lost) {
      const host = subject.isMachine ? subject : (Subject.of(site, site.get(lost.host)) ?? subject);
      const isHeard = lost.role === 'machine' && lost.agent === 'connected';
      return {
        about: lost,
        cause: () => sameLoss(site, lost),
        explain: () => ({
          summary: isHeard
            ? `The ${vendor(site, lost)} agent of ${title(site, subject)} says that it is ${lost.status}.`
            : `${vendor(site, lost)} has lost the agent of ${title(site, subject)}.`,
          cause: isHeard ? sentences(quote(site, lost)) : explainLiveness(site, host, lost),
          suggestion: [
            command(site, lost, 'logs') ?? command(site, lost, 'inspect'),
            command(site, host.powerWitness, 'inspect') ?? command(site, lost, 'diagnose'),
            commentedOut('To have it made anew', command(site, lost, 'recreate')) ??
              commentedOut('If the host is alive', command(site, lost, 'restartAgent')),
          ],
          // A kubelet that is back says for some seconds that it is not ready, which is not how its alert should end.
          extent: isHeard ? -1 : undefined,
        }),
      };
    }

    const silent = subject.agent('lost');
    if (silent?.health !== 'unwell') return undefined;
    const instance = subject.provider();
    return {
      about: silent,
      witnesses: instance ? [silent, instance] : [silent],
      since: silent.since,
      progress: { at: Math.max(site.services.gateway?.since ?? 0, backSince(subject)) },
      covers: { rules: ['agent-lost'] },
      cause: () => sameLoss(site, silent),
      explain: () => ({
        summary: `${title(site, subject)} has stopped sending heartbeats.`,
        cause: explainLiveness(site, subject, silent),
        suggestion: [
          command(site, instance, 'inspect'),
          '# On the machine: journalctl -u stallwatch-heartbeat -n 20',
          commentedOut('If it should send no more', shell`stallwatch forget ${silent.name}`),
        ],
      }),
    };
  },
};
