import {
  comparePositions,
  DamagedStore,
  groupBy,
  iso,
  sitePart,
  SNAPSHOT_VERSION,
  UserError,
  writtenByNewerRelease,
  type Bookmark,
  type SavedState,
  type SnapshotInfo,
} from '@stallwatch/core';
import { faultOf } from '@stallwatch/runtime';
import { ZodError } from 'zod';
import type { Partition } from '../log.ts';
import { groupOf, type FollowOptions } from './follower.ts';

/** Where one site's fold resumes. */
export interface SiteStart {
  name: string;
  saved: SavedState;
  /** The last position that `saved` includes. */
  after?: Bookmark;
  /** The log may have expired some events after it, so the archive must be read first. */
  behind: boolean;
}

export interface Start {
  sites: SiteStart[];
  after: Bookmark | undefined;
}

/** Throws if the snapshot is from a newer release, or the topic's partition count has changed. */
export function checkSnapshot(
  info: SnapshotInfo,
  { topic, partitions }: Omit<Partition, 'holds'>,
): SnapshotInfo {
  if (info.version > SNAPSHOT_VERSION) throw writtenByNewerRelease();
  if (info.topic === topic && info.partitions !== partitions) {
    throw new UserError(
      `The topic ${topic} was used with ${info.partitions} partitions, and \`kafka.partitions\` is now ${partitions}, which would reorder each site's events. Set it back, even if the topic has more. Or stop all services, set \`kafka.topic\` to a new name, and start them again.`,
    );
  }
  return info;
}

/**
 * Reports damaged data and returns undefined. Other errors are thrown, so that the caller retries
 * when the store is only busy or down.
 */
export async function unlessDamaged<T>(
  { logger, problems }: FollowOptions,
  what: string,
  read: () => Promise<T>,
): Promise<T | undefined> {
  try {
    return await read();
  } catch (error) {
    if (![DamagedStore, SyntaxError, ZodError].some((type) => error instanceof type)) throw error;
    const text = `Cannot read ${what} (${faultOf(error).error}), so the state is worked out from older data. Check the database's disk, and run: stallwatch doctor`;
    logger.error({}, text);
    problems.raise({ subject: 'snapshots', kind: 'mishap', title: 'found damaged state', text });
    return undefined;
  }
}

/** Loads each of a partition's sites from its newest intact snapshot. */
export async function loadStart(options: FollowOptions, partition: Partition): Promise<Start> {
  const { snapshots, archive } = options;
  const listed = await unlessDamaged(options, 'the list of snapshots', () =>
    snapshots.list(groupOf(options)),
  );
  const sites: SiteStart[] = [];
  const newest: SnapshotInfo[] = [];
  const bookmarks: Bookmark[] = [];

  for (const [name, infos] of groupBy(listed ?? [], ({ site }) => site)) {
    const [latest] = infos;
    if (!latest || !partition.holds(name)) continue;
    newest.push(checkSnapshot(latest, partition));
    const { info, saved = {} } = await loadFirstIntact(options, infos);
    sites.push({ name, saved, after: info?.position, behind: info !== latest });
    const { epoch } = latest.position;
    bookmarks.push(info?.position.epoch === epoch ? info.position : startOf(epoch));
  }

  const archived = await unlessDamaged(options, 'the archive', () => archive.sites());
  const unlisted = (archived ?? []).filter(
    ({ site }) => partition.holds(site) && !sites.some(({ name }) => name === site),
  );
  sites.push(...unlisted.map(({ site: name }) => ({ name, saved: {}, behind: true })));

  const epoch = Math.max(...newest.map(({ position }) => position.epoch));
  // The log has changed, as from embedded to Kafka, so the saved offsets mean nothing. Read from
  // its start, in an epoch after all of theirs.
  if (newest.some(({ topic }) => topic !== partition.topic))
    return { sites, after: startOf(epoch + 1) };
  if (newest.length === 0 && unlisted.length > 0)
    return { sites, after: startOf(Math.max(...unlisted.map(({ last }) => last.epoch))) };
  return { sites, after: bookmarks.sort(comparePositions)[0] };
}

const startOf = (epoch: number): Bookmark => ({ epoch, offset: -1, mark: '' });

async function loadFirstIntact(
  options: FollowOptions,
  infos: SnapshotInfo[],
): Promise<{ info?: SnapshotInfo; saved?: SavedState }> {
  const parts = [sitePart, ...options.followers.flatMap((one) => one.parts ?? [])];
  for (const info of infos) {
    const what = `the snapshot of site ${info.site} from ${iso(info.at)}`;
    const saved = await unlessDamaged(options, what, async () => {
      const loaded = await options.snapshots.load(info);
      for (const part of parts) part.load(loaded);
      return loaded;
    });
    if (saved) return { info, saved };
  }
  return {};
}
