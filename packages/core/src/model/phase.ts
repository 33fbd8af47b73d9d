export const PHASES = [
  'spare', // ready to be allocated
  'offline', // known to the provider, and out of service
  'allocated', // set aside, with no deployment begun
  'provisioning', // on its way up
  'running',
  'operating', // in another operation that should end: commissioning, reboot, migration
  'waiting', // for a person, or for something else to happen
  'blocked', // cannot be placed
  'suspended',
  'failed',
  'lost', // was heard from, and no longer is
  'stopped',
  'removing',
  'finished',
  'gone', // no longer listed, though something still refers to it
  'unknown',
] as const;
export type Phase = (typeof PHASES)[number];
