import type { Alert } from './alert.ts';

/** How an alert ended, for people. "Recovered" would let them think that a change which was rolled back is running. */
export const endingOf = ({
  endReason,
  rolledBack,
}: Partial<Pick<Alert, 'endReason' | 'rolledBack'>>):
  NonNullable<Alert['endReason']> | 'rolled back' | undefined =>
  rolledBack ? 'rolled back' : (endReason ?? undefined);
