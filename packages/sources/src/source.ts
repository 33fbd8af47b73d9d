import { durationSchema, SECOND, type Vendor, type Witness } from '@stallwatch/core';
import { proxySchema, tlsSchema, type Environment } from '@stallwatch/runtime';
import { z } from 'zod';
import type { ReadingBuilder } from './readingBuilder.ts';

export const nameSchema = z
  .string()
  .regex(/^\w[\w.-]{0,62}$/, 'use up to 63 letters, digits, dots, dashes and underscores');

const atLeast = (ms: number, text: string) =>
  durationSchema.refine((value) => value >= ms, `use at least ${text}`);

/** The keys that every source has, with this vendor's defaults. */
export const commonKeys = (defaults: { interval: string; timeout: string }) => ({
  name: nameSchema
    .refine((name) => name !== 'heartbeats', 'that name is reserved. Choose another')
    .describe(
      'Unique, and not `heartbeats`. A renamed source is a new one. Removing a source retires its alerts, and keeps its history',
    ),
  site: nameSchema
    .default('default')
    .describe(
      'Machines are linked only within a site, so give an orchestrator and its provider the same one',
    ),
  interval: atLeast(SECOND / 10, '100ms')
    .prefault(defaults.interval)
    .describe(
      'The time between polls. A source also rests as long as its last poll took, and as long as its `Retry-After` asks',
    ),
  timeout: atLeast(SECOND / 10, '100ms')
    .prefault(defaults.timeout)
    .describe('How long one request may take'),
  include: z
    .array(z.string())
    .optional()
    .describe(
      'Watch only what fits one of these patterns, in which `*` is any text. The page of each source says what they are compared with',
    ),
  exclude: z.array(z.string()).optional().describe('Watch nothing that fits one of these patterns'),
  quoteLogs: z
    .boolean()
    .default(false)
    .describe(
      'Read the last lines of a log that would tell why something failed, and quote them in its alert, with likely secrets masked. They then reach receivers, the history and recordings',
    ),
  tls: tlsSchema.optional().describe('How to trust the server, and a client certificate'),
  proxy: proxySchema
    .optional()
    .describe(
      'The `http://` or `https://` URL of a proxy for all servers of this source, which may hold a percent-encoded `user:password@`. Without it the connection is direct, whatever `HTTPS_PROXY` says',
    ),
});

export type CommonConfig = z.infer<z.ZodObject<ReturnType<typeof commonKeys>>>;

/** What the site's orchestrators last listed, which tells a provider what to ask about. */
export interface Peers {
  modelUuids(): string[];
  /** Without those that another provider lists. */
  instanceIds(): string[];
  /** Those whose agent has yet to call home. Their provider sees nothing wrong with them. */
  awaitedInstanceIds?(): string[];
}

/** For `wait`. A provider need read only what its peers claim, and the machines with these names or ids. */
export interface Focus {
  names: string[];
  ids?: string[];
}

/** Asks the running gateway for the last list that was pushed to it, if that is younger than `withinMs`. */
export type PushReader = (
  source: string,
  withinMs: number | undefined,
) => Promise<{ push: { records: unknown[]; ageMs: number } | null; intervalMs: number }>;

/** A collector that is `watching` has alerts to be on time with. `waiting` is for `wait`. Unset for any other command. */
export type Purpose = 'watching' | 'waiting';

export interface ClientContext {
  peers: Peers;
  purpose?: Purpose;
  focus?: Focus;
  env: Environment;
  /** What the last client for this source gave from `save`, unchecked. */
  saved?: unknown;
  readPush?: PushReader;
}

export interface PollResult {
  /** All that is known of the source, as a recording's line has it. */
  data: unknown;
  /**
   * Set by a client that read only what changed. The rest stands as it was last read, or confirmed
   * to be unchanged, which was at most this many milliseconds ago.
   */
  restAgeMs?: number;
  /** Set if all of it was sent to us this many milliseconds ago, and may since have changed. */
  ageMs?: number;
}

export interface Client {
  /** Brings what is known of the source up to date. After a failure, the next call must still give the right state. */
  poll(signal: AbortSignal): Promise<PollResult>;
  /** For `doctor`, where a first poll is costly: reads only enough to show that polls would work. */
  sample?(signal: AbortSignal): Promise<PollResult>;
  /** Set while a poll has much to do, such as `listing every machine: 200 so far`. */
  readonly progress?: string;
  /** JSON from which the next client can go on, so that a restart does not read everything again. */
  save?(): unknown;
  /** Problems that no poll would reveal. */
  diagnose?(signal: AbortSignal): Promise<string[]>;
  /** For `doctor`, after a poll: what the account could not see, and which privilege would add it. */
  unseen?(): string[];
  close(): Promise<void>;
}

/** How `stallwatch agent` gets the heartbeat agent onto new machines. */
export interface UserData {
  /** What to do with the file. */
  usage: string;
  /** Gives the file's text, if that is not plain `#cloud-config`. */
  render?(steps: { files: object[]; commands: string[] }, yaml: (value: object) => string): string;
}

/** Everything that stallwatch knows of one vendor. */
export interface SourceType<Config = unknown, Data = unknown> {
  system: string;
  witness: Witness;
  /** Set if each source says which witness it is. `witness` is then only a default. */
  asWitness?(witness: Witness): SourceType<Config, Data>;
  vendor: Vendor;
  configSchema: z.ZodType<Config>;
  /** The fields of a poll that we use. Nothing else is kept, since raw replies can hold secrets. */
  dataSchema: z.ZodType<Data>;
  translate(data: Data, reading: ReadingBuilder): void;
  connect(config: Config, context: ClientContext): Promise<Client>;
  /** A source's configuration, if the vendor's own settings point at one. */
  discover?(env: Environment): object | undefined;
  /** As `discover`, for settings that may merely happen to be there. It is asked only if nothing else is found. */
  discoverAlone?(env: Environment): object | undefined;
  /** What to do so that `discover` finds one. It completes "There is nothing to watch. You can …". */
  howToDiscover?: string;
  /** Set if it can run cloud-init on the machines that it makes. */
  userData?: UserData;
  /** What an account that does not see everything misses, and how to mend that. */
  limitedAccountHint: string;
}
