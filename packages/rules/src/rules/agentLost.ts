import { shell } from '@stallwatch/core';
import { sameLoss } from '../causes/common.ts';
import { AGENT_LOST_AFTER } from '../causes/history.ts';
import { backSince, explainLiveness } from '../causes/liveness.ts';
import { command, commentedOut } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { Subject } from '../subject.ts';
import { title, vendor } from '../wording.ts';

const NOT_IN_SERVICE = ['allocated', 'provisioning', 'removing', 'gone'] as const;

export const agentLost: Rule = {
  name: 'agent-lost',
  critical: true,
  after: AGENT_LOST_AFTER,
  check(subject, site) {
    const lost = subject.orchestrator('lost') ?? subject.is('unit', 'lost');
    if (lost) {
      const host = Subject.of(site, site.get(lost.host)?.subject ?? lost.subject) ?? subject;
      return {
        about: lost,
        cause: () => sameLoss(site, lost),
        explain: () => ({
          summary: `${vendor(site, lost)} has lost the agent of ${title(site, subject)}.`,
          cause: explainLiveness(site, host, lost),
          suggestion: [
            command(site, lost, 'logs') ?? command(site, lost, 'inspect'),
            command(site, host.provider(), 'inspect') ?? command(site, lost, 'diagnose'),
            commentedOut(
              lost.inPods ? 'To have its pod made anew' : 'If the host is alive',
              command(site, lost, 'restartAgent'),
            ),
          ],
        }),
      };
    }

    const silent = subject.agent('running') ? undefined : subject.agent('lost');
    const instance = subject.provider();
    // Nothing else that the provider says excuses the silence, or a witness would take an alert away.
    if (!silent || instance?.released || subject.provider(...NOT_IN_SERVICE)) return undefined;
    if (subject.orchestrator('stopped') && !subject.wantedBy) return undefined;
    return {
      about: silent,
      witnesses: instance ? [silent, instance] : [silent],
      timing: {
        since: silent.since,
        notBefore: Math.max(site.services.gateway?.since ?? 0, backSince(subject)),
      },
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
