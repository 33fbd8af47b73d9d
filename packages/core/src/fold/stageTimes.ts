import type { Alert } from '../model/alert.ts';
import { isMachine, type Resource } from '../model/resource.ts';
import { SECOND } from '../util/time.ts';
import type { Change } from './edit.ts';
import type { Site } from './site.ts';

const SAMPLES_KEPT = 100;
const SAMPLES_NEEDED = 10;
/** Stages come from vendors' messages, so there could be no end of them. */
const STAGES_KEPT = 1000;

export interface FinishedStage {
  resource: Resource;
  stage: string;
  tookMs: number;
}

const stageName = ({ status, stage }: Resource): string => stage ?? status;

/** The provisioning stage that a change completes, if we saw it begin and it led somewhere. */
export function finishedStage(site: Site, { before, after }: Change): FinishedStage | undefined {
  if (!before || !after || !isMachine(before) || before.since === after.since) return undefined;
  if (before.phase !== 'provisioning') return undefined;
  if (after.phase !== 'provisioning' && after.phase !== 'running') return undefined;
  if (before.since <= (site.sources.get(before.source)?.firstReadAt ?? 0)) return undefined;
  return { resource: before, stage: stageName(before), tookMs: after.since - before.since };
}

export function noteStageTimes(site: Site, changes: Change[]): void {
  for (const change of changes) {
    const finished = finishedStage(site, change);
    if (!finished) continue;
    const key = `${finished.resource.source}\n${finished.stage}`;
    const times = site.stageTimes.get(key) ?? [];
    if (times.push(finished.tookMs) > SAMPLES_KEPT) times.shift();
    site.stageTimes.delete(key);
    site.stageTimes.set(key, times);
    const [stalest] = site.stageTimes.keys();
    if (site.stageTimes.size > STAGES_KEPT && stalest) site.stageTimes.delete(stalest);
  }
}

/** How long the stage that `resource` is in took for the last machines to pass through it. */
export function usualTime(site: Site, resource: Resource): Alert['usual'] {
  const stage = stageName(resource);
  const times = site.stageTimes.get(`${resource.source}\n${stage}`)?.toSorted((a, b) => a - b);
  if (resource.phase !== 'provisioning' || !times || times.length < SAMPLES_NEEDED) return null;
  const seconds = (quantile: number): number =>
    Math.round((times[Math.ceil(quantile * times.length) - 1] ?? 0) / SECOND);
  return { stage, p50Seconds: seconds(0.5), p95Seconds: seconds(0.95), samples: times.length };
}
