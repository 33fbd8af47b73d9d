import { groupBy, recordsAbout, same, underAlert, type Alert } from '@stallwatch/core';
import { recordSchema, type HistoryRow, type StatusRecord } from '@stallwatch/store';
import { z } from 'zod';
import {
  contains,
  cutAt,
  overlaps,
  spanSchema,
  spansOf,
  stateChanges,
  type Interval,
  type Span,
} from './spans.ts';

export const identitySchema = recordSchema.pick({
  site: true,
  id: true,
  name: true,
  role: true,
  kind: true,
  source: true,
  system: true,
  witness: true,
  scope: true,
});

export const laneSchema = identitySchema.extend({
  subject: recordSchema.shape.subject,
  labels: recordSchema.shape.labels.describe('Its last ones'),
  spans: z.array(spanSchema),
});
export type Lane = z.infer<typeof laneSchema>;

/** A lane for each of these records that was there in the `window`, in the health that the fleet showed. */
export function lanesOf(
  records: StatusRecord[],
  {
    history,
    alerts,
    window,
  }: { history: HistoryRow[]; alerts: Alert[]; window: { from: string; to: string } },
): Lane[] {
  // A job says "running" throughout an outage, and its lane must not stay green.
  const changes = groupBy(
    stateChanges(history, ({ health, since, host }) => [health, since, host]),
    ({ id }) => id,
  );
  const labels = new Map(history.map((row) => [row.id, row.labels]));
  const alerted = groupBy(
    alerts.flatMap((alert) =>
      recordsAbout(alert).map((id) => ({ id, from: alert.openedAt, to: alert.resolvedAt })),
    ),
    ({ id }) => id,
  );
  return records
    .map((record) => ({
      ...identitySchema.parse(record),
      subject: record.subject,
      labels: labels.get(record.id) ?? {},
      spans: joined(
        spansOf(changes.get(record.id) ?? []).flatMap((span) =>
          underAlerts(span, alerted.get(record.id) ?? []),
        ),
      ).filter((span) => overlaps(span, window) && span.to !== window.from),
    }))
    .filter(({ spans }) => spans.length > 0);
}

/** A dead job has failed, and reads as finished once its allocations are collected. While it is unwell, that is one span to a reader. */
function joined(spans: Span[]): Span[] {
  const all: Span[] = [];
  for (const span of spans) {
    const last = all.at(-1);
    const { from, to, phase, since } = span;
    const differences = {
      from,
      to,
      ...(phase === 'finished' && span.health === 'unwell' && { phase, since }),
    };
    if (last?.to === from && same({ ...last, ...differences }, span))
      all[all.length - 1] = { ...last, to };
    else all.push(span);
  }
  return all;
}

function underAlerts(span: Span, open: Interval[]): Span[] {
  const health = underAlert(span.health);
  if (health === span.health || open.length === 0) return [span];
  return cutAt(
    span,
    open.flatMap(({ from, to }) => [from, to]),
  ).map((piece) => (open.some((one) => contains(one, piece.from)) ? { ...piece, health } : piece));
}

/** A guest that has migrated is still listed, but its time on these hosts is over. */
export function whileOn(hosts: StatusRecord[], history: HistoryRow[]): HistoryRow[] {
  const names = new Set(hosts.map(({ name }) => name));
  const tenants = new Set(history.flatMap(({ id, host }) => (names.has(host) ? id : [])));
  return history.map((row) =>
    tenants.has(row.id) && !names.has(row.host) ? { ...row, change: 'removed' } : row,
  );
}
