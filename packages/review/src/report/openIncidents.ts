import { count, formatDuration, groupBy, listOf, truncate, type Alert } from '@stallwatch/core';
import {
  countIncidents,
  listAlerts,
  listIncidents,
  type Database,
  type Incident,
} from '@stallwatch/store';
import { hushesAt, type IncidentHush } from '../alerts/hushes.ts';
import { causeIn, md, utc } from './markdown.ts';

/** So many get a cause, so many a line, and so many are counted by their rule. */
const MOST = { explained: 20, listed: 100, read: 10_000 };

/** A handover's account of every incident that is open at `to`. `itemsAt` takes the time up to which their ages count. */
export async function openIncidentsAt(
  db: Database,
  to: number | undefined,
): Promise<{ total: number; itemsAt: (at: number) => string[] }> {
  const query = { state: 'open', at: to } as const;
  const { items: all, next } = await listIncidents(db, {
    ...query,
    order: 'worst',
    limit: MOST.read,
  });
  const total = next ? (await countIncidents(db, query)).total : all.length;
  const { incidents: hushes } = await hushesAt(db, to);
  // Critical incidents come first, and within a severity those with an alert that is neither acked nor silenced.
  const weightOf = ({ id, severity }: Incident): number =>
    2 * Number(severity === 'critical') + Number(hushes.get(id)?.unclaimed !== 0);
  all.sort((a, b) => weightOf(b) - weightOf(a));

  const listed = all.slice(0, MOST.listed);
  const ids = listed.map(({ id }) => id);
  const firsts =
    ids.length > 0 ? (await listAlerts(db, { ...query, ids, limit: ids.length })).items : [];
  const lines: ((at: number) => string)[] = [];
  for (const [index, incident] of listed.entries()) {
    const example: Alert | undefined =
      index < MOST.explained
        ? (firsts.find(({ id }) => id === incident.id) ??
          (await listAlerts(db, { ...query, incident: incident.id, limit: 1 })).items[0])
        : undefined;
    // An incident keeps the title of its first alert, which another may have superseded.
    const title =
      example && incident.openAlerts === 1
        ? `${example.rule} on ${example.subject.name}`
        : incident.title;
    const cause = example ? `\n  ${causeIn(example)}` : '';
    lines.push((at) => lineOf({ ...incident, title }, hushes.get(incident.id), at) + cause);
  }
  const items: string[] = [];
  const rest = [
    ...groupBy(
      all.slice(MOST.listed),
      ({ severity, rules }) => `**${severity}** ${rules.join(', ')}`,
    ),
  ];
  for (const [what, some] of rest)
    items.push(
      `- ${what}: ${count(some.length, 'more incident')}, on ${md(
        listOf(
          some.flatMap(({ names }) => names),
          3,
        ),
      )}`,
    );
  if (total > all.length) items.push(`- And ${total - all.length} more, none of them worse`);
  if (total > MOST.explained)
    items.push('\n`stallwatch incidents ID` gives the cause of any of them.');
  return { total, itemsAt: (at) => [...lines.map((line) => line(at)), ...items] };
}

/** Its cause, and whom that hit. */
export function nameOf({ title, size, names, alerts, openAlerts }: Incident): string {
  const [name = ''] = names;
  const hit = (openAlerts || alerts) > 1 && names.length > 1 ? size : !title.includes(name) && name;
  return md(truncate(title, 150) + (hit ? `: ${truncate(hit, 100)}` : ''));
}

function lineOf(incident: Incident, hush: IncidentHush | undefined, at: number): string {
  const { id, severity, since } = incident;
  const age = formatDuration(at - Date.parse(since));
  return `- **${severity}** ${id.slice(0, 8)} ${nameOf(incident)}, for ${age} (${md(whoHas(hush))})`;
}

function whoHas(hush: IncidentHush | undefined): string {
  if (!hush) return 'nobody has it';
  const { ack, silencedUntil, silences, unclaimed } = hush;
  const words = [
    ack && `${ack.author} has it${ack.comment ? `: ${truncate(ack.comment, 200)}` : ''}`,
    silencedUntil
      ? `silenced until ${utc(silencedUntil)}`
      : silences.length > 0 && 'partly silenced',
    unclaimed > 0 && `nobody has ${unclaimed} of its alerts`,
  ];
  return words.filter(Boolean).join('; ');
}
