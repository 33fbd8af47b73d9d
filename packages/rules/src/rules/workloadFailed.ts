import {
  count,
  MINUTE,
  type Machine,
  type Replica,
  type Site,
  type Subject,
} from '@stallwatch/core';
import { whatItSays, lostWithNode, onlyNodeOf, onNode } from '../causes/replicas.ts';
import { sameWords, sameWorkload } from '../causes/shared.ts';
import { command, commentedOut } from '../commands.ts';
import { amongTwins } from '../comparison/twins.ts';
import type { Finding, Rule } from '../rule.ts';
import { kindOf, quote, reasonOf, sentences, title, vendor } from '../wording.ts';

export const workloadFailed: Rule = {
  name: 'workload-failed',
  after: 10 * MINUTE,
  check(subject, site) {
    if (!subject.isMachine) return replicaFailing(site, subject);
    const machine = subject.orchestrator('failed');
    return machine?.cameUp ? agentInError(site, subject, machine) : undefined;
  },
};

function replicaFailing(site: Site, subject: Subject): Finding | undefined {
  const { lead, replicas } = subject;
  const failing = replicas.filter(
    ({ phase, attempt, flaw }) => phase === 'failed' || (flaw ?? attempt?.running),
  );
  const failed =
    failing.findLast(({ phase }) => phase === 'failed') ?? failing.findLast(({ flaw }) => flaw);
  const replica = failed ?? failing.at(-1);
  if (!replica) return undefined;
  const { attempt, permanent } = replica;
  // A restarted task may stay up, so it must crash again to alert. A hook that is rerun counts as failing until it ends.
  const mayStayUp = replica.phase === 'running' && attempt?.startedAt === undefined && !permanent;
  return {
    about: lead,
    tentative: failed ? undefined : mayStayUp ? 'unconfirmed' : 'retrying',
    attempt: attempt?.name,
    since: replica.flaw ? replica.amissSince : replica.since,
    evidence: permanent ? [replica] : [lead, replica],
    on: permanent ? undefined : onlyNodeOf(site, failing),
    cause: (since) =>
      lead.role === 'replica' ? sameWorkload(site, replica) : lostWithNode(site, subject, since),
    explain: () => ({
      summary: summaryOf(site, subject, replica),
      cause: permanent
        ? sentences(
            attempt?.running
              ? `Its ${attempt.name} ${attempt.kind} failed, and is running again`
              : quote(site, replica),
          )
        : sentences(
            whatItSays(site, failed ?? replicas.findLast((one) => one.attempt && one.message)),
          ),
      suggestion: [
        command(site, replica, 'logs'),
        commentedOut('Once the cause is mended', command(site, replica, 'retry')) ??
          command(site, replica, 'inspect') ??
          command(site, lead, 'inspect'),
      ],
    }),
  };
}

function summaryOf(site: Site, subject: Subject, replica: Replica): string {
  if (replica.permanent)
    return `${kindOf(replica)} ${title(site, subject)} ${replica.final ? 'has failed' : 'keeps failing'}.`;
  const { kind, name } = subject.lead;
  const isOnlyThere = amongTwins(site, subject, replica)?.place?.id === replica.host;
  const where = isOnlyThere ? onNode(site, replica) : '';
  if (replica.flaw) {
    const { length } = subject.replicas.filter(({ flaw }) => flaw);
    return `${count(length, 'replica')} of ${kind} ${name} ${length > 1 ? 'run and do' : 'runs and does'} not work${where}.`;
  }
  if (!replica.attempt) return `A ${replica.kind} of ${kind} ${name} cannot start${where}.`;
  const run = site.get(replica.parent);
  return replica.phase === 'failed' && (run?.phase === 'failed' || run?.phase === 'finished')
    ? `${kindOf(run)} ${run.name} ended failed.`
    : `A ${replica.attempt.kind} of ${kind} ${name} keeps crashing${where}.`;
}

const agentInError = (site: Site, subject: Subject, machine: Machine): Finding => ({
  about: machine,
  since: machine.since,
  covers: { rules: [] },
  cause: () => sameWords(site, machine),
  explain: () => ({
    summary: `The ${vendor(site, machine)} agent of ${title(site, subject)} is connected, and in error.`,
    cause: sentences(reasonOf(site, machine)),
    suggestion: [
      command(site, machine, 'logs'),
      commentedOut('Once the cause is mended', command(site, machine, 'restartAgent')),
    ],
    affected: [],
  }),
});
