import { MINUTE, type Resource, type Site } from '@stallwatch/core';
import { lastEvent } from '../causes/tasks.ts';
import { command, commentedOut } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import type { Subject } from '../subject.ts';
import { quote, sentences, title } from '../wording.ts';

export const workloadFailed: Rule = {
  name: 'workload-failed',
  after: 10 * MINUTE,
  check(subject, site) {
    const unit = subject.is('unit');
    if (unit) return unitFailing(site, subject, unit);
    return subject.job && jobFailing(site, subject, subject.job);
  },
};

function unitFailing(site: Site, subject: Subject, unit: Resource): Finding | undefined {
  if (unit.phase !== 'failed' && !unit.retrying) return undefined;
  return {
    about: unit,
    timing: { since: unit.since },
    attempt: unit.attempt,
    certainty: unit.retrying ? 'retrying' : undefined,
    explain: () => ({
      summary: `Unit ${title(site, subject)} keeps failing.`,
      cause: sentences(
        unit.retrying
          ? `Its ${unit.attempt ?? ''} hook failed, and is running again`
          : quote(site, unit),
      ),
      suggestion: [
        command(site, unit, 'logs'),
        commentedOut('Once the cause is mended', command(site, unit, 'retry')),
      ],
    }),
  };
}

function jobFailing(site: Site, subject: Subject, job: Resource): Finding | undefined {
  // Of a periodic job, only the run that ended last counts.
  const ended = subject.parts('job', 'failed', 'finished').at(-1);
  const over = new Set(
    subject
      .parts('job', 'failed', 'finished')
      .filter((run) => run !== ended)
      .map(({ id }) => id),
  );
  const allocations = subject.parts('allocation').filter(({ parent = '' }) => !over.has(parent));
  const failed = allocations.findLast(({ phase }) => phase === 'failed');
  const allocation = failed ?? allocations.findLast(({ retrying }) => retrying);
  if (!allocation) return undefined;
  return {
    about: job,
    evidence: [job, allocation],
    timing: {
      since: allocation.since,
      // A task that is up again may stay up, so it takes another crash to open the alert.
      confirmedAt: allocation.phase === 'running' ? 0 : undefined,
    },
    attempt: allocation.attempt,
    certainty: failed ? undefined : 'retrying',
    explain: () => ({
      summary:
        ended && failed?.parent === ended.id
          ? `Job ${ended.name} ended failed.`
          : `A task of job ${job.name} keeps crashing.`,
      cause: sentences(
        lastEvent(failed ?? allocations.findLast(({ attempt, message }) => attempt && message)),
      ),
      suggestion: [command(site, allocation, 'logs'), command(site, allocation, 'inspect')],
    }),
  };
}
