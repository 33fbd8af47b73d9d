import {
  comparePositions,
  DamagedStore,
  iso,
  MINUTE,
  type Position,
  type SavedState,
} from '@stallwatch/core';
import { catchPoison, withQuarantine, type Quarantine } from '@stallwatch/log';
import { Fold, type Engine } from '@stallwatch/rules';
import { Queue } from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import {
  Archive,
  checkpointAt,
  firstPosition,
  loadCheckpoint,
  siteNames,
  SnapshotStore,
  type Database,
} from '@stallwatch/store';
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
  /** The present state of the others, if this process keeps that. */
  kept?: { engineOf(site: string): Promise<Engine | undefined> };
  /** Shares one fold among the questions about a past instant. */
  past?: {
    engineAt(db: Database, query: { site: string; at: number }): Promise<Engine | undefined>;
  };
}

/** Each site's engine as it was `at`, or is now. A live engine goes on changing at each `await`. */
export async function enginesAt(
  { db, engines, kept, past }: States,
  { at, site: only }: { at?: number; site?: string } = {},
): Promise<Engine[]> {
  const live = at === undefined ? new Map(engines) : new Map<string, Engine>();
  const found = [...live.values()].filter(({ site }) => (only ?? site.name) === site.name);
  for (const site of only ? [only] : await siteNames(db)) {
    if (live.has(site)) continue;
    const shared = at === undefined ? kept?.engineOf(site) : past?.engineAt(db, { site, at });
    const engine = await (shared ?? refold(db, { site, at }).then((state) => state?.fold.engine));
    if (engine && engine.site.now > 0) found.push(engine);
  }
  return found;
}

/** A site as it was folded from stored history, and how far. */
export interface Refold {
  fold: Fold;
  position?: Position;
  /** The wall time of the state that it began with. */
  startedAt: number;
  /** Since then the projector has missed events, which the archive therefore lacks. */
  hasGap?: boolean;
}

interface Start {
  position?: Position;
  at: number;
  load(): Promise<SavedState>;
}

/** From the latest stored state that is intact. Gives nothing if the history does not go back to `at`. */
const refold = (db: Database, { site, at }: { site: string; at?: number }) =>
  refolds.run(async (): Promise<Refold | undefined> => {
    let damage: DamagedStore | undefined;
    for await (const start of startsFor(db, site, at)) {
      try {
        return await withQuarantine(async (quarantine) => {
          const fold = new Fold(site, VENDORS, await start.load());
          const begun = { fold, position: start.position, startedAt: start.at };
          await foldOn(db, begun, { at, quarantine });
          return { ...begun, hasGap: false };
        });
      } catch (error) {
        if (!(error instanceof DamagedStore)) throw error;
        damage = error;
      }
    }
    if (damage) throw damage;
    return undefined;
  });

/** Folds on from `kept` where that gives the same as `refold`. It may be left half changed, so keep only what this gives. */
export async function resume(
  db: Database,
  kept: Refold | undefined,
  { site, at }: { site: string; at?: number },
): Promise<Refold | undefined> {
  const isCurrent =
    kept &&
    (await foldOn(db, kept, { at }).then(
      () => !kept.hasGap,
      // A new fold passes over the event that made this one fail.
      () => false,
    ));
  return isCurrent ? kept : refold(db, { site, at });
}

/** The latest first. */
async function* startsFor(db: Database, site: string, at?: number): AsyncIterable<Start> {
  const store = new SnapshotStore(db);
  const [listed, checkpoint] = await Promise.all([
    store.list('alerter'),
    at === undefined ? undefined : checkpointAt(db, { site, at }).catch(unlessDamaged),
  ]);
  const all = listed.filter((info) => info.site === site);
  const snapshots = all.filter((info) => info.at <= (at ?? Infinity));
  if (checkpoint && checkpoint.at > (snapshots[0]?.at ?? 0))
    yield { ...checkpoint, load: () => loadCheckpoint(db, checkpoint) };
  for (const info of snapshots) yield { ...info, load: () => store.load(info) };
  // Once history has expired, nothing can be told of a time before the oldest snapshot.
  const first = await firstPosition(db, site);
  if (first && !all.some(({ position }) => comparePositions(position, first) < 0))
    yield { at: Date.now(), load: () => Promise.resolve({}) };
}

function unlessDamaged(error: unknown): undefined {
  if (!(error instanceof DamagedStore)) throw error;
}

/** Folds the archived events that follow, up to `at` or to the last. */
async function foldOn(
  db: Database,
  state: Refold,
  { at = Infinity, quarantine }: { at?: number; quarantine?: Quarantine } = {},
): Promise<void> {
  const { fold } = state;
  const events = new Archive(db).events(fold.site.name, state.position);
  for await (const { event, position, at: time } of events) {
    if (time > at) break;
    if (!quarantine?.reasonFor(event)) catchPoison(event, () => fold.apply(event));
    state.position = position;
    if (event.type === 'restated') state.hasGap = true;
    // On Kafka, an alerter of other sites may share this thread.
    await giveWay();
  }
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
