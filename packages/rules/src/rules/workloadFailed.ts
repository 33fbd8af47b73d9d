import { MINUTE, unique, type Resource, type Site } from '@stallwatch/core';
import { sameApplication, sameWords } from '../causes/common.ts';
import {
  badNodeOf,
  blameNode,
  lastEvent,
  lostWithNode,
  nodeSteps,
  onNode,
  sameNode,
} from '../causes/tasks.ts';
import { command, commentedOut } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import type { Subject } from '../subject.ts';
import { quote, sentences, title, vendor } from '../wording.ts';

export const workloadFailed: Rule = {
  name: 'workload-failed',
  after: 10 * MINUTE,
  check(subject, site) {
    const unit = subject.is('unit');
    if (unit) return unitFailing(site, subject, unit);
    const machine = subject.orchestrator('failed');
    if (machine?.cameUp) return agentInError(site, subject, machine);
    return subject.job && jobFailing(site, subject, subject.job);
  },
};

const agentInError = (site: Site, subject: Subject, machine: Resource): Finding => ({
  about: machine,
  timing: { since: machine.since },
  covers: { rules: [] },
  cause: () => sameWords(site, machine),
  explain: () => ({
    summary: `The ${vendor(site, machine)} agent of ${title(site, subject)} is connected, and in error.`,
    cause: sentences(quote(site, machine) ?? `${vendor(site, machine)} gives no reason`),
    suggestion: [
      command(site, machine, 'logs'),
      commentedOut('Once the cause is mended', command(site, machine, 'restartAgent')),
    ],
    affected: [],
  }),
});

function unitFailing(site: Site, subject: Subject, unit: Resource): Finding | undefined {
  if (unit.phase !== 'failed' && !unit.retrying) return undefined;
  return {
    about: unit,
    timing: { since: unit.since },
    attempt: unit.attempt,
    certainty: unit.retrying ? 'retrying' : undefined,
    cause: () => sameApplication(site, unit, unit.attempt ?? unit.message),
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
  // Whoever waits for a fix to roll out knows that the old version crashes.
  const isOutgoing = ({ updating }: Resource): boolean =>
    site.policy.gate !== undefined && Boolean(updating ?? job.updating);
  const allocations = subject
    .parts('allocation')
    .filter((one) => !over.has(one.parent ?? '') && !isOutgoing(one));
  const failed = allocations.findLast(({ phase }) => phase === 'failed');
  const allocation = failed ?? allocations.findLast(({ retrying }) => retrying);
  if (!allocation) return undefined;
  const bad = badNodeOf(site, subject, allocation);
  const [node, ...others] = unique(
    allocations
      .filter(({ phase, retrying }) => retrying ?? phase === 'failed')
      .map(({ host }) => host),
  );
  return {
    about: job,
    on: others.length === 0 ? site.get(node) : undefined,
    evidence: [job, allocation],
    timing: {
      since: allocation.since,
      // A task that is up again may stay up, so it takes another crash to open the alert.
      confirmedAt: allocation.phase === 'running' ? 0 : undefined,
    },
    attempt: allocation.attempt,
    certainty: failed ? undefined : 'retrying',
    cause: (since) => sameNode(site, bad) ?? lostWithNode(site, subject, since),
    explain: () => ({
      summary:
        ended && failed?.parent === ended.id
          ? `Job ${ended.name} ended failed.`
          : `A task of job ${job.name} keeps crashing${bad ? onNode(site, allocation) : ''}.`,
      cause: sentences(
        lastEvent(
          site,
          failed ?? allocations.findLast(({ attempt, message }) => attempt && message),
        ),
        blameNode(bad),
      ),
      suggestion: [
        command(site, allocation, 'logs'),
        command(site, allocation, 'inspect'),
        ...nodeSteps(site, bad),
      ],
    }),
  };
}
