import { MINUTE } from '@stallwatch/core';
import { lastEvent } from '../causes/tasks.ts';
import { command } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { hostUpSince } from '../subject.ts';
import { quote, sentences, title, vendor } from '../wording.ts';

export const workloadStalled: Rule = {
  name: 'workload-stalled',
  after: 30 * MINUTE,
  check(subject, site) {
    const unit = subject.is('unit', 'provisioning', 'waiting');
    const hostUp = unit && hostUpSince(site, unit);
    if (unit && hostUp !== undefined) {
      return {
        about: unit,
        timing: { since: unit.since, notBefore: hostUp },
        progress: { stages: [unit] },
        explain: () => ({
          summary: `Unit ${title(site, subject)} makes no progress: it stays ${unit.status}.`,
          cause: sentences(quote(site, unit) ?? `${vendor(site, unit)} gives no reason`),
          suggestion: [command(site, unit, 'inspect'), command(site, unit, 'logs')],
        }),
      };
    }

    const { job } = subject;
    const [allocation] = job ? subject.parts('allocation', 'provisioning') : [];
    if (!job || !allocation) return undefined;
    return {
      about: job,
      evidence: [job, allocation],
      timing: { since: allocation.since, notBefore: allocation.since },
      explain: () => ({
        summary: `Allocation ${allocation.name} of job ${job.name} never starts.`,
        cause: sentences(lastEvent(allocation) ?? `${vendor(site, job)} gives no reason`),
        suggestion: [command(site, allocation, 'inspect')],
      }),
    };
  },
};
