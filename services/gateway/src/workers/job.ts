import type { MessagePort } from 'node:worker_threads';
import type { UserErrorCode } from '@stallwatch/core';
import type { Database } from '@stallwatch/store';
import type { Context } from '../route.ts';
import type { RouteName } from '../routes/index.ts';

/** Damaged data comes back as a value and not as an error, since the job may go on from an older snapshot. */
export interface Damage {
  damage: string;
}

/** What a worker may ask of the main thread, which alone can open the embedded database. */
export interface Host extends Pick<Context, 'policyOf'> {
  query(...args: Parameters<Database['query']>): Promise<unknown[] | Damage>;
  queryText(...args: Parameters<Database['queryText']>): Promise<Uint8Array | Damage>;
}

export interface Job {
  route: RouteName;
  /** It has passed the route's schema. */
  input: unknown;
  /** The channel over which the worker calls the `Host`. */
  port: MessagePort;
}

/** An error loses its class between threads, so those that decide a reply's status travel as data. */
export type Outcome =
  { json: string } | { userError: string; code: UserErrorCode; details: object } | Damage;
