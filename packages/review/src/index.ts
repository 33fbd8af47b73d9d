export { alertAt } from './alerts/alerts.ts';
export { blindSpotSchema, blindSpotsOf, siteGaps, type BlindSpot } from './timeline/blindSpots.ts';
export {
  hushesAt,
  incidentHushSchema,
  hushSchema,
  hushesOf,
  type Ack,
  type IncidentHush,
  type Hush,
} from './alerts/hushes.ts';
export { find, foundSchema } from './names/find.ts';
export { hushedFor, pageOfAlerts, pageOfIncidents, pendingFilter } from './alerts/lists.ts';
export { listedSilenceSchema, silencesAt, silenceViewSchema, viewOf } from './silences/silences.ts';
export { stackOf, stackSchema } from './why/stack.ts';
export { backtest, backtestSchema } from './replay/backtest.ts';
export { forecast } from './replay/forecast.ts';
export { problemSchema, problemsInStore } from './storeProblems.ts';
export { markOf, resolveIncident } from './alerts/incidents.ts';
export { pendingIn } from './alerts/pending.ts';
export { Playback } from './replay/playback.ts';
export { replayRecording } from './replay/replay.ts';
export { MAX_REPORTED_ALERTS, writeReport } from './report/report.ts';
export { resolveAlert, resolveName, type Candidate } from './names/resolve.ts';
export { CONTRADICTIONS } from './timeline/spans.ts';
export { timelineSchema, type Timeline } from './timeline/schema.ts';
export { findTimeline } from './timeline/timeline.ts';
export { writeBrief } from './report/brief.ts';
export { coverageOf, silenceCoverageSchema } from './silences/coverage.ts';
export { caveatsOf, enginesAt, timeOf, type States } from './why/refold.ts';
export { KeptFolds } from './why/keptFolds.ts';
export { LastInstant } from './why/lastInstant.ts';
export { statsOf, statsSchema } from './stats/stats.ts';
export { isOfThePast, whyOf, whySchema } from './why/why.ts';
