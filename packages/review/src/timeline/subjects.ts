import { compareText, groupBy, iso, unique, type Alert } from '@stallwatch/core';
import {
  activityOf,
  alertsAboutEach,
  episodesOf,
  historyOf,
  listSilences,
  MAX_CHANGES,
  MAX_RECORDS,
  type Database,
  type HistoryRow,
} from '@stallwatch/store';
import type { NamedSubject } from '../names/resolve.ts';
import { readGaps } from './blindSpots.ts';
import {
  activityEntry,
  alertEntries,
  gapEntry,
  outageEntries,
  silenceEntries,
  statusEntries,
  type TimelineEntry,
} from './entries.ts';
import { identitySchema, lanesOf } from './lanes.ts';
import { readOutages } from './outages.ts';
import { disagreements, overlaps, stateChanges, type Interval } from './spans.ts';
import type { Timeline } from './schema.ts';

export interface Asked {
  named: NamedSubject;
  /** Default: its first row. */
  from?: number;
  to: number;
}

const idsOf = ({ named }: Asked): string[] => named.records.map(({ id }) => id);

/**
 * Reads all that happened to these subjects of one site, with as many queries for twenty as for one. Gives a function
 * that makes the timeline of any of them, across its witnesses.
 */
export async function readTimelines(
  db: Database,
  site: string,
  all: Asked[],
): Promise<(one: Asked) => Promise<Timeline>> {
  const records = all.flatMap(({ named }) => named.records);
  const [first, to] = [
    Math.min(...all.map((one) => one.from ?? 0)),
    Math.max(...all.map((one) => one.to)),
  ];
  const rows = await historyOf(db, {
    ...{ site, ids: unique(all.flatMap(idsOf)), from: first, to },
    limit: MAX_CHANGES * all.length,
  });
  const period = {
    from: all.some(({ from }) => from === undefined) ? Date.parse(rows[0]?.at ?? iso(to)) : first,
    to,
  };
  const about = await alertsAboutEach(
    db,
    site,
    all.map((one) => ({ ids: idsOf(one), name: one.named.lead.name, scope: one.named.lead.scope })),
  );
  const inPeriod = [...new Map(about.flat().map((alert) => [alert.id, alert])).values()].filter(
    (alert) => overlaps(lifeOf(alert), { from: iso(period.from), to: iso(to) }),
  );
  const outagesOf = await readOutages(db, records, { site, to });
  const gapsOf = await readGaps(db, records, period);
  const silences = (await listSilences(db, period)).filter((one) => one.site === site);
  const ofAlerts = [
    ...(await episodesOf(db, inPeriod, to)).flatMap(alertEntries),
    ...(await activityOf(db, inPeriod)).map(activityEntry),
  ];

  return async (asked) => {
    const { named } = asked;
    const [ids, end] = [new Set(idsOf(asked)), iso(asked.to)];
    const history = rows.filter(({ id, at }) => ids.has(id) && at <= end);
    const points = stateChanges(history);
    const window = {
      from: asked.from === undefined ? (points[0]?.at ?? end) : iso(asked.from),
      to: end,
    };
    const alerts = (about[all.indexOf(asked)] ?? []).filter(
      (alert) => overlaps(lifeOf(alert), window) && !isOthers(alert, named),
    );
    const alertIds = new Set<string | null>(alerts.map(({ id }) => id));
    const lanes = lanesOf(named.records, { history, alerts, window });
    const outages = outagesOf(lanes).filter((outage) => overlaps(outage, window));
    const gaps = gapsOf(named.records).filter((gap) => overlaps(gap, window));
    const entries = [
      ...statusEntries([
        ...heldAt(points, window.from),
        ...points.filter(({ at }) => at >= window.from),
      ]),
      ...outageEntries(outages),
      ...gaps.map((gap) => gapEntry(gap, window.to)),
      ...ofAlerts.filter(({ alert }) => alertIds.has(alert)),
      ...(await silenceEntries(
        silences.filter(({ endsAt }) => iso(endsAt) > window.from),
        alerts,
      )),
    ].sort((a, b) => compareText(a.at, b.at));
    const isEarlier = ({ at }: TimelineEntry): boolean => at < window.from;
    return {
      subject: identitySchema.parse(named.lead),
      ...window,
      lanes,
      disagreements: (await disagreements(history)).filter((one) => overlaps(one, window)),
      outages,
      gaps,
      alerts,
      earlier: entries.filter((entry) => isEarlier(entry) && entry.type !== 'delivery'),
      entries: entries.filter((entry) => !isEarlier(entry) && entry.at <= window.to),
      workloads: [],
      members: [],
      truncated: named.records.length >= MAX_RECORDS || history.length >= MAX_CHANGES,
      handedOver: false,
    };
  };
}

const lifeOf = ({ openedAt, resolvedAt }: Alert): Interval => ({ from: openedAt, to: resolvedAt });

/** Each record's last change before `time`. If that was before the rows begin, its baseline tells since when it was so. */
const heldAt = (points: HistoryRow[], time: string): HistoryRow[] =>
  [...groupBy(points, ({ id }) => id).values()]
    .flatMap((rows) => rows.findLast(({ at }) => at < time) ?? [])
    .filter(({ change }) => change !== 'removed')
    .map((row) =>
      row.change === 'baseline' && row.since < row.at ? { ...row, at: row.since } : row,
    );

/** Whether an alert that names this machine's hardware was about another machine's time on it. */
const isOthers = ({ subject, evidence }: Alert, { lead, others }: NamedSubject): boolean => {
  const ids = [subject, ...evidence].map(({ id }) => id);
  return !ids.includes(lead.id) && others.some(({ id }) => ids.includes(id));
};
