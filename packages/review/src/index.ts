export { alertAt } from './alerts.ts';
export { blindSpotSchema, blindSpotsOf, siteGaps, type BlindSpot } from './blindSpots.ts';
export {
  claimsAt,
  claimSchema,
  suppressionSchema,
  suppressionsOf,
  type Ack,
  type Claim,
  type Suppression,
} from './claims.ts';
export { find, foundSchema } from './find.ts';
export { claimedFor, pageOfAlerts, pageOfIncidents, pendingFilter } from './lists.ts';
export { listedSilenceSchema, silencesAt, silenceViewSchema, viewOf } from './silences.ts';
export { stackOf, stackSchema } from './stack.ts';
export { backtest, backtestSchema } from './backtest.ts';
export { checkSaved, checkSchema } from './check.ts';
export { forecast } from './forecast.ts';
export { problemSchema, problemsInStore } from './health.ts';
export { markOf, resolveIncident } from './incidents.ts';
export { pendingIn } from './pending.ts';
export { Playback } from './playback.ts';
export { replayRecording } from './replay.ts';
export { writeReport } from './report.ts';
export { resolveAlert, resolveName, type Candidate } from './resolve.ts';
export { CONTRADICTIONS } from './spans.ts';
export { findTimeline, timelineSchema, type Timeline } from './timeline.ts';
export { writeBrief } from './brief.ts';
export { coverageOf, silenceCoverageSchema } from './coverage.ts';
export { caveatsOf, enginesAt, timeOf, type States } from './refold.ts';
export { statsOf, statsSchema } from './stats.ts';
export { isOfThePast, whyOf, whySchema } from './why.ts';
