import type { Alert } from '../../model/alert.ts';
import { HEALTH_BY_PHASE } from '../../model/health.ts';
import { isMachine, type Resource } from '../../model/resource.ts';
import { SECOND } from '../../util/time.ts';
import type { Change } from '../edit.ts';
import type { Site } from '../site.ts';
import { firstRead } from './readability.ts';

const SAMPLES_KEPT = 100;
const SAMPLES_NEEDED = 10;
/** Stages come from vendors' messages, so there could be no end of them. */
const STAGES_KEPT = 2000;

export interface FinishedStage {
  resource: Resource;
  stage: string;
  tookMs: number;
}

const stageName = ({ status, stage }: Resource): string => stage ?? status;

/** A rollout's `stage` includes its id, and would never recur, so its steps are timed under one key. */
function keyOf(resource: Resource): string {
  const { source, role, kind, phase, status } = resource;
  if (isMachine(resource) && phase === 'provisioning') return `${source}\n${stageName(resource)}`;
  return [source, kind, status, role === 'rollout' ? '' : resource.stage].join('\n');
}

/** The stage that a change completes. One whose start we missed, or that ended in failure, is no fair sample. */
function completedStage(site: Site, { before, after, retired }: Change): FinishedStage | undefined {
  if (!before || HEALTH_BY_PHASE[before.phase] !== 'changing') return undefined;
  if (before.role === 'replica' && !before.permanent) return undefined;
  if (before.since <= (firstRead(site, before) ?? 0)) return undefined;
  const ledSomewhere = after
    ? after.since !== before.since && leadsTo(before, after)
    : before.phase === 'removing' && !retired;
  const tookMs = (after?.since ?? site.now) - before.since;
  return ledSomewhere ? { resource: before, stage: stageName(before), tookMs } : undefined;
}

function leadsTo(before: Resource, { phase }: Resource): boolean {
  if (isMachine(before) && before.phase === 'provisioning')
    return phase === 'provisioning' || phase === 'running';
  return (
    phase === 'gone' ||
    (HEALTH_BY_PHASE[phase] !== 'unwell' && (before.role !== 'rollout' || phase !== 'stopped'))
  );
}

/** The stage of a machine's provisioning that a change completes. */
export const finishedStage = (site: Site, change: Change): FinishedStage | undefined =>
  change.before?.phase === 'provisioning' && isMachine(change.before)
    ? completedStage(site, change)
    : undefined;

export function noteStageTimes(site: Site, changes: Change[]): void {
  const { stageTimes } = site;
  let newest: string | undefined;
  for (const change of changes) {
    const finished = completedStage(site, change);
    if (!finished) continue;
    const key = keyOf(finished.resource);
    const times = stageTimes.get(key) ?? [];
    if (times.push(finished.tookMs) > SAMPLES_KEPT) times.shift();
    if (key === newest) continue;
    stageTimes.delete(key);
    stageTimes.set((newest = key), times);
    if (stageTimes.size <= STAGES_KEPT) continue;
    const [stalest = ''] = stageTimes.keys();
    stageTimes.delete(stalest);
  }
}

/** A quantile (`share`, from 0 to 1) of the times that recent records took for the stage that `resource` is in. */
export function stageQuantile(
  site: Site,
  resource: Resource,
  share: number,
): { ms: number; samples: number } {
  site.reads?.addRecords('source', resource.source);
  const times = site.stageTimes.get(keyOf(resource))?.toSorted((a, b) => a - b) ?? [];
  return { ms: times[Math.ceil(share * times.length) - 1] ?? 0, samples: times.length };
}

/** How long the stage that a machine is in took for the last ones to pass through it. */
export function usualTime(site: Site, resource: Resource): Alert['usual'] {
  const { samples } = stageQuantile(site, resource, 1);
  if (resource.phase !== 'provisioning' || !isMachine(resource) || samples < SAMPLES_NEEDED)
    return null;
  const seconds = (share: number): number =>
    Math.round(stageQuantile(site, resource, share).ms / SECOND);
  return {
    stage: stageName(resource),
    p50Seconds: seconds(0.5),
    p95Seconds: seconds(0.95),
    samples,
  };
}
