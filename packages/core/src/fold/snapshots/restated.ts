import type { EventOf } from '../../model/events.ts';
import { isForgettable } from '../../model/resource.ts';
import { endedAt } from '../../model/silence.ts';
import { same } from '../../util/collections.ts';
import { Edit } from '../edit.ts';
import type { Step } from '../project.ts';
import type { Site } from '../site.ts';

/** Whether the id is in the event's range. What is in that range and not in the event no longer exists. */
export const isRestatedBy = ({ from, to }: EventOf<'restated'>, id: string): boolean =>
  id >= from && (to === undefined || id < to);

/** Gives a site that has missed events the alerter's records and silences, in place of its own. */
export function adoptRestated(
  site: Site,
  event: EventOf<'restated'>,
): Pick<Step, 'changes' | 'silences'> {
  const edit = new Edit(site);
  const kept = new Set([...event.records, ...event.silences].map(({ id }) => id));
  const isGone = ({ id }: { id: string }): boolean => isRestatedBy(event, id) && !kept.has(id);
  for (const record of [...site.all()])
    if (isForgettable(record) && isGone(record)) edit.remove(record.id, { retired: true });
  for (const record of event.records) {
    const { subject = record.id } = site.get(record.id) ?? {};
    edit.put({ ...record, subject, since: site.clock.wall.toSite(record.since) });
  }

  const now = site.wallTime();
  const ended = [...site.silences.values()]
    .filter((silence) => isGone(silence) && silence.endsAt > now)
    .map((silence) => endedAt(silence, now));
  const missed = event.silences.filter((one) => !same(one, site.silences.get(one.id)));
  const silences = [...ended, ...missed];
  for (const silence of silences) site.silences.set(silence.id, silence);
  return { changes: edit.settle(), silences };
}
