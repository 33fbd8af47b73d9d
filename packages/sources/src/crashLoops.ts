// When a Nomad task or a container that is restarted counts as being in a crash loop.
import { MINUTE, SECOND } from '@stallwatch/core';

/** One that ran for longer than this before it died is not in a quick loop. */
export const LONG_RUN = 10 * MINUTE;
/** One that has died within this time, three times running, is in a slow loop. */
export const SLOW_LOOP = 35 * MINUTE;
/** One that keeps dying within this time does no work, though it runs in between. */
export const USELESS_RUN = 2 * MINUTE;

const SHORT_RUN = 30 * SECOND;

/** For how long it must run, after a crash that ended a run of `ranFor`, to show that it is over it. */
export const trialAfter = ({ ranFor = 0 }: { ranFor?: number } = {}): number =>
  ranFor <= LONG_RUN ? Math.max(SHORT_RUN, 2 * ranFor) : SHORT_RUN;

/** `wait` gives up on what has failed in the same way this many times running. */
export const TRIES = 3;
