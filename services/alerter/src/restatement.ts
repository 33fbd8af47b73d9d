import {
  chunks,
  compareText,
  groupBy,
  isForgettable,
  type EventOf,
  type Payload,
  type Policy,
} from '@stallwatch/core';
import type { Outbox } from '@stallwatch/notify';

const CHARACTERS_PER_EVENT = 300_000;

type Contents = Pick<EventOf<'restated'>, 'alerts' | 'silences' | 'records'>;

/** The events that give a projector all of a site's present state that polls would not bring back. */
export function restatementOf({ site, tracked, acks, failing }: Outbox, policy: Policy): Payload[] {
  const items: (Partial<Contents> & { id: string })[] = [];
  for (const { alert, revision } of tracked.values()) {
    const held = acks.of(alert);
    const ack = held && { ...held, at: site.wallTime(held.at) };
    items.push({ id: alert.id, alerts: [{ alert, revision, ack }] });
  }
  for (const silence of site.silences.values()) items.push({ id: silence.id, silences: [silence] });
  for (const record of site.all())
    if (isForgettable(record))
      items.push({ id: record.id, records: [{ ...record, since: site.wallTime(record.since) }] });

  const byId = [...groupBy(items, ({ id }) => id)].sort(([a], [b]) => compareText(a, b));
  const runs = chunks(byId, CHARACTERS_PER_EVENT, (one) => JSON.stringify(one).length);
  const restated = (runs.length > 0 ? runs : [[]]).map((run, index): Payload => {
    const some = run.flatMap(([, ofId]) => ofId);
    return {
      type: 'restated',
      from: index === 0 ? '' : (run[0]?.[0] ?? ''),
      to: runs[index + 1]?.[0]?.[0],
      alerts: some.flatMap(({ alerts = [] }) => alerts),
      silences: some.flatMap(({ silences = [] }) => silences),
      records: some.flatMap(({ records = [] }) => records),
      failing: Object.fromEntries(failing),
    };
  });
  return [{ type: 'configured', policy }, ...restated];
}
