import { MINUTE, unique, type Replica, type Site, type Subject } from '@stallwatch/core';
import { hostUpSince } from '../causes/liveness.ts';
import { overrun } from '../causes/overruns.ts';
import { awaitedBy } from '../causes/relations.ts';
import { whatItSays, lostWithNode, onlyNodeOf, onNode, timeAllowed } from '../causes/replicas.ts';
import { sameWorkload } from '../causes/shared.ts';
import { command } from '../commands.ts';
import type { Finding, Rule } from '../rule.ts';
import { kindOf, reasonOf, sentences, title } from '../wording.ts';

const USUAL = 30 * MINUTE;

export const workloadStalled: Rule = {
  name: 'workload-stalled',
  after: USUAL,
  timesStages: true,
  check: (subject, site) =>
    subject.isMachine ? undefined : (standstill(site, subject) ?? overrun(site, subject)),
};

/** Finds a replica that never gets to running, or a workload that says it waits or has failed though all of them run. */
function standstill(site: Site, subject: Subject): Finding | undefined {
  const { lead } = subject;
  const stuck = subject.replicas.filter(
    ({ phase }) => phase === 'provisioning' || phase === 'waiting',
  );
  const [replica] = stuck;
  const record = replica ?? subject.is('workload', 'waiting', 'failed');
  const readyAt = replica ? couldStartAt(site, replica) : record && allRunningSince(site, subject);
  if (!record || readyAt === undefined) return undefined;
  const isPart = record !== lead;
  const on = isPart ? onlyNodeOf(site, stuck) : undefined;
  return {
    about: lead,
    since: Math.max(record.since, readyAt),
    after: timeAllowed(USUAL, stuck.slice(0, 1)),
    progress: { at: replica && readyAt, stages: [record] },
    evidence: unique([lead, record]),
    on,
    follows: on ? [record] : awaitedBy(site, record),
    covers: replica ? undefined : { rules: [] },
    cause: (since) =>
      replica && lead.role === 'replica'
        ? sameWorkload(site, replica)
        : lostWithNode(site, subject, since),
    explain: () => ({
      summary: isPart
        ? `${kindOf(record)} ${record.name} of ${lead.kind} ${lead.name} never starts${onNode(site, record)}.`
        : `${kindOf(lead)} ${title(site, subject)} makes no progress: it stays ${lead.status}${replica ? '' : ', though its replicas are well'}.`,
      cause: sentences(
        (isPart && whatItSays(site, replica)) || reasonOf(site, record),
        replica?.attempt?.startedAt !== undefined &&
          `Its ${replica.attempt.name} ${replica.attempt.kind} is running`,
      ),
      suggestion: [
        command(site, record, 'inspect'),
        isPart ? undefined : command(site, record, 'logs'),
        command(site, replica, 'diagnose'),
      ],
    }),
  };
}

/** A permanent replica waits for its machine. Any other is placed only on one that is up, and gets its own time. */
const couldStartAt = (site: Site, replica: Replica): number | undefined =>
  replica.permanent ? hostUpSince(site, replica) : replica.since;

/** Unset if a replica is missing or does not run, since that is trouble of its own. */
function allRunningSince(site: Site, { lead }: Subject): number | undefined {
  const replicas = site.dependents(lead.id, 'replica');
  const areAllRunning = replicas.length > 0 && replicas.every(({ phase }) => phase === 'running');
  return areAllRunning && lead.shortSince === undefined
    ? replicas.reduce((latest, { since }) => Math.max(latest, since), 0)
    : undefined;
}
