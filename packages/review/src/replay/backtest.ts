import {
  alertSchema,
  comparePositions,
  EVENT_VERSION,
  groupBy,
  iso,
  MINUTE,
  troubleKeyOf,
  type Alert,
  type Event,
  type Policy,
  type Position,
} from '@stallwatch/core';
import { catchPoison, withQuarantine, type Quarantine } from '@stallwatch/log';
import { Fold } from '@stallwatch/rules';
import { VENDORS } from '@stallwatch/sources';
import { Archive, SnapshotStore, type Database } from '@stallwatch/store';
import { z } from 'zod';
import { overlaps } from '../timeline/spans.ts';

export const backtestSchema = z.object({
  events: z.number().describe('How many archived events were folded'),
  incidents: z
    .object({ before: z.number(), after: z.number() })
    .describe('How many the alerts were in, and would be in'),
  unchanged: z.array(alertSchema),
  appeared: z.array(alertSchema),
  vanished: z.array(alertSchema),
  moved: z
    .array(z.object({ before: alertSchema, after: alertSchema }))
    .describe('The same trouble, with other times or another severity'),
});
export type Backtest = z.infer<typeof backtestSchema>;

const LOGGING_DELAY = MINUTE;

interface BacktestOptions {
  from?: number;
  to?: number;
  /** Replaces the policy in every `configured` event. Default: the logged policies. */
  policy?: Omit<Policy, 'sources'>;
}

/** Runs the live rules over the archive, and compares what they raise with what was logged. */
export async function backtest(db: Database, options: BacktestOptions): Promise<Backtest> {
  const result: Backtest = {
    events: 0,
    incidents: { before: 0, after: 0 },
    unchanged: [],
    appeared: [],
    vanished: [],
    moved: [],
  };
  const window = { from: iso(options.from ?? 0), to: iso(options.to ?? Date.UTC(2100, 0)) };
  const inWindow = ({ openedAt, resolvedAt }: Alert): boolean =>
    overlaps({ from: openedAt, to: resolvedAt }, window);
  for (const site of await new Archive(db).sites()) {
    const { logged, raised, events } = await withQuarantine((quarantine) =>
      refold(db, { ...site, quarantine }, options),
    );
    result.events += events;
    compare(logged.filter(inWindow), raised.filter(inWindow), result);
  }
  return result;
}

async function refold(
  db: Database,
  { site, first, quarantine }: { site: string; first: Position; quarantine: Quarantine },
  { from = 0, to = Infinity, policy }: BacktestOptions,
): Promise<{ logged: Alert[]; raised: Alert[]; events: number }> {
  const snapshots = new SnapshotStore(db);
  const daily = (await snapshots.daily('alerter')).filter((info) => info.site === site);
  // Once history has expired, the oldest snapshot is as far back as anything can start.
  const oldest = daily.findLast(({ position }) => comparePositions(position, first) < 0);
  const start = daily.findLast(({ at }) => at <= from) ?? oldest;

  const fold = new Fold(site, VENDORS, start && (await snapshots.load(start)));
  const logged = new Map(fold.alerts.map((alert) => [alert.id, { alert, revision: 0 }]));
  const retune = (event: Event): Event =>
    policy && event.type === 'configured'
      ? { ...event, policy: { ...policy, sources: event.policy.sources } }
      : event;
  if (start)
    fold.apply(
      retune({
        v: EVENT_VERSION,
        site,
        writer: 'backtest',
        seq: 1,
        at: start.at,
        type: 'configured',
        policy: fold.site.policy,
      }),
    );

  let events = 0;
  for await (const { event, at } of new Archive(db).events(site, start?.position)) {
    if (quarantine.reasonFor(event)) continue;
    // An alert is logged a moment after the poll that decided it, which may be after `to`.
    if (at > to + LOGGING_DELAY) break;
    if (event.type === 'alert') {
      const { openedAt, resolvedAt } = event.alert;
      const decidedAt = resolvedAt ?? (event.revision === 1 ? openedAt : iso(at));
      if (
        Date.parse(decidedAt) <= to &&
        event.revision > (logged.get(event.alert.id)?.revision ?? 0)
      )
        logged.set(event.alert.id, event);
    }
    if (at > to) continue;
    catchPoison(event, () => fold.apply(retune(event)));
    events++;
  }
  return { logged: [...logged.values()].map(({ alert }) => alert), raised: fold.alerts, events };
}

function compare(logged: Alert[], raised: Alert[], result: Backtest): void {
  const spanOf = (alert: Alert) => ({
    from: alert.since ?? alert.openedAt,
    to: alert.resolvedAt ?? '9999',
  });
  const incidentsIn = (alerts: Alert[]): number => groupBy(alerts, ({ incident }) => incident).size;
  result.incidents.before += incidentsIn(logged);
  result.incidents.after += incidentsIn(raised);
  const candidates = groupBy(logged, troubleKeyOf);
  const unmatched = new Set(logged);
  for (const after of raised) {
    const peers = (candidates.get(troubleKeyOf(after)) ?? []).filter((alert) =>
      unmatched.has(alert),
    );
    const before =
      peers.find(({ id }) => id === after.id) ??
      peers.find((alert) => overlaps(spanOf(alert), spanOf(after)));
    if (!before) result.appeared.push(after);
    else if (
      before.id === after.id &&
      before.resolvedAt === after.resolvedAt &&
      before.severity === after.severity
    )
      result.unchanged.push(after);
    else result.moved.push({ before, after });
    if (before) unmatched.delete(before);
  }
  for (const alert of unmatched) result.vanished.push(alert);
}
