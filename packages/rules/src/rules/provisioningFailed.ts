import { MINUTE } from '@stallwatch/core';
import { sameRefusal, sameWords } from '../causes/shared.ts';
import { explainRefusal } from '../causes/refusal.ts';
import { command, commentedOut, refuserOf } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { title, vendor } from '../wording.ts';

export const provisioningFailed: Rule = {
  name: 'provisioning-failed',
  critical: true,
  after: MINUTE,
  check(subject, site) {
    const machine = subject.orchestrator('failed');
    if (!machine || machine.cameUp) return undefined;
    return {
      about: machine,
      since: machine.since,
      cause: () => sameRefusal(site, machine) ?? sameWords(site, machine),
      explain: () => ({
        summary: `${vendor(site, machine)} gave up on ${machine.kind} ${title(site, subject)}${machine.instanceId ? '' : ', which never came up'}.`,
        cause: explainRefusal(site, machine),
        suggestion: [
          refuserOf(site, machine)?.check ?? command(site, machine, 'history'),
          commentedOut('Once the cause is mended', command(site, machine, 'retry')) ??
            commentedOut(
              'Once the cause is mended, remove it and add it again',
              command(site, machine, 'remove'),
            ),
        ],
      }),
    };
  },
};
