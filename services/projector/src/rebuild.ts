import {
  comparePositions,
  isDuplicate,
  UserError,
  type Position,
  type Site,
  type SnapshotInfo,
  type Vendors,
} from '@stallwatch/core';
import { SiteFold, withQuarantine, type Quarantine, type SiteHandler } from '@stallwatch/log';
import { Problems, type Logger } from '@stallwatch/runtime';
import {
  Archive,
  clearDerived,
  HistoryRows,
  SnapshotStore,
  whileRebuilding,
  type Database,
} from '@stallwatch/store';
import { Projector } from './projector.ts';

interface Options {
  vendors: Vendors;
  logger: Logger;
  onEvent?: () => void;
  /** Go on even though some of the archive is damaged. */
  acceptLoss?: boolean;
}

/**
 * Derives the query tables again from the archive. Alerts are copied as logged, and nothing is
 * sent.
 */
export function rebuildProjection(db: Database, options: Options): Promise<void> {
  return whileRebuilding(db, { acceptLoss: options.acceptLoss ?? false }, async () => {
    for (const { site, first } of await new Archive(db).sites()) {
      const start = await startFor(db, { site, first }, options);
      await withQuarantine((quarantine) => rebuildSite(db, { site, start, quarantine }, options));
    }
  });
}

/**
 * If old events have expired, the rebuild starts from the daily snapshot before the archive's first
 * event, or the next one that is not damaged.
 */
async function startFor(
  db: Database,
  { site, first }: { site: string; first: Position },
  { acceptLoss }: Options,
): Promise<SnapshotInfo | undefined> {
  const snapshots = new SnapshotStore(db);
  const daily = (await snapshots.daily('projector')).filter((info) => info.site === site);
  const index = daily.findLastIndex(({ position }) => comparePositions(position, first) < 0);
  if (index < 0) return undefined;
  for (const info of daily.slice(index)) if (await snapshots.isIntact(info)) return info;
  if (acceptLoss) return undefined;
  throw new UserError(
    `The snapshots from which the history of site ${site} goes on are all damaged. Restore a backup, or do without what they held: stallwatch rebuild --accept-loss`,
  );
}

async function rebuildSite(
  db: Database,
  { site: name, start, quarantine }: { site: string; start?: SnapshotInfo; quarantine: Quarantine },
  { vendors, logger, onEvent }: Options,
): Promise<void> {
  const projector = new Projector({
    db,
    logger,
    problems: new Problems(),
    stopping: AbortSignal.abort(),
  });
  const attach = (site: Site): SiteHandler => {
    // The snapshot's baseline is about to be deleted, so history starts with a new one.
    const history = new HistoryRows(site, {});
    projector.add(history.inherited());
    return projector.derive(site, history);
  };
  const saved = start ? await new SnapshotStore(db).load(start) : {};
  await clearDerived(db, name, start?.at ?? -1);
  const fold = new SiteFold(
    { followers: [{ name: projector.name, attach }], vendors, logger },
    { name, saved },
  );

  try {
    for await (const { event, position } of new Archive(db).events(name, start?.position)) {
      if (quarantine.reasonFor(event) || isDuplicate(fold.site, event)) continue;
      await projector.ready();
      fold.applyArchived(event, position);
      onEvent?.();
    }
  } finally {
    await projector.flush();
  }
}
