import type {
  Event,
  HeartbeatsWanted,
  Position,
  SavedState,
  Site,
  Snapshot,
  SnapshotInfo,
  SnapshotPart,
  Step,
  Vendors,
} from '@stallwatch/core';
import type { Logger, Problems } from '@stallwatch/runtime';
import type { Log, LogEntry } from '../log.ts';

export interface Snapshots {
  /** This follower's snapshots, each site's newest first. */
  list(follower: string): Promise<SnapshotInfo[]>;
  load(info: SnapshotInfo): Promise<SavedState>;
  /** All of them become valid together, once they are completely written. */
  save(followers: string[], snapshots: Snapshot[]): Promise<void>;
}

/** Events that the projector has stored. They are kept for longer than the log keeps them. */
export interface Archive {
  /** Each site, with the position of its last event. */
  sites(): Promise<{ site: string; last: Position }[]>;
  events(site: string, after?: Position): AsyncIterable<{ event: Event; position: Position }>;
}

/** Handles one site for one service, for as long as this process owns the site. */
export interface SiteHandler {
  /** `body` is the event's JSON from the log, if available, which saves serializing it again. */
  apply(step: Step, position: Position, body?: string): void;
  /** Called on the last state of a day, before the next day's first event. */
  endDay?(midnight: number, position: Position): void;
  save?(): SavedState;
  run?(signal: AbortSignal): Promise<void>;
}

/** A service that folds the log. */
export interface Follower {
  name: string;
  /**
   * The snapshot parts that its handlers save. A snapshot is skipped if one of them is malformed.
   */
  parts?: Pick<SnapshotPart, 'load'>[];
  attach(site: Site, saved: SavedState): SiteHandler;
  setAside?(entry: Exclude<LogEntry, { type: 'event' }>): void;
  /** Backpressure: resolves when it can take more events. */
  ready?(): Promise<void>;
  /** Resolves once all that it was given is durable, so that a snapshot may follow. */
  flush?(): Promise<void>;
}

export interface FollowOptions {
  log: Log;
  snapshots: Snapshots;
  archive: Archive;
  vendors: Vendors;
  logger: Logger;
  problems: Problems;
  /**
   * They share one projection, and get each step in this order. The consumer group is named after
   * the first.
   */
  followers: Follower[];
  /** Sites to attach even before they have an event. */
  sites: string[];
  /** Holds the state of each site for as long as it is folded here. */
  folded?: Map<string, Site>;
  /** Called after each batch, with its last position. */
  onProgress?: (position: Position) => void;
  /**
   * Called when a poll that lists only changes is ignored, because the poll before it never
   * arrived. The collector must then send a full one.
   */
  onOutOfStep?: (poll: Extract<Event, { type: 'poll' }>) => void;
  /** Awaited for each site that has lost events, before the fold goes on. */
  onGap?: (site: string, stop: AbortSignal) => Promise<void>;
  /** Called when the fold needs gateways to log what they otherwise leave out. */
  onHeartbeatsWanted?: (site: string, wanted: HeartbeatsWanted) => void;
}

export const groupOf = ({ followers }: FollowOptions): string => followers[0]?.name ?? '';
