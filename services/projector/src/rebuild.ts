import {
  comparePositions,
  isDuplicate,
  project,
  Site,
  UserError,
  type Position,
  type SnapshotInfo,
  type Vendors,
} from '@stallwatch/core';
import { catchPoison, withQuarantine, type Quarantine } from '@stallwatch/log';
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

/** Derives the query tables again from the archive. Alerts are copied from it, and nobody is told. */
export function rebuildProjection(db: Database, options: Options): Promise<void> {
  return whileRebuilding(db, { acceptLoss: options.acceptLoss ?? false }, async () => {
    for (const { site, first } of await new Archive(db).sites()) {
      const start = await startFor(db, { site, first }, options);
      await withQuarantine((quarantine) => rebuildSite(db, { site, start, quarantine }, options));
    }
  });
}

/** Once history has expired, the archive goes on from a daily snapshot. If that is damaged, the next will do. */
async function startFor(
  db: Database,
  { site, first }: { site: string; first: Position },
  { acceptLoss }: Options,
): Promise<SnapshotInfo | undefined> {
  const snapshots = new SnapshotStore(db);
  const daily = (await snapshots.daily('projector')).filter((info) => info.site === site);
  const index = daily.findLastIndex(({ position }) => comparePositions(position, first) < 0);
  if (index < 0) return undefined;
  for (const info of daily.slice(index)) if (await snapshots.isWhole(info)) return info;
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
  const site = Site.restore(name, vendors, start ? await new SnapshotStore(db).load(start) : {});
  await clearDerived(db, name, start?.at ?? -1);
  const history = new HistoryRows(site, {});
  projector.add(history.inherited());

  try {
    for await (const { event, position } of new Archive(db).events(name, start?.position)) {
      if (quarantine.reasonFor(event) || isDuplicate(site, event)) continue;
      await projector.ready();
      const midnight = site.clock.midnightBefore(event);
      if (midnight) projector.add(history.baseline(midnight.at, position));
      catchPoison(event, () => {
        const step = project(site, event);
        if (step) projector.derive({ site, history }, step, position);
      });
      onEvent?.();
    }
  } finally {
    await projector.flush();
  }
}
