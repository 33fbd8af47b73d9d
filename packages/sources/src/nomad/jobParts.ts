import type { Condition } from '@stallwatch/core';
import type { Cluster } from './diagnoses/cluster.ts';
import type {
  Allocation,
  Checks,
  Deployment,
  Evaluation,
  Schedule,
  Specification,
  Submission,
} from './schema.ts';

export interface JobParts {
  deployments: Deployment[];
  allocations: Allocation[];
  evaluations: Evaluation[];
  /** It may have more allocations, which could not be understood. */
  partial: boolean;
  cluster: Cluster;
  specification: Specification | undefined;
  submission?: Submission;
  /** By allocation. */
  checks: Record<string, Checks>;
  /** The job of which this one is a run. */
  periodic: { id: string; schedule: Schedule | undefined } | undefined;
  launches: Condition<'workload'>['launches'];
}
