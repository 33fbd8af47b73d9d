import { shell } from '@stallwatch/core';
import { AGENT_LOST_AFTER } from '../causes/history.ts';
import { explainLiveness } from '../causes/liveness.ts';
import { isInstanceUp } from '../causes/power.ts';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { Subject } from '../subject.ts';
import { title, vendor } from '../wording.ts';

export const agentLost: Rule = {
  name: 'agent-lost',
  critical: true,
  after: AGENT_LOST_AFTER,
  retiresWithInstance: true,
  check(subject, site) {
    const lost = subject.orchestrator('lost') ?? subject.is('unit', 'lost');
    if (lost) {
      const host = Subject.of(site, site.get(lost.host)?.subject ?? lost.subject) ?? subject;
      return {
        about: lost,
        explain: () => ({
          summary: `${vendor(site, lost)} has lost the agent of ${title(site, subject)}.`,
          cause: explainLiveness(site, host, lost),
          suggestion: [
            command(site, lost, 'logs') ?? command(site, lost, 'inspect'),
            command(site, host.provider(), 'inspect'),
            commentedOut('If the host is alive', command(site, lost, 'restartAgent')),
          ],
        }),
      };
    }

    const silent = subject.agent('running') ? undefined : subject.agent('lost');
    const instance = subject.provider();
    if (!silent || (instance && !isInstanceUp(subject))) return undefined;
    if (subject.orchestrator('stopped') && !subject.wantedBy) return undefined;
    return {
      about: silent,
      witnesses: instance ? [silent, instance] : [silent],
      timing: {
        since: silent.since,
        notBefore: Math.max(site.services.gateway?.since ?? 0, instance?.since ?? 0),
      },
      covers: { rules: ['agent-lost'] },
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
