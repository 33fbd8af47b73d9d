import type {
  Event,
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

/** The events that have been folded before, which outlast the log. */
export interface Archive {
  /** Each site, with the position of its last event. */
  sites(): Promise<{ site: string; last: Position }[]>;
  events(site: string, after?: Position): AsyncIterable<{ event: Event; position: Position }>;
}

/** A service's part in one site, for as long as this process owns the site. */
export interface SiteHandler {
  /** `body` is the step's event as JSON, if the log has it so. */
  apply(step: Step, position: Position, body?: string): void;
  /** Called on the last state of a day, before the next day's first event. */
  endDay?(midnight: number, position: Position): void;
  save?(): SavedState;
  run?(signal: AbortSignal): Promise<void>;
}

/** A service that folds the log. */
export interface Follower {
  name: string;
  /** What its handlers save. A snapshot in which one of these is malformed is passed over. */
  parts?: Pick<SnapshotPart, 'load'>[];
  attach(site: Site, saved: SavedState): SiteHandler;
  setAside?(entry: Exclude<LogEntry, { type: 'event' }>): void;
  /** Resolves when there is room for more. */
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
  /** They share one projection, and get each step in this order. The first one's name is the group's. */
  followers: Follower[];
  /** Sites to attach even before they have an event. */
  sites: string[];
  /** Holds the state of each site for as long as it is folded here. */
  folded?: Map<string, Site>;
  /** Told how far the fold has come, after each batch. */
  onProgress?: (position: Position) => void;
  /** Told of a poll that had to be ignored, and that only a full one can make up for. */
  onOutOfStep?: (poll: Extract<Event, { type: 'poll' }>) => void;
}

export const groupOf = ({ followers }: FollowOptions): string => followers[0]?.name ?? '';
