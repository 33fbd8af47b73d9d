import { comparePositions, DamagedStore, iso, MINUTE, type SnapshotInfo } from '@stallwatch/core';
import { catchPoison, withQuarantine } from '@stallwatch/log';
import { Fold, type Engine } from '@stallwatch/rules';
import { Queue } from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import { Archive, SnapshotStore, type Database } from '@stallwatch/store';
import { giveWay } from '@stallwatch/runtime/pace';
import { utc } from '../report/markdown.ts';

const STALE_AFTER = 2 * MINUTE;

/** Each refold holds a whole site in memory, so only one runs at a time. */
const refolds = new Queue();

/** Where to get an engine: live from this process's alerter, or else by folding the store's history again. */
export interface States {
  db: Database;
  /** The sites that this process's own alerter follows. */
  engines?: ReadonlyMap<string, Engine>;
}

/** Each site's engine as it was `at`, or is now. A live engine goes on changing at each `await`. */
export async function enginesAt(
  { db, engines }: States,
  { at, site: only }: { at?: number; site?: string } = {},
): Promise<Engine[]> {
  const live = at === undefined ? new Map(engines) : new Map<string, Engine>();
  const found = [...live.values()].filter(({ site }) => (only ?? site.name) === site.name);
  if (only && found.length > 0) return found;
  for (const { site, first } of await new Archive(db).sites()) {
    if (live.has(site) || (only ?? site) !== site) continue;
    const all = (await new SnapshotStore(db).list('alerter')).filter((info) => info.site === site);
    // Once history has expired, nothing can be told of a time before the oldest snapshot.
    const hasExpired = all.some(({ position }) => comparePositions(position, first) < 0);
    const starts = [
      ...all.filter((info) => info.at <= (at ?? Infinity)),
      ...(hasExpired ? [] : [undefined]),
    ];
    const fold = await refolds.run(() =>
      firstIntact(starts, (start) => refold(db, { site, start, at })),
    );
    if (fold && fold.site.now > 0) found.push(fold.engine);
  }
  return found;
}

async function firstIntact<Start>(
  starts: Start[],
  fold: (start: Start) => Promise<Fold>,
): Promise<Fold | undefined> {
  for (const start of starts) {
    try {
      return await fold(start);
    } catch (error) {
      if (!(error instanceof DamagedStore) || start === starts.at(-1)) throw error;
    }
  }
  return undefined;
}

function refold(
  db: Database,
  { site, start, at = Infinity }: { site: string; start?: SnapshotInfo; at?: number },
): Promise<Fold> {
  return withQuarantine(async (quarantine) => {
    const fold = new Fold(site, VENDORS, start && (await new SnapshotStore(db).load(start)));
    for await (const { event, at: time } of new Archive(db).events(site, start?.position)) {
      if (time > at) break;
      if (!quarantine.reasonFor(event)) catchPoison(event, () => fold.apply(event));
      // On Kafka, an alerter of other sites may share this thread.
      await giveWay();
    }
    return fold;
  });
}

/** The time to show for these engines: the one asked for, unless their last event is far from it. */
export function timeOf(engines: Engine[], asked = Date.now()): number {
  const last = Math.max(...engines.map(({ site }) => site.wallTime()));
  return engines.length > 0 && Math.abs(asked - last) > STALE_AFTER ? last : asked;
}

/** Why what these sites show may not be how things stood `at`. */
export function caveatsOf(engines: Engine[], at: number): string[] {
  if (engines.length === 0) return ['Nothing had been polled by then, so nothing is known.'];
  return engines.flatMap(({ site }) => {
    const unread = [...site.sources.keys()]
      .flatMap((name) => site.sourceRecord(name) ?? [])
      .filter(({ phase }) => phase !== 'running');
    const which = engines.length > 1 ? ` of site ${site.name}` : '';
    return [
      ...(at - site.wallTime() > STALE_AFTER
        ? [
            `The last event${which} is from ${utc(iso(site.wallTime()))}. This is how things stood then.`,
          ]
        : []),
      ...unread.map(
        ({ name, status, since }) =>
          `${name}: ${status} since ${utc(iso(site.wallTime(since)))}, so trouble there may go unseen.`,
      ),
    ];
  });
}
