import { firstRead, type Resource, type Site } from '@stallwatch/core';
import type { Finding } from '../rule.ts';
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

export const startClock = (site: Site, finding: Finding): TroubleClock => ({
  since: Math.min(finding.since ?? site.now, site.now),
  reached: (finding.progress?.stages ?? []).map(stageOf),
  score: finding.progress?.score,
  preexisting: isFirstPoll(site, finding),
  suspended: false,
});

/** Restarts the clock if the finding shows progress. A stage that was reached before is a retry, and is none. */
export function advanceClock(site: Site, clock: TroubleClock, finding: Finding): TroubleClock {
  const { at = 0, stages = [], score } = finding.progress ?? {};
  const advanced = stages.filter((record) => isNewStage(stageOf(record), clock.reached));
  const improved = score !== undefined && score > (clock.score ?? -Infinity);
  const since = Math.max(
    clock.since,
    at,
    improved ? site.now : 0,
    ...advanced.map((record) => record.since),
  );
  return {
    ...clock,
    since,
    reached: [...clock.reached, ...advanced.map(stageOf)].slice(-MAX_STAGES),
    score: improved ? score : clock.score,
    preexisting: clock.preexisting && (since === clock.since || isFirstPoll(site, finding)),
  };
}

/** Restarts the clock when a covering alert ends, so that a unit gets its full time once its machine works. */
export function suspendClock(clock: TroubleClock, suspended: boolean, now: number): TroubleClock {
  if (clock.suspended === suspended) return clock;
  return suspended
    ? { ...clock, suspended }
    : { ...clock, suspended, since: now, preexisting: false };
}
