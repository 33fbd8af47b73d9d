import { count, maxBy, SECOND, sumBy, unique } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import { instant } from '../wire.ts';
import { millis, type Evaluation, type Job } from './schema.ts';
import { EVALUATION_STATUSES } from './statuses.ts';

export type Failure = NonNullable<Evaluation['FailedTGAllocs']>[string];

/** Nomad says this of any constraint or driver that has already failed on a like node, so it is no common cause. */
const UNNAMED = 'computed class ineligible';

export const queuedIn = (job: Job): number =>
  sumBy(Object.values(job.JobSummary?.Summary ?? {}), ({ Queued }) => Queued ?? 0);

interface Blocked {
  message: string;
  since: number | undefined;
  /** In words that other jobs may share. It is empty if Nomad names nothing. */
  reason: string;
  /** By group. */
  failures: Record<string, Failure> | undefined;
}

/** Why the scheduler cannot place a job, and since when, if that is so now. */
export function blockage(job: Job, evaluations: Evaluation[]): Blocked | undefined {
  const newest = (status: string): Evaluation | undefined =>
    maxBy(
      evaluations.filter(({ Status }) => Status === status),
      ({ CreateIndex }) => CreateIndex,
    );
  const blocked = newest('blocked');
  if (!blocked) return undefined;

  // An evaluation can stay blocked for a while after a later one has placed everything.
  const completed = newest('complete');
  if (
    queuedIn(job) === 0 &&
    completed &&
    completed.CreateIndex > blocked.CreateIndex &&
    !completed.FailedTGAllocs
  )
    return undefined;

  const failures =
    blocked.FailedTGAllocs ??
    evaluations.find(({ ID }) => ID === blocked.PreviousEval)?.FailedTGAllocs;
  const reasons = Object.entries(failures ?? {}).map(([group, failure]) =>
    describe(group, failure),
  );
  return {
    message: reasons.map(({ what, why }) => `${what}: ${why}`).join('. '),
    since: millis(blocked.CreateTime),
    reason: unique(reasons.flatMap(({ named }) => named)).join(', and '),
    failures: failures ?? undefined,
  };
}

/** Nomad counts a taken port as an exhausted resource, as in `network: reserved port collision http=8080`. */
const portIn = (dimension: string): string | undefined =>
  /reserved port collision .*=(\d+)$/.exec(dimension)?.[1];

const dimensionsIn = (failure: Failure | undefined): string[] =>
  Object.keys(failure?.DimensionExhausted ?? {});

export const takenPortsIn = (failure: Failure | undefined): string[] =>
  dimensionsIn(failure).flatMap((dimension) => portIn(dimension) ?? []);

export const exhaustedIn = (failure: Failure | undefined): string[] =>
  dimensionsIn(failure).filter((dimension) => !dimension.includes('port collision'));

export const filtersIn = (failure: Failure | undefined): string[] =>
  Object.keys(failure?.ConstraintFiltered ?? {});

function describe(group: string, failure: Failure): { what: string; why: string; named: string[] } {
  const each = (
    counts: Record<string, number> | null | undefined,
    say: (name: string, nodes: string) => string,
  ): string[] =>
    Object.entries(counts ?? {}).map(([name, nodes]) => say(name, count(nodes, 'node')));
  const reasons = [
    ...each(failure.DimensionExhausted, (name, nodes) =>
      name.includes('port collision')
        ? `${nodes} had a ${name.replace('network: ', '')}`
        : `${name} is exhausted on ${nodes}`,
    ),
    ...each(failure.ConstraintFiltered, (name, nodes) =>
      name === UNNAMED
        ? `a constraint that Nomad does not name filters out ${nodes} ("${name}")`
        : `the constraint "${name}" filters out ${nodes}`,
    ),
    ...each(failure.ClassFiltered, (name, nodes) => `the class "${name}" filters out ${nodes}`),
    ...(failure.QuotaExhausted ?? []).map((quota) => `the quota is exhausted (${quota})`),
  ];
  const evaluated = failure.NodesEvaluated ?? 0;
  const reason =
    reasons.join(', and ') ||
    (evaluated === 0
      ? 'no node is ready and eligible in its datacenters and pool'
      : 'Nomad gives no reason');
  const unplaced = count((failure.CoalescedFailures ?? 0) + 1, 'allocation');
  const what = `Group ${group} has ${unplaced} unplaced${evaluated > 0 ? ` after trying ${count(evaluated, 'node')}` : ''}`;
  const named = reasons.length > 0 ? reasons.filter((one) => !one.includes(UNNAMED)) : [reason];
  return { what, why: reason, named };
}

/** An evaluation that no scheduler takes up, as when the broker is paused. */
export function stuckEvaluation(
  evaluations: Evaluation[],
  at: number,
): { message: string; since: number } | undefined {
  const since = evaluations
    .filter(({ Status }) => Status === 'pending')
    .map(({ WaitUntil, CreateTime }) => instant(WaitUntil) ?? millis(CreateTime) ?? at)
    .reduce((a, b) => Math.min(a, b), at);
  const message =
    'an evaluation is pending and no scheduler takes it. The schedulers may be paused or overloaded';
  return at - since > 20 * SECOND ? { message, since } : undefined;
}

/** Whether an evaluation may yet place something. One whose status we cannot tell may. */
export const isOpen = ({ Status = '' }: { Status?: string }): boolean =>
  meaningOf(EVALUATION_STATUSES, Status).phase !== 'finished';
