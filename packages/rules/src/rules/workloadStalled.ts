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
    const active = subject.is('unit', 'running');
    if (active) return hookHangs(site, subject, active);
    const application = subject.is('application', 'waiting', 'failed');
    if (application) return applicationStalled(site, subject, application);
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
      cause: sentences(
        quote(site, unit) ?? `${vendor(site, unit)} gives no reason`,
        unit.retrying && `Its ${unit.attempt ?? ''} hook is running`,
      ),
      suggestion: [
        command(site, unit, 'inspect'),
        command(site, unit, 'logs'),
        command(site, unit, 'diagnose'),
      ],
    }),
  };
}

/** The workload's status says nothing of a hook that hangs. */
function hookHangs(site: Site, subject: Subject, unit: Resource): Finding | undefined {
  if (!unit.retrying || !unit.attempt) return undefined;
  return {
    about: unit,
    progress: { score: unit.attemptStamp, endsAlert: true },
    cause: () => ({
      ...sameApplication(site, unit, unit.attempt),
      title: `The ${unit.attempt} hook of ${site.get(unit.parent)?.name ?? unit.name} hangs`,
    }),
    explain: () => ({
      summary: `The ${unit.attempt ?? ''} hook of ${title(site, subject)} does not end, though the unit says ${unit.status}.`,
      cause:
        'Probably the hook hangs. Until it ends, no other hook or action runs on that machine.',
      suggestion: [command(site, unit, 'logs'), command(site, unit, 'history')],
    }),
  };
}

/** Only the application's own status tells, as when its leader finds too few peers. */
function applicationStalled(
  site: Site,
  subject: Subject,
  application: Resource,
): Finding | undefined {
  const units = site.dependents(application.id, 'unit');
  if (units.length === 0 || units.some(({ phase }) => phase !== 'running')) return undefined;
  // Pods that are missing have a rule of their own.
  if (application.replicas && application.replicas.placed < application.replicas.wanted)
    return undefined;
  return {
    about: application,
    progress: { stages: [application] },
    covers: { rules: [] },
    follows: awaitedBy(site, application),
    explain: () => ({
      summary: `Application ${title(site, subject)} stays ${application.status}, though its units are well.`,
      cause: sentences(quote(site, application) ?? `${vendor(site, application)} gives no reason`),
      suggestion: [command(site, application, 'inspect'), command(site, application, 'logs')],
    }),
  };
}

function neverStarts(site: Site, subject: Subject, job: Resource): Finding | undefined {
  const [allocation, ...others] = subject.parts('allocation', 'provisioning');
  if (!allocation) return undefined;
  const bad = badNodeOf(site, subject, allocation);
  const isOnOneNode = others.every(({ host }) => host === allocation.host);
  return {
    about: job,
    on: isOnOneNode ? site.get(allocation.host) : undefined,
    follows: isOnOneNode ? [allocation] : [],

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
