// What `nomad job run` prints while it waits. The deployment that it ends with is read as any other.
import type { Piece } from '../../piece.ts';
import { blockedAfter, failedEvaluation } from './saved.ts';
import { failuresIn, NO_JOB } from './textParts.ts';

const TRIGGER = /Evaluation triggered by job "(.{1,200})"/;
const FINISH = /Evaluation "([\da-f-]{8,36})" finished with status "(\w+)"( but failed to place)?/;
const PLACED = /Deployment "[\da-f-]+" successful/;

/** The evaluations that failed, or left something unplaced. */
export function evaluationsIn(lines: string[]): Piece[] {
  const pieces = new Map<string, Piece>();
  let job = NO_JOB;
  for (const [index, line] of lines.entries()) {
    job = TRIGGER.exec(line)?.[1] ?? job;
    const [, ID, Status, isUnplaced] = FINISH.exec(line) ?? [];
    // A later run of the same job, or room that came while it waited, puts it right.
    if (ID !== undefined || PLACED.test(line)) pieces.delete(job);
    if (!isUnplaced && Status !== 'failed') continue;
    const next = lines.slice(index + 1, index + 100);
    const end = next.findIndex((one) => /==>|Evaluation "/.test(one));
    const reasons = failuresIn(end < 0 ? next : next.slice(0, end));
    const evaluation = { ID, Status, JobID: job, FailedTGAllocs: reasons ?? {} };
    pieces.set(job, {
      what: 'the text of a Nomad job’s submission',
      lists: { evaluations: [evaluation], implied: blockedAfter(evaluation) },
      doubts: Status === 'failed' ? [failedEvaluation(ID, 'no reason is shown')] : [],
    });
  }
  return [...pieces.values()];
}
