import { groupBy, resourceId, unique } from '@stallwatch/core';
import {
  historyOf,
  unreadHistory,
  type Database,
  type StatusRecord,
  type Unread,
} from '@stallwatch/store';
import type { Lane } from './lanes.ts';
import { cutAt, overlaps, spansOf, stateChanges, type Outage } from './spans.ts';

/**
 * Reads when the sources of these records could not be read, and gives a function that picks what hid some of their
 * lanes. A model that is unread says nothing of the other models.
 */
export async function readOutages(
  db: Database,
  records: StatusRecord[],
  { site, to }: { site: string; to: number },
): Promise<(lanes: Lane[]) => Outage[]> {
  const sources = sourcesOf(records);
  const ids = sources.map((source) => resourceId(source, 'source'));
  const changes = stateChanges(await historyOf(db, { site, ids, to, onlyTrouble: true }));
  const outages = [...groupBy(changes, ({ source }) => source)].flatMap(([source, rows]) =>
    spansOf(rows)
      .filter(({ health }) => health === 'unwell')
      .map(({ since, host, ...span }) => ({ source, ...span })),
  );
  const unread = groupBy(
    outages.length > 0 ? await unreadHistory(db, { site, sources, to }) : [],
    ({ source }) => source,
  );
  return (lanes) => {
    const theirs = sourcesOf(lanes);
    return outages
      .filter(({ source }) => theirs.includes(source))
      .flatMap((outage) =>
        whileHiding(
          outage,
          lanes.filter(({ source }) => source === outage.source),
          unread.get(outage.source) ?? [],
        ),
      );
  };
}

const sourcesOf = (records: { kind: string; source: string }[]): string[] =>
  unique(records.flatMap(({ kind, source }) => (kind === 'source' ? [] : source)));

/** The stretches of an outage that hid any of these lanes. If it is not known what it hid, that may be all. */
function whileHiding(outage: Outage, lanes: Lane[], unread: Unread[]): Outage[] {
  const stretches: Outage[] = [];
  for (const piece of cutAt(
    outage,
    unread.map(({ at }) => at),
  )) {
    const { parts = [] } = unread.findLast(({ at }) => at <= piece.from) ?? {};
    const during = { from: piece.from, to: piece.to ?? '9999' };
    const isHidden = ({ id, scope, spans }: Lane): boolean =>
      (parts.includes(id) || parts.includes(scope)) && spans.some((span) => overlaps(span, during));
    if (parts.length > 0 && !parts.includes('') && !lanes.some(isHidden)) continue;
    const last = stretches.at(-1);
    if (last?.to === piece.from) last.to = piece.to;
    else stretches.push(piece);
  }
  return stretches;
}
