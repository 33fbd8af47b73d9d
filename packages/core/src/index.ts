export * from './fold/acks.ts';
export * from './fold/attempts.ts';
export * from './fold/links/places.ts';
export type { Change } from './fold/edit.ts';
export { HEARTBEATS, type HeartbeatsWanted } from './fold/heartbeats/heartbeats.ts';
export { CHARACTERS_PER_EVENT, RollWriter } from './fold/heartbeats/rollWriter.ts';
export { key, linkKeys, shortName } from './fold/links/linkKeys.ts';
export { REMEMBERED_FOR } from './fold/polls/memory.ts';
export { isHeldBy, isListPart, listPart, unreadParts } from './fold/polls/parts.ts';
export { PollWriter, type Reading, type Timing } from './fold/polls/pollWriter.ts';
export * from './fold/project.ts';
export {
  hostnameOf,
  keyOfBeat,
  readHeartbeats,
  repeatedBy,
  type KnownAgents,
  type LastBeat,
} from './fold/heartbeats/readHeartbeats.ts';
export { restoreSite } from './fold/restore.ts';
export { Site } from './fold/site.ts';
export { sitePart, type SourceState } from './fold/siteState.ts';
export * from './fold/snapshots/snapshot.ts';
export * from './fold/snapshots/snapshotPart.ts';
export * from './fold/polls/readability.ts';
export * from './fold/reads.ts';
export * from './fold/links/subject.ts';
export * from './fold/links/topology.ts';
export * from './health/alerted.ts';
export * from './health/groups.ts';
export * from './health/health.ts';
export {
  finishedStage,
  stageQuantile,
  usualTime,
  type FinishedStage,
} from './fold/polls/stageTimes.ts';
export { startsOf } from './fold/time/schedule.ts';
export { TOLERANCE, type ClockStep, type MisdatedPeriod } from './fold/time/wallClock.ts';
export * from './model/alert.ts';
export * from './model/ending.ts';
export * from './model/events.ts';
export * from './model/filters.ts';
export * from './model/health.ts';
export * from './model/incident.ts';
export * from './model/labelKey.ts';
export * from './model/maintenance.ts';
export * from './model/match.ts';
export * from './model/matchSchema.ts';
export * from './model/observation.ts';
export * from './model/phase.ts';
export * from './model/policy.ts';
export * from './model/position.ts';
export * from './model/refusal.ts';
export * from './model/resource.ts';
export * from './model/runbook.ts';
export * from './model/schedule.ts';
export * from './model/silence.ts';
export * from './model/silenceIndex.ts';
export type * from './model/vendor.ts';
export * from './model/witnesses.ts';
export * from './upgrades/alerts.ts';
export * from './upgrades/events.ts';
export { ROLE_OF_KIND } from './upgrades/records.ts';
export * from './upgrades/release.ts';
export * from './util/collections.ts';
export * from './util/compiled.ts';
export * from './util/errors.ts';
export { Index } from './util/idIndex.ts';
export * from './util/parseInput.ts';
export * from './util/text.ts';
export * from './util/time.ts';
export * from './util/typedTime.ts';
export * from './fold/snapshots/restated.ts';
export { describeBadRecords } from './fold/polls/sourceStatus.ts';
