import { z } from 'zod';
import { PHASES, type Phase } from './phase.ts';

/** The worst first. */
export const HEALTHS = ['unwell', 'unknown', 'changing', 'well'] as const;
export type Health = (typeof HEALTHS)[number];

export const healthSchema = z
  .enum(HEALTHS)
  .describe(
    'Whether it is as wanted (`well`), on its way there (`changing`), neither (`unwell`), or cannot be read or understood (`unknown`)',
  );

/** The health of each phase, unless `healthOf` knows better. The order matters: worse phases come first. */
export const HEALTH_BY_PHASE: Record<Phase, Health> = {
  failed: 'unwell',
  lost: 'unwell',
  blocked: 'unwell',
  suspended: 'unwell',
  gone: 'unwell',
  unknown: 'unknown',
  removing: 'changing',
  allocated: 'changing',
  provisioning: 'changing',
  waiting: 'changing',
  operating: 'changing',
  stopped: 'well',
  offline: 'well',
  spare: 'well',
  running: 'well',
  finished: 'well',
};

export const PHASES_WORST_FIRST = Object.keys(HEALTH_BY_PHASE) as Phase[];

/** Lower for a record that is in a worse state. */
export const rankOf = ({ health, phase }: { health: Health; phase: Phase }): number =>
  HEALTHS.indexOf(health) * PHASES.length + PHASES_WORST_FIRST.indexOf(phase);

/** Whether it is well without running, as a spare machine or a finished job is. */
export const isAtRest = ({ health, phase }: { health: Health; phase: Phase }): boolean =>
  health === 'well' && phase !== 'running';
