import { firstRead, isAmiss, type Resource, type Site } from '@stallwatch/core';
import type { Finding } from '../rule.ts';
import type { Evaluation } from './describe.ts';
import type { TroubleClock } from './trouble.ts';
import { witnessesOf } from './witnesses.ts';

const MAX_STAGES = 200;

const stageOf = ({ system, status, stage = '' }: Resource): string =>
  `${system}/${status}/${stage}`;

/** After this many stages that differ in one word ("request abcd", "request efgh"), it is an id, and not progress. */
const MAX_VARIANTS = 10;

function isNewStage(stage: string, reached: string[]): boolean {
  if (reached.includes(stage)) return false;
  const words = stage.split(' ');
  const isVariant = (other: string[]): boolean => {
    const differing = words.filter((word, index) => word !== other[index]);
    // A stage keeps its figures only if they count progress, as in 3/40.
    return (
      other.length === words.length && differing.length === 1 && !/\d/.test(differing[0] ?? '')
    );
  };
  return reached.filter((other) => isVariant(other.split(' '))).length < MAX_VARIANTS;
}

/** Whether the poll being folded is the first that could read one of the finding's records. */
const isFirstPoll = (site: Site, finding: Finding): boolean =>
  [finding.about, ...witnessesOf(finding)].some((record) => firstRead(site, record) === site.now);

export const startClock = (site: Site, { subject, finding }: Evaluation): TroubleClock => ({
  since: Math.min(finding.since ?? site.now, site.now),
  // A stall begins where progress stops. A failure is often only reported at a deadline, long after it began.
  began: finding.progress ? undefined : earliestAmiss([...subject.own, ...witnessesOf(finding)]),
  reached: [
    ...(finding.progress?.stages ?? []).map(stageOf),
    ...[finding.progress?.step ?? []].flat(),
  ],
  score: finding.progress?.score,
  preexisting: isFirstPoll(site, finding),
  suspended: false,
});

function earliestAmiss(records: Resource[]): number | undefined {
  const times = records.filter(isAmiss).flatMap(({ amissSince }) => amissSince ?? []);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Restarts the clock if the finding shows progress. A stage that was reached before is a retry, and is none. */
export function advanceClock(site: Site, clock: TroubleClock, finding: Finding): TroubleClock {
  const { at = 0, stages = [], step, score } = finding.progress ?? {};
  const advanced = stages.filter((record) => isNewStage(stageOf(record), clock.reached));
  const improved = score !== undefined && score > (clock.score ?? -Infinity);
  const steps = step === undefined || clock.reached.includes(step) ? [] : [step];
  const since = Math.max(
    clock.since,
    at,
    improved || steps.length > 0 ? site.now : 0,
    ...advanced.map((record) => record.since),
  );
  return {
    ...clock,
    since,
    reached: [...clock.reached, ...advanced.map(stageOf), ...steps].slice(-MAX_STAGES),
    score: improved ? score : clock.score,
    preexisting: clock.preexisting && (since === clock.since || isFirstPoll(site, finding)),
  };
}

/** Restarts the clock when a covering alert ends, so that a unit gets its full time once its machine works. */
export function suspendClock(clock: TroubleClock, suspended: boolean, now: number): TroubleClock {
  if (clock.suspended === suspended) return clock;
  return suspended
    ? { ...clock, suspended }
    : { ...clock, suspended, since: now, releasedAt: now, preexisting: false };
}
