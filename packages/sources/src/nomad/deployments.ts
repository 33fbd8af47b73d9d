import { totalOf, type Condition, type Group } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import { instant } from '../wire.ts';
import type { JobParts } from './jobParts.ts';
import { millis, type Allocation, type Deployment, type Job } from './schema.ts';
import { DEPLOYMENT_STATUSES } from './statuses.ts';

export const isActive = ({ Status }: Deployment): boolean =>
  ['provisioning', 'operating', 'suspended'].includes(meaningOf(DEPLOYMENT_STATUSES, Status).phase);

export const groupsOf = ({ TaskGroups }: Deployment): Group[] =>
  Object.entries(TaskGroups ?? {}).map(([name, { DesiredTotal, PlacedAllocs, HealthyAllocs }]) => ({
    name,
    wanted: DesiredTotal,
    placed: PlacedAllocs,
    working: HealthyAllocs,
  }));

export function deploymentState(
  deployment: Deployment,
  allocations: Allocation[],
): Condition<'rollout'> {
  const reported = meaningOf(DEPLOYMENT_STATUSES, deployment.Status).phase;
  const ready = reported === 'provisioning' ? readyForPromotion(deployment) : [];
  const phase = ready.some(({ AutoPromote }) => !AutoPromote) ? 'waiting' : reported;
  const groups = groupsOf(deployment);
  const active = phase === 'provisioning' || phase === 'waiting';
  return {
    phase,
    status: deployment.Status,
    message: deployment.StatusDescription ?? undefined,
    // Only health is progress: replacements in a crash loop count as placed.
    stage:
      active || phase === 'suspended'
        ? `${deployment.ID.slice(0, 8)}: ${totalOf(groups).working} healthy`
        : undefined,
    since: active ? lastProgress(deployment, allocations) : undefined,
    groups,
    promotable: (phase === 'provisioning' && ready.length > 0) || undefined,
    order: deployment.CreateIndex,
  };
}

/** Nomad's own rollback is a new version too, with a deployment of its own. */
export function whatFollowed(
  deployment: Deployment,
  job: Job,
  { deployments, submission }: JobParts,
): Condition<'rollout'>['followedBy'] {
  if (deployment.Status !== 'failed') return undefined;
  if (submission?.isResubmitted) return 'a new version';
  const [next] = deployments
    .filter(({ CreateIndex }) => CreateIndex > deployment.CreateIndex)
    .sort((a, b) => a.CreateIndex - b.CreateIndex);
  const isRolledBack = deployment.StatusDescription?.includes('rolling back to job version');
  const last = isRolledBack ? next : deployment;
  if (last && last.JobSpecModifyIndex !== job.JobModifyIndex) return 'a new version';
  return isRolledBack && next ? 'a rollback' : undefined;
}

/** The task groups whose canaries are to be promoted, if all of those are healthy. */
function readyForPromotion({ TaskGroups }: Deployment): { AutoPromote?: boolean | null }[] {
  const canaried = Object.values(TaskGroups ?? {}).filter(
    ({ DesiredCanaries, Promoted }) => DesiredCanaries && !Promoted,
  );
  return canaried.every(
    ({ HealthyAllocs, DesiredCanaries }) => HealthyAllocs >= (DesiredCanaries ?? 0),
  )
    ? canaried
    : [];
}

function lastProgress(deployment: Deployment, allocations: Allocation[]): number | undefined {
  // Nomad gives no time for a promotion, so it is dated by the placements that follow it.
  const promoted = Object.values(deployment.TaskGroups ?? {}).some(({ Promoted }) => Promoted);
  let latest = millis(deployment.CreateTime);
  for (const { JobVersion, DeploymentStatus, CreateTime } of allocations) {
    if (JobVersion !== deployment.JobVersion) continue;
    const time = DeploymentStatus?.Healthy
      ? instant(DeploymentStatus.Timestamp)
      : promoted
        ? millis(CreateTime)
        : undefined;
    if (time && time > (latest ?? 0)) latest = time;
  }
  return latest;
}
