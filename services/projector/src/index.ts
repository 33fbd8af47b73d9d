export { runHousekeeping } from './housekeeping.ts';
export { Projector } from './projector.ts';
export { rebuildProjection } from './rebuild.ts';
export { watchForDamage, watchLog } from './selfChecks.ts';
