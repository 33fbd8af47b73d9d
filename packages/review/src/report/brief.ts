import {
  appliesTo,
  count,
  describeMatch,
  formatDuration,
  groupBy,
  HOUR,
  iso,
  listOf,
  truncate,
  type Pending,
} from '@stallwatch/core';
import type { Engine } from '@stallwatch/rules';
import { filterPaced } from '@stallwatch/runtime/pace';
import {
  countIncidents,
  listAlerts,
  listIncidents,
  type Database,
  type Period,
} from '@stallwatch/store';
import { pendingIn } from '../alerts/pending.ts';
import { caveatsOf, enginesAt, timeOf, type States } from '../why/refold.ts';
import { causeIn, md, utc } from './markdown.ts';
import { nameOf, openIncidentsAt } from './openIncidents.ts';
import { outOfServiceIn, outOfServiceItems } from './outOfService.ts';

const SHIFT = 12 * HOUR;
/** Of anything but open incidents. */
const MOST = 10;

/** A handover, as Markdown: how things stand at `to`, and what ended since `from`. */
export async function writeBrief(states: States, period: Period): Promise<string> {
  const { db } = states;
  const { to } = period;
  // The database lists these while we fold. We never leave a fold running, since the next one would wait for it.
  const listing = openIncidentsAt(db, to);
  listing.catch(() => undefined);
  const engines = await enginesAt(states, { at: to });
  const open = await listing;
  const caveats = caveatsOf(engines, to ?? Date.now()).map((text) => `- **${md(text)}**`);
  const at = timeOf(engines, to);
  const [ended, pending] = await Promise.all([
    endedIn(db, { from: period.from ?? at - SHIFT, to, at }),
    pendingIn(engines),
  ]);
  const causes = groupBy(pending, ({ rule, commonCause }) => `${rule} ${commonCause?.title ?? ''}`);
  const setAside = await outOfServiceIn(engines.map(({ site }) => site));
  return (
    [
      `# Handover at ${utc(iso(at))}`,
      list(caveats, 'stallwatch doctor'),
      `## Open: ${open.total > 0 ? count(open.total, 'incident') : 'nothing'}`,
      open.itemsAt(at).join('\n'),
      `## Pending: ${pending.length || 'nothing'}`,
      list(
        [...causes.values()].flatMap((some) => pendingItem(some, at)),
        'stallwatch alerts --pending',
      ),
      `## Out of service for long: ${setAside.length || 'nothing'}`,
      outOfServiceItems(setAside).join('\n'),
      ...(await silencesIn(engines, at)),
      ...ended,
    ]
      .filter(Boolean)
      .join('\n\n') + '\n'
  );
}

function list(items: string[], command: string, total = items.length): string {
  const shown = items.slice(0, MOST);
  const rest = total > shown.length ? [`- And ${total - shown.length} more: \`${command}\``] : [];
  return [...shown, ...rest].join('\n');
}

function pendingItem(some: Pending[], at: number): string[] {
  return some.slice(0, 1).map((first) => {
    const left = Date.parse(first.dueAt) - at;
    const names = listOf(
      some.map(({ subject }) => truncate(subject.name, 60)),
      3,
    );
    return `- ${first.rule} on ${md(names)}, ${left > 0 ? `due in ${formatDuration(left)}` : 'overdue'}: ${causeIn(first)}`;
  });
}

/** The engines have the silences as they were then. The store has those of every night since. */
async function silencesIn(engines: Engine[], at: number): Promise<string[]> {
  const copies = engines
    .flatMap((engine) => [...engine.site.silences.values()].map((one) => ({ ...one, engine })))
    .filter(({ endsAt }) => endsAt > at)
    .sort((a, b) => a.endsAt - b.endsAt);
  const silences = [...groupBy(copies, ({ id }) => id).values()];
  const items = [];
  for (const [first, ...others] of silences.slice(0, MOST)) {
    if (!first) continue;
    const { id, match, alerts, startsAt, endsAt, author, comment } = first;
    let held = 0;
    for (const copy of startsAt > at ? [] : [first, ...others])
      held += (await filterPaced(copy.engine.openAlerts(), (alert) => appliesTo(copy, alert)))
        .length;
    const what = match ? describeMatch(match) : `alert ${alerts[0]?.slice(0, 8) ?? ''}`;
    const when = `${startsAt > at ? `starts in ${formatDuration(startsAt - at)} and ` : ''}ends in ${formatDuration(endsAt - at)}`;
    items.push(
      `- ${id} ${md(truncate(what, 100))} ${when}${held > 0 ? `, and holds back ${count(held, 'alert')}` : ''} (${md(truncate(comment ? `${author}: ${comment}` : author, 200))})`,
    );
  }
  return [
    `## Silences: ${silences.length || 'none'}`,
    list(items, 'stallwatch silence --list', silences.length),
  ];
}

async function endedIn(
  db: Database,
  { from, to, at }: { from: number; to?: number; at: number },
): Promise<string[]> {
  const query = { state: 'ended', at: to, from } as const;
  const { total } = await countIncidents(db, query);
  const heading = `## Ended in the last ${formatDuration(at - from)}: ${total > 0 ? count(total, 'incident') : 'nothing'}`;
  if (total === 0) return [heading];
  // A change that did not ship is still somebody's work, so those come first.
  const undone = await listAlerts(db, { ...query, rolledBack: true, limit: MOST });
  const undoneIds = new Set(undone.items.map(({ incident }) => incident));
  const first = await listIncidents(db, { ...query, ids: [...undoneIds], limit: MOST });
  const worst = await listIncidents(db, { ...query, order: 'worst', limit: MOST });
  const items = [...first.items, ...worst.items.filter(({ id }) => !undoneIds.has(id))].map(
    (one) =>
      `- ${one.severity} ${one.id.slice(0, 8)} ${nameOf(one)}${undoneIds.has(one.id) ? '. **Rolled back:** it works, and the change did not ship' : ''}`,
  );
  return [heading, list(items, 'stallwatch incidents', total)];
}
