import { chunks, readEvent, type Event, type Position } from '@stallwatch/core';
import { z } from 'zod';
import { select, type Database } from './database.ts';

export interface Archived {
  event: Event;
  position: Position;
  /** Its time by the site's corrected clock, which can differ from `event.at`. */
  at: number;
}

const BYTES_PER_PAGE = 16 * 2 ** 20;
const NEXT_EVENTS = `FROM stored_events WHERE site = {site:String}
  AND (epoch > {epoch:Int64} OR (epoch = {epoch:Int64} AND offset > {offset:Int64}))
  ORDER BY site, epoch, offset LIMIT {limit:UInt32}`;

const position = z
  .tuple([z.number(), z.number()])
  .transform(([epoch, offset]): Position => ({ epoch, offset }));
const rowSchema = z.object({
  epoch: z.number(),
  offset: z.number(),
  at: z.string().transform(Date.parse),
  body: z.string(),
});

/** The events that the projector has folded and that have not expired. */
export class Archive {
  constructor(private readonly db: Database) {}

  sites(): Promise<{ site: string; first: Position; last: Position }[]> {
    return select(
      this.db,
      z.object({ site: z.string(), first: position, last: position }),
      `SELECT site, min([epoch, offset]) AS first, max([epoch, offset]) AS last
      FROM stored_events GROUP BY site ORDER BY site`,
    );
  }

  /** A site's events after a position, in order. */
  async *events(site: string, after?: Position): AsyncIterable<Archived> {
    const { db } = this;
    for (let last = after ?? { epoch: -1, offset: -1 }; ;) {
      const params = { site, epoch: last.epoch, offset: last.offset };
      const sizes = await select(
        db,
        z.object({ bytes: z.number() }),
        `SELECT bytes ${NEXT_EVENTS}`,
        {
          ...params,
          limit: 1000,
        },
      );
      const limit = chunks(sizes, BYTES_PER_PAGE, ({ bytes }) => bytes)[0]?.length ?? 0;
      const rows = await select(db, rowSchema, `SELECT epoch, offset, at, body ${NEXT_EVENTS}`, {
        ...params,
        limit,
      });
      if (rows.length === 0) return;
      for (const { epoch, offset, at, body } of rows) {
        if (epoch === last.epoch && offset === last.offset) continue;
        last = { epoch, offset };
        yield { event: readEvent(body), position: last, at };
      }
    }
  }
}
