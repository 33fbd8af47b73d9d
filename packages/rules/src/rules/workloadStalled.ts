import { formatDuration, MINUTE, type Resource, type Site } from '@stallwatch/core';
import { sameApplication } from '../causes/common.ts';
import { awaitedBy } from '../causes/relations.ts';
import { badNodeOf, blameNode, lastEvent, nodeSteps, onNode, sameNode } from '../causes/tasks.ts';
import { command, commentedOut } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import { hostUpSince, type Subject } from '../subject.ts';
import { quote, sentences, title, vendor } from '../wording.ts';

/** With so many earlier runs to go by, a run need not outlast its period to be overdue. */
const RUNS_TO_TRUST = 5;

export const workloadStalled: Rule = {
  name: 'workload-stalled',
  after: 30 * MINUTE,
  timesStages: true,
  check(subject, site) {
    const unit = subject.is('unit', 'provisioning', 'waiting');
    if (unit) return unitStalled(site, subject, unit);
    const { job } = subject;
    return job && (neverStarts(site, subject, job) ?? overdueRun(site, subject, job));
  },
};

function unitStalled(site: Site, subject: Subject, unit: Resource): Finding | undefined {
  const hostUp = hostUpSince(site, unit);
  if (hostUp === undefined) return undefined;
  return {
    about: unit,
    timing: { since: unit.since, notBefore: hostUp },
    progress: { stages: [unit] },
    follows: awaitedBy(site, unit),
    cause: () => sameApplication(site, unit, unit.message),
    explain: () => ({
      summary: `Unit ${title(site, subject)} makes no progress: it stays ${unit.status}.`,
      cause: sentences(quote(site, unit) ?? `${vendor(site, unit)} gives no reason`),
      suggestion: [command(site, unit, 'inspect'), command(site, unit, 'logs')],
    }),
  };
}

function neverStarts(site: Site, subject: Subject, job: Resource): Finding | undefined {
  const [allocation, ...others] = subject.parts('allocation', 'provisioning');
  if (!allocation) return undefined;
  const bad = badNodeOf(site, subject, allocation);
  return {
    about: job,
    on: others.every(({ host }) => host === allocation.host)
      ? site.get(allocation.host)
      : undefined,
    evidence: [job, allocation],
    timing: { since: allocation.since, notBefore: allocation.since },
    cause: () => sameNode(site, bad),
    explain: () => ({
      summary: `Allocation ${allocation.name} of job ${job.name} never starts${onNode(site, allocation)}.`,
      cause: sentences(
        lastEvent(site, allocation) ?? `${vendor(site, job)} gives no reason`,
        blameNode(bad),
      ),
      suggestion: [command(site, allocation, 'inspect'), ...nodeSteps(site, bad)],
    }),
  };
}

/** A run of a periodic job that has outlasted its period, and three times the longest that lately succeeded. */
function overdueRun(site: Site, subject: Subject, job: Resource): Finding | undefined {
  const [run, next] = subject.parts('job', 'running').filter((one) => one !== job);
  if (!run) return undefined;
  const times = site.memory.of(job.id, 'run').flatMap(({ from, to }) => (to ? to - from : []));
  const longest = Math.max(0, ...times);
  const period =
    run.period ?? (next && next.since > run.since ? next.since - run.since : undefined);
  if (period === undefined && times.length < RUNS_TO_TRUST) return undefined;
  const grace = Math.max(3 * longest, times.length < RUNS_TO_TRUST ? (period ?? 0) : 0);
  const allocation = site.dependents(run.id, 'allocation').find(({ phase }) => phase === 'running');
  return {
    about: job,
    on: site.get(allocation?.host),
    evidence: [run, ...(allocation ? [allocation] : [])],
    timing: { since: run.since, notBefore: run.since, grace },
    progress: { endsAlert: true },
    explain: () => ({
      summary: `The run ${run.name} is overdue${allocation ? onNode(site, allocation) : ''}.`,
      cause: sentences(
        period !== undefined && `The next was due ${formatDuration(period)} after it began`,
        times.length > 0 &&
          `The longest of the last ${times.length} that succeeded took ${formatDuration(longest)}`,
        'Probably it hangs, and it may keep later runs from starting',
      ),
      suggestion: [
        command(site, allocation, 'logs'),
        command(site, run, 'inspect'),
        commentedOut('If it does hang, and can be cut short', command(site, run, 'stop')),
      ],
    }),
  };
}
