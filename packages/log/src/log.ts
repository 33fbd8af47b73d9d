import type { Bookmark, Event, Position } from '@stallwatch/core';

export type LogEntry =
  | { type: 'event'; position: Bookmark; event: Event; body: string }
  /** A record that is not a valid event. */
  | { type: 'rejected'; position: Bookmark; site: string; reason: string; body: string }
  /** Records expired before they were read. `position` is that of the last one lost. */
  | { type: 'gap'; position: Position; lost: number };

export type RejectedEntry = Extract<LogEntry, { type: 'rejected' }>;

/** A share of the sites, which one member of a group reads at a time. */
export interface Partition {
  /** The log's name and its number of partitions, which together decide where each site goes. */
  topic: string;
  partitions: number;
  holds(site: string): boolean;
}

export interface Reader {
  /** Reading resumes after this. Without it, or at offset -1, it starts from the oldest record. */
  after: Bookmark | undefined;
  /** May take as long as it needs. A failure ends the subscription. */
  read(entries: LogEntry[]): Promise<void>;
  close(): Promise<void>;
}

export interface SubscribeOptions {
  group: string;
  /** The sites that are expected, so that the group's members can get as many each. */
  sites: string[];
  /** `revoked` aborts when the group gives the partition to another process. `open` may then reject. */
  open: (partition: Partition, revoked: AbortSignal) => Promise<Reader>;
}

export interface ListenOptions {
  sites: string[];
  types: Event['type'][];
  /** Called when events may have been missed. */
  onLapse?: () => void;
}

export interface Log {
  /**
   * Resolves once the events are durable. A site's events are read in the order of their appends.
   * After a failure, any of them may or may not be in the log.
   */
  append(events: Event[]): Promise<void>;
  /** Opens a reader for each partition that the group gives this process, until `signal` aborts. */
  subscribe(options: SubscribeOptions, signal: AbortSignal): Promise<void>;
  /**
   * Calls `onEvent` with each event of these types that is appended for these sites from now on, until
   * `signal` aborts. It never fails, and misses what is appended while it connects or cannot read.
   */
  listen(
    options: ListenOptions,
    onEvent: (event: Event) => void,
    signal: AbortSignal,
  ): Promise<void>;
  /** How far `group` has read the partition that holds `site`. Its backlog is `end - read` records. */
  progress(group: string, site: string): Promise<{ read: number; end: number }>;
  /** Fails if the log cannot be reached, or while a subscription cannot join its group or read. */
  ping(): Promise<void>;
  close(): Promise<void>;
}

export interface LogRecord {
  offset: number;
  site: string;
  body: string;
}
