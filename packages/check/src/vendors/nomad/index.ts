import type { SavedOutput } from '../../piece.ts';
import { BLOCK_START } from './blocks.ts';
import { LAYOUTS } from './layouts.ts';
import { complete, recognise } from './saved.ts';
import { readText } from './text.ts';

export const nomad: SavedOutput = {
  system: 'nomad',
  command:
    "nomad operator api '/v1/jobs?namespace=*' (and likewise nodes, deployments, allocations and evaluations)",
  mark: /"(?:JobID|JobSummary|SchedulingEligibility|JobModifyIndex)":/,
  layouts: LAYOUTS,
  openings: [BLOCK_START],
  readText,
  recognise,
  complete,
};
