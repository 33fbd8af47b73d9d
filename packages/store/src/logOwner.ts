import { hostname } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { SECOND, UserError } from '@stallwatch/core';
import { pause } from '@stallwatch/runtime';
import { z } from 'zod';
import { select, type Database } from './database.ts';
import { queryErrorCode } from './queryError.ts';

const BEAT_EVERY = 2 * SECOND;
/**
 * An owner counts as dead once its counter has stood still for this many checks. They are counted
 * and not timed, so that a server which hangs for a while cannot make a live owner seem dead.
 */
const CHECKS = 20;
const CHECK_EVERY = SECOND / 2;
const ADVICE =
  'Without Kafka only one may: stop the other, or set `clickhouse.database` to a new name.';

const tableOf = (term: number): string => `log_owner_${term}`;
const beatSchema = z.object({ beat: z.number(), holder: z.string(), released: z.boolean() });

/**
 * The right to write the log of a database on a server. Two writers would give their events the
 * same offsets, and one would replace the other's.
 *
 * ClickHouse has no locks, but only one process can create a table. So each owner makes a table
 * with the next number, its term, and is the owner while that is the highest. Every two seconds it
 * raises the counter `beat` there, by which a newcomer sees that it is alive.
 */
export class LogOwner {
  #term: Promise<number> | undefined;
  #beats = 0;

  constructor(private readonly db: Database) {}

  /** Becomes the owner, unless it already is. Throws a `UserError` if another process is. */
  claim(): Promise<number> {
    return (this.#term ??= this.#take().catch((error: unknown) => {
      if (!(error instanceof UserError)) this.#term = undefined;
      throw error;
    }));
  }

  /**
   * Throws if another process has become the owner. Call it between a write and its
   * acknowledgement: a successor may have missed a write that landed after it took over.
   */
  async confirm(): Promise<void> {
    const term = await this.claim();
    if (Math.max(...(await this.#terms())) !== term) throw ownedByAnother();
  }

  /** Keeps the log until `signal` aborts. It fails only if another process has taken it. */
  async keep(signal: AbortSignal): Promise<void> {
    do {
      // A database that is down is reported by whatever writes to it.
      await this.confirm()
        .then(() => this.#beat({ released: false }))
        .catch((error: unknown) => {
          if (error instanceof UserError) throw error;
        });
    } while (await pause(BEAT_EVERY, signal));
  }

  /** Call after the last write. The next process then need not wait 10 s to see that this one is gone. */
  async release(): Promise<void> {
    if (this.#term) await this.#beat({ released: true }).catch(() => undefined);
  }

  async #beat({ released }: { released: boolean }): Promise<void> {
    const row = { beat: ++this.#beats, holder: `${hostname()}, process ${process.pid}`, released };
    await this.db.insert(tableOf(await this.claim()), [row]);
  }

  async #take(): Promise<number> {
    const { db } = this;
    const earlier = await this.#terms();
    const last = Math.max(0, ...earlier);
    if (last > 0) await this.#awaitEndOf(last);
    const term = last + 1;
    await db
      .command(
        `CREATE TABLE ${tableOf(term)} (beat UInt64, holder String, released Bool)
        ENGINE = ReplacingMergeTree(beat) ORDER BY tuple() SETTINGS old_parts_lifetime = 30`,
      )
      .catch((error: unknown) => {
        throw queryErrorCode(error, ['TABLE_ALREADY_EXISTS']) ? ownedByAnother() : error;
      });
    // If this process was frozen since it listed the terms, others may have used our number and moved on.
    if (Math.max(...(await this.#terms())) > term) throw ownedByAnother();
    // An account that may not drop tables only leaves them behind.
    for (const one of earlier)
      await db.command(`DROP TABLE IF EXISTS ${tableOf(one)} SYNC`).catch(() => undefined);
    return term;
  }

  async #awaitEndOf(term: number): Promise<void> {
    const read = async (): Promise<z.infer<typeof beatSchema> | undefined> => {
      const sql = `SELECT * FROM ${tableOf(term)} ORDER BY beat DESC LIMIT 1`;
      return (await select(this.db, beatSchema, sql))[0];
    };
    const first = await read();
    for (let [checks, last] = [0, first]; checks < CHECKS && !last?.released; checks++) {
      await setTimeout(CHECK_EVERY);
      last = await read();
      if (last && !last.released && last.beat !== first?.beat) throw ownedByAnother(last.holder);
    }
  }

  #terms(): Promise<number[]> {
    return select(
      this.db,
      z.object({ term: z.number() }).transform(({ term }) => term),
      `SELECT toUInt32(extract(name, '[0-9]+')) AS term FROM system.tables
      WHERE database = currentDatabase() AND match(name, '^log_owner_[0-9]+$')`,
    );
  }
}

const ownedByAnother = (holder?: string): UserError =>
  new UserError(
    `Another stallwatch${holder ? ` (on ${holder})` : ''} is running on this ClickHouse database. ${ADVICE}`,
    { code: 'CONFLICT' },
  );
