import type { Policy } from '@stallwatch/core';
import type { Rule } from './rule.ts';
import { agentLost } from './rules/agentLost.ts';
import { agentNeverStarted } from './rules/agentNeverStarted.ts';
import { allocatedNotDeployed } from './rules/allocatedNotDeployed.ts';
import { componentDown } from './rules/componentDown.ts';
import { controlPlaneImpaired } from './rules/controlPlaneImpaired.ts';
import { customRule } from './rules/custom.ts';
import { deploymentFailed } from './rules/deploymentFailed.ts';
import { deploymentStalled } from './rules/deploymentStalled.ts';
import { deploymentWaiting } from './rules/deploymentWaiting.ts';
import { flapping } from './rules/flapping.ts';
import { hostDown } from './rules/hostDown.ts';
import { instanceMissing } from './rules/instanceMissing.ts';
import { instanceOrphaned } from './rules/instanceOrphaned.ts';
import { instanceShared } from './rules/instanceShared.ts';
import { notAsWanted } from './rules/notAsWanted.ts';
import { operationStalled } from './rules/operationStalled.ts';
import { placementBlocked } from './rules/placementBlocked.ts';
import { powerControlLost } from './rules/powerControlLost.ts';
import { providerFailed } from './rules/providerFailed.ts';
import { provisioningFailed } from './rules/provisioningFailed.ts';
import { provisioningStalled } from './rules/provisioningStalled.ts';
import { removalStalled } from './rules/removalStalled.ts';
import { replicasMissing } from './rules/replicasMissing.ts';
import { sourceUnreachable } from './rules/sourceUnreachable.ts';
import { workloadFailed } from './rules/workloadFailed.ts';
import { workloadStalled } from './rules/workloadStalled.ts';
import { zoneDown } from './rules/zoneDown.ts';

/** In order of precedence: a subject has the alert of the first rule that holds. */
export const RULES: readonly Rule[] = [
  componentDown,
  sourceUnreachable,
  zoneDown,
  hostDown,
  controlPlaneImpaired,
  instanceShared,
  providerFailed,
  provisioningFailed,
  removalStalled,
  instanceMissing,
  allocatedNotDeployed,
  instanceOrphaned,
  agentNeverStarted,
  provisioningStalled,
  operationStalled,
  agentLost,
  deploymentFailed,
  placementBlocked,
  workloadFailed,
  deploymentWaiting,
  deploymentStalled,
  workloadStalled,
  replicasMissing,
  flapping,
  powerControlLost,
  notAsWanted,
];

const customs = new WeakMap<Policy, Rule[]>();

export function customRulesOf(policy: Policy): Rule[] {
  if (!customs.has(policy)) customs.set(policy, policy.customRules?.map(customRule) ?? []);
  return customs.get(policy) ?? [];
}

export const ruleNamed = (policy: Policy, name: string): Rule | undefined =>
  RULES.find((rule) => rule.name === name) ??
  customRulesOf(policy).find((rule) => rule.name === name);

export const RULE_NAMES = RULES.map(({ name }) => name);
