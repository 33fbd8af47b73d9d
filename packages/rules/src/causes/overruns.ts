import { formatDuration, type Site, type Subject } from '@stallwatch/core';
import { command, commentedOut, note } from '../commands.ts';
import type { Finding } from '../rule.ts';
import { kindOf, sentences, title } from '../wording.ts';
import { onlyNodeOf, onNode } from './replicas.ts';
import { sameWorkload } from './shared.ts';

/** With this many earlier runs to go by, their length alone decides when a run is overdue, whatever its period. */
const RUNS_TO_TRUST = 5;

/** Work that looks well, and that should have ended by now. */
export const overrun = (site: Site, subject: Subject): Finding | undefined =>
  hangingStep(site, subject) ?? overdueRun(site, subject);

/** A hook that does not end, or hooks that follow each other with no rest. Only one that has not run yet is progress. */
function hangingStep(site: Site, subject: Subject): Finding | undefined {
  const replica = subject.is('replica', 'running');
  if (!replica?.attempt?.running) return undefined;
  const { name, kind } = replica.attempt;
  return {
    about: replica,
    progress: { at: replica.amissSince, step: name, isStall: true },
    cause: () => ({
      ...sameWorkload(site, replica),
      title: `The ${name} ${kind} of ${site.get(replica.parent)?.name ?? replica.name} hangs`,
    }),
    explain: () => ({
      summary: `${kindOf(replica)} ${title(site, subject)} is never idle, though it says ${replica.status}: it is in its ${name} ${kind}.`,
      cause: sentences(
        `Probably the ${kind} hangs, or each ${kind} sets off another`,
        note(site, replica, 'caution'),
      ),
      suggestion: [command(site, replica, 'logs'), command(site, replica, 'history')],
    }),
  };
}

/** A run on a schedule that has outlasted its period, and three times the longest that lately succeeded. */
function overdueRun(site: Site, subject: Subject): Finding | undefined {
  const { workload } = subject;
  const [run, next] = subject.parts('workload', 'running').filter((one) => one !== workload);
  if (!workload || !run) return undefined;
  const times = site.memory.of(workload.id, 'run').flatMap(({ from, to }) => (to ? to - from : []));
  const longest = Math.max(0, ...times);
  const period =
    run.period ?? (next && next.since > run.since ? next.since - run.since : undefined);
  if (period === undefined && times.length < RUNS_TO_TRUST) return undefined;
  const since = run.since + Math.max(3 * longest, times.length < RUNS_TO_TRUST ? (period ?? 0) : 0);
  if (!site.isPast(since)) return undefined;
  const running = site.dependents(run.id, 'replica').filter(({ phase }) => phase === 'running');
  const [replica] = running;
  return {
    about: workload,
    since,
    progress: { at: since, isStall: true },
    on: onlyNodeOf(site, running),
    evidence: [run, ...(replica ? [replica] : [])],
    explain: () => ({
      summary: `The run ${run.name} is overdue${replica ? onNode(site, replica) : ''}.`,
      cause: sentences(
        period !== undefined && `The next was due ${formatDuration(period)} after it began`,
        times.length > 0 &&
          `The longest of the last ${times.length} that succeeded took ${formatDuration(longest)}`,
        'Probably it hangs, and it may keep later runs from starting',
      ),
      suggestion: [
        command(site, replica, 'logs'),
        command(site, run, 'inspect'),
        commentedOut('If it does hang, and can be cut short', command(site, run, 'stop')),
      ],
    }),
  };
}
