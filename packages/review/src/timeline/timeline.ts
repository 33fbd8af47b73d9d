import { compareText, HOUR, iso, unique } from '@stallwatch/core';
import {
  activityOf,
  alertsAbout,
  changesIn,
  episodesOf,
  historyOf,
  historySpan,
  idsHitBy,
  idsOn,
  listAlerts,
  listSilences,
  MAX_CHANGES,
  MAX_RECORDS,
  type Database,
  type Period,
} from '@stallwatch/store';
import { siteGaps } from './blindSpots.ts';
import { activityEntry, alertEntries, gapEntry, silenceEntries, statusEntries } from './entries.ts';
import { lanesOf, whileOn } from './lanes.ts';
import type { Timeline } from './schema.ts';
import { readTimelines } from './subjects.ts';
import { resolveName, type NamedSubject } from '../names/resolve.ts';
import { stateChanges } from './spans.ts';

const MAX_ENTRIES = 5000;

/** The timeline of what is called `name`, with what ran on it, or with no name of everything. */
export async function findTimeline(
  db: Database,
  { name, ...period }: Period & { name?: string },
): Promise<Timeline> {
  if (name === undefined) return timelineOfAll(db, period);
  const named = await resolveName(db, name);
  const { handedOver = false, ...times } = await periodOf(db, named, period);
  const asked = { named, ...times };
  const timelineOf = await readTimelines(db, named.lead.site, [asked]);
  return withMembers(db, named, { ...(await timelineOf(asked)), handedOver });
}

/** Whether its outage shows only in others' records. A zone says "in use" while every machine in it is lost. */
export const isCollective = ({ lead: { role } }: NamedSubject): boolean =>
  role === 'domain' || role === 'scope' || role === 'source' || role === 'component';

/** Adds the changes of what ran on the subject, and of the machines that its alerts were about. */
export async function withMembers(
  db: Database,
  named: NamedSubject,
  timeline: Timeline,
): Promise<Timeline> {
  const { lead, records } = named;
  const query = { site: lead.site, to: Date.parse(timeline.to) };
  const hosts = records.filter(({ role }) => role === 'machine' || role === 'domain');
  const own = isCollective(named)
    ? timeline.alerts.filter(({ subject }) => subject.id === lead.id)
    : [];
  const ids = unique([
    ...(own.length > 0 ? await idsHitBy(db, { site: lead.site, alerts: own }) : []),
    ...(hosts.length > 0 ? await idsOn(db, { ...query, hosts }) : []),
  ])
    .filter((id) => records.every((record) => record.id !== id))
    .slice(0, MAX_RECORDS);
  if (ids.length === 0) return timeline;
  const history = await historyOf(db, { ...query, ids });
  const alerts = await alertsAbout(db, lead.site, { ids });
  const members = [...new Map(history.map((row) => [row.id, row])).values()];
  return {
    ...timeline,
    workloads: statusEntries(stateChanges(history)).filter(({ at }) => at >= timeline.from),
    members: lanesOf(members, { history: whileOn(hosts, history), alerts, window: timeline }),
    truncated: timeline.truncated || ids.length >= MAX_RECORDS || history.length >= MAX_CHANGES,
  };
}

/** All that changed in a period, which defaults to the last hour of the history. */
async function timelineOfAll(db: Database, period: Period): Promise<Timeline> {
  const to = period.to ?? Date.parse((await historySpan(db)).to ?? iso(Date.now()));
  const from = period.from ?? Math.max(0, to - HOUR);
  const window = { from: iso(from), to: iso(to) };
  const changes = await changesIn(db, { from, to, limit: MAX_ENTRIES + 1 });
  const gaps = await siteGaps(db, { from, to });
  const { items: alerts, next } = await listAlerts(db, {
    state: 'all',
    from,
    at: to,
    limit: MAX_ENTRIES,
  });
  const entries = [
    ...statusEntries(changes),
    ...gaps.map((gap) => gapEntry(gap, window.to)),
    ...(await episodesOf(db, alerts, to)).flatMap(alertEntries),
    ...(await activityOf(db, alerts)).filter(({ type }) => type !== 'delivered').map(activityEntry),
    ...(await silenceEntries(await listSilences(db, { from, to }), alerts)),
  ]
    .filter(({ at }) => at >= window.from && at <= window.to)
    .sort((a, b) => compareText(a.at, b.at));
  return {
    ...{
      subject: null,
      ...window,
      lanes: [],
      disagreements: [],
      outages: [],
      gaps,
      handedOver: false,
      alerts,
      earlier: [],
      workloads: [],
      members: [],
    },
    entries: entries.slice(-MAX_ENTRIES),
    truncated: entries.length > MAX_ENTRIES || next !== null,
  };
}

/** By default, a machine's timeline has only its own time on hardware that others have also used. */
async function periodOf(
  db: Database,
  { lead, others }: NamedSubject,
  { from, to }: Period,
): Promise<{ from?: number; to: number; handedOver?: boolean }> {
  const end = to ?? Date.parse((await historySpan(db)).to ?? iso(0));
  if (others.length === 0 || from !== undefined) return { from, to: end };
  const ids = [lead, ...others].map(({ id }) => id);
  const rows = await historyOf(db, { site: lead.site, ids, to: end });
  const own = rows.filter(({ id }) => id === lead.id);
  const [first, last] = [own[0], own.at(-1)];
  if (!first || !last) return { to: end };
  const next = rows.find(
    ({ id, at, subject }) => id !== lead.id && subject === last.subject && at >= last.at,
  );
  const handedOver = to === undefined && last.change === 'removed' && next;
  return {
    handedOver: Boolean(handedOver),
    from: Date.parse(first.at),
    to: handedOver ? Math.max(Date.parse(last.at), Date.parse(next.at) - 1) : end,
  };
}
