import { scryptSync } from 'node:crypto';
import type { Accepted, TrackedAlert } from './outboxState.ts';

/**
 * Stands for a receiver's URL and key in the log. The hash is a slow one, since a URL can hold a
 * password that is easy to guess.
 */
export const hashOfDestination = (receiver: string, parts: unknown[]): string =>
  scryptSync(JSON.stringify(parts), receiver, 8, { cost: 4096 }).toString('hex');

/**
 * The name under which we keep what a receiver accepted before its destination changed, in case it
 * is changed back. No configured name has a space.
 */
export const formerName = (receiver: string, destination: string): string =>
  `${receiver} ${destination}`;

/** What the receiver's earlier destinations accepted about an alert. */
export const acceptedFormerly = ({ accepted }: TrackedAlert, receiver: string): Accepted[] =>
  Object.entries(accepted).flatMap(([name, one]) =>
    name.startsWith(formerName(receiver, '')) ? one : [],
  );
