import { hostname } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { SECOND, UserError } from '@stallwatch/core';
import { pause } from '@stallwatch/runtime';
import { z } from 'zod';
import { select, type Database } from './database.ts';
import { queryErrorCode } from './queryError.ts';

const BEAT_EVERY = 2 * SECOND;
/** An owner is taken to be dead after so many looks without a beat. They are counted and not timed, so that a
 * server which hangs for a while cannot make a live one seem dead. */
const LOOKS = 20;
const LOOK_EVERY = SECOND / 2;
const ADVICE =
  'Without Kafka only one may: stop the other, or set `clickhouse.database` to a new name.';

const tableOf = (term: number): string => `log_owner_${term}`;
const beatSchema = z.object({ beat: z.number(), holder: z.string(), released: z.boolean() });

/**
 * The right to write the log of a database on a server. Two writers would give their events the same
 * offsets, and one would replace the other's.
 *
 * ClickHouse has no locks, but only one process can create a table. So each owner makes a table with the
 * next number, its term, and is the owner while that is the highest. It writes beats there, which a
 * newcomer watches.
 */
export class LogOwner {
  #term: Promise<number> | undefined;
  #beats = 0;

  constructor(private readonly db: Database) {}

  /** Takes the log if this has yet to. Throws a `UserError` if another process has it. */
  claim(): Promise<number> {
    return (this.#term ??= this.#take().catch((error: unknown) => {
      if (!(error instanceof UserError)) this.#term = undefined;
      throw error;
    }));
  }

  /** Call after a write and before acknowledging it. A successor reads all that was written until then. */
  async confirm(): Promise<void> {
    const term = await this.claim();
    if (Math.max(...(await this.#terms())) !== term) throw taken();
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

  /** Spares the next process its wait. Call after the last write. */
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
        throw queryErrorCode(error, ['TABLE_ALREADY_EXISTS']) ? taken() : error;
      });
    // If this process was frozen since it looked, that number may have been used and dropped.
    if (Math.max(...(await this.#terms())) > term) throw taken();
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
    for (let [looks, last] = [0, first]; looks < LOOKS && !last?.released; looks++) {
      await setTimeout(LOOK_EVERY);
      last = await read();
      if (last && !last.released && last.beat !== first?.beat) throw taken(last.holder);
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

const taken = (holder?: string): UserError =>
  new UserError(
    `Another stallwatch${holder ? ` (on ${holder})` : ''} is running on this ClickHouse database. ${ADVICE}`,
    { code: 'CONFLICT' },
  );
