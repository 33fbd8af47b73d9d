import { MINUTE } from '@stallwatch/core';
import { z } from 'zod';
import type { MaasApi } from './api.ts';
import { queryEvents, type MaasEvent } from './events.ts';

/** The most that MAAS gives at a time. */
const PAGE = 1000;
/** Behind by more than this many pages, it costs less to list the machines again. */
const MAX_PAGES = 200;
/** A missing id is waited for this long, and this many events back. Most are of audit events, or were rolled back. */
const LATE_FOR = 10 * MINUTE;
const LATE_BY = 900;

export const cursorSchema = z.object({
  /** The id of the first event to ask for. */
  from: z.number(),
  /** The events from there on that have been read, each as its id and a mark by which to know it again. */
  seen: z.array(z.tuple([z.number(), z.string()])),
  /** The events that missing ids follow, each as its id and when that was noticed. */
  gaps: z.array(z.tuple([z.number(), z.number()])).optional(),
});
export type Cursor = z.infer<typeof cursorSchema>;

const markOf = ({ id, node, created }: MaasEvent): [number, string] => [
  id,
  `${node ?? ''} ${created}`,
];

/** A cursor at the end of the feed. */
export async function endOfFeed(api: MaasApi, signal: AbortSignal): Promise<Cursor> {
  const newest = (await queryEvents(api, [['limit', '100']], signal)).toReversed();
  return cursorAfter(newest, newest.at(-1)?.id ?? 1, { from: newest[0]?.id ?? 1, seen: [] });
}

/** Starts at `latest`, or further back at an id that `events` lack and that may yet be committed. */
function cursorAfter(events: MaasEvent[], latest: number, before: Cursor): Cursor {
  const now = Date.now();
  const seenUpTo = before.seen.at(-1)?.[0] ?? 0;
  const gaps = events.slice(-LATE_BY).flatMap(({ id }, index, all): [number, number][] => {
    const next = all[index + 1]?.id ?? id;
    if (next <= id + 1) return [];
    // A late event can split a gap, and both parts are then as old as it was.
    const at = id >= seenUpTo ? now : (before.gaps?.findLast(([start]) => start <= id)?.[1] ?? 0);
    return Math.abs(now - at) < LATE_FOR ? [[id, at]] : [];
  });
  const from = Math.min(latest, gaps[0]?.[0] ?? latest);
  return { from, seen: events.filter(({ id }) => id >= from).map(markOf), gaps };
}

/**
 * The events since `cursor`, oldest first, and the next cursor. Gives nothing if some may have been
 * lost, because the feed was pruned or the database restored.
 *
 * An event can be committed after one with a higher id, so each read goes back over what the last
 * one found, and to the oldest id that is still missing. Those events also show that the feed is still the same.
 */
export async function readFeed(
  api: MaasApi,
  cursor: Cursor,
  signal: AbortSignal,
): Promise<{ events: MaasEvent[]; cursor: Cursor } | undefined> {
  const all = await eventsFrom(api, cursor.from, signal);
  if (!all) return undefined;
  const seen = new Map(cursor.seen);
  const known = all.filter(({ id }) => seen.has(id));
  if (known.some((event) => seen.get(event.id) !== markOf(event)[1])) return undefined;

  if (seen.size > 0 && known.length === 0) {
    // The events that we had seen are gone. If an older one remains, they went with a deleted machine and the
    // feed is intact. If none does, it was pruned.
    const [older] = await queryEvents(
      api,
      [
        ['before', String(cursor.from)],
        ['limit', '1'],
      ],
      signal,
    );
    if (!older) return undefined;
    return { events: all, cursor: { from: older.id, seen: [older, ...all].map(markOf) } };
  }
  return {
    events: all.filter(({ id }) => !seen.has(id)),
    cursor: cursorAfter(all, known.at(-1)?.id ?? cursor.from, cursor),
  };
}

async function eventsFrom(
  api: MaasApi,
  from: number,
  signal: AbortSignal,
): Promise<MaasEvent[] | undefined> {
  const pages: MaasEvent[][] = [];
  for (let after = from - 1; pages.length < MAX_PAGES;) {
    const page = await queryEvents(
      api,
      [
        ['after', String(after)],
        ['limit', String(PAGE)],
      ],
      signal,
    );
    pages.push(page.toReversed());
    if (!page[0] || page.length < PAGE) return pages.flat();
    after = page[0].id;
  }
  return undefined;
}
