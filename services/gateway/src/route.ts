import { parsePastTime, parseTime, TIME_HINT, type Payload, type Policy } from '@stallwatch/core';
import type { States } from '@stallwatch/review';
import type { Engine } from '@stallwatch/rules';
import type { Problems } from '@stallwatch/runtime';
import type { PushReader } from '@stallwatch/sources';
import type { Database } from '@stallwatch/store';
import { z } from 'zod';

export type Access = 'ingest' | 'read' | 'admin' | 'socket';

export type WorkerName = 'check' | 'history' | 'backtest';

type Tuning = Omit<Policy, 'sources'>;

/** What the routes work with. */
export interface Context {
  db: Database;
  /** Resolves once the events are in the log. */
  append(site: string, payloads: Payload[]): Promise<void>;
  /** What is wrong with the process that serves. */
  problems: Problems;
  /**
   * Whether services should be writing to the store now. False when a command has opened a data
   * directory by itself, where old data is no sign of trouble.
   */
  live: boolean;
  /** `append` refuses everything. */
  readOnly?: boolean;
  /** The receivers in the configuration, and when this process's own alerter was given them. */
  receivers?: { names: string[]; loadedAt?: string };
  /** The sites in the configuration. */
  sites: string[];
  /** The sites that this process's own alerter follows. */
  engines?: ReadonlyMap<string, Engine>;
  /** On Kafka, the present state of the other sites. */
  kept?: States['kept'];
  /** Set only in a running gateway. It gives nothing for a source that is not pushed. */
  lastPush?(...args: Parameters<PushReader>): ReturnType<PushReader> | undefined;
  /** Reads the configuration again, with any new `env`. Set only in a running instance. */
  reload?(env?: Record<string, string>): Promise<{ changed: string[] }>;
  /** Reads the rule settings of a configuration file, for a backtest. */
  policyOf(config: unknown): Tuning | Promise<Tuning>;
}

/** One operation of the API. Its path, query and body parameters make up one input. */
export interface Route<Input = unknown, Output = unknown> {
  method: 'GET' | 'POST' | 'DELETE';
  path: string;
  summary: string;
  access: Access;
  /** The route runs even if the tables are damaged. Others then fail with 503. */
  despiteDamage?: boolean;
  input: z.ZodType<Input>;
  output: z.ZodType<Output>;
  /**
   * The worker thread in which a listener is to run `handle`, which then has only the queries of `db` and
   * `policyOf` of its context. Without one it shares the alerter's thread, and must be cheap or paced.
   */
  worker?(input: Input, context: Context): WorkerName | undefined | Promise<WorkerName | undefined>;
  handle(input: Input, context: Context): Promise<Output>;
}

export const route = <Input, Output>(definition: Route<Input, Output>): Route<Input, Output> =>
  definition;

const timeBy = (parse: typeof parseTime) =>
  z
    .string()
    .max(100, { error: TIME_HINT, abort: true })
    .transform((text, context) => {
      const time = parse(text, Date.now());
      if (time === undefined) context.addIssue({ code: 'custom', message: TIME_HINT });
      return time ?? z.NEVER;
    })
    .describe('A time: RFC 3339, or a phrase such as "2h ago"');

export const timeSchema = timeBy(parseTime);

export const periodKeys = {
  from: timeBy(parsePastTime).optional(),
  to: timeBy(parsePastTime).optional(),
};
