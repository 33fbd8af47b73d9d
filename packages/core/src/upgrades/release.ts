/**
 * The version without its last figure, which a test holds it to. Polls and snapshots carry it, so that the rules can
 * tell what has gone wrong from what a new release is only the first to see.
 */
export const RELEASE = '0.3';
