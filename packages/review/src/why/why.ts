import {
  alertSchema,
  isAtRest,
  iso,
  MINUTE,
  Subject,
  unique,
  UserError,
  type Alert,
} from '@stallwatch/core';
import { alertsAbout, historyOf, recordsEverIn, type Database } from '@stallwatch/store';
import { z } from 'zod';
import { statusEntries, timelineEntrySchema, type TimelineEntry } from '../timeline/entries.ts';
import { utc } from '../report/markdown.ts';
import { caveatsOf, enginesAt, timeOf, type States } from './refold.ts';
import { resolveAlert, resolveThing } from '../names/resolve.ts';
import { stateChanges } from '../timeline/spans.ts';
import { Dependencies, treeNodeSchema, type TreeNode } from './tree.ts';

const JUST_BEFORE = 30 * MINUTE;
/** What brought the trouble on can be seen a poll after it. */
const JUST_AFTER = MINUTE;
const MAX_CHANGES = 12;
const MAX_EPISODES = 5;
const MAX_LOOKED_INTO = 20;
const ALERT_ID = /^[0-9a-f]{4,16}$/;

export const whySchema = z.object({
  at: z.iso.datetime(),
  site: z.string(),
  well: z
    .boolean()
    .describe('Nothing in the tree is wrong, under way or unread, and the data is fresh'),
  idle: z.string().nullable().describe('Its status, if it is not meant to be running'),
  nodes: z.array(treeNodeSchema),
  changes: z
    .array(timelineEntrySchema)
    .describe('What changed in the tree just before the trouble began'),
  episodes: z.array(alertSchema).describe('Earlier alerts on the same things, the newest first'),
  caveats: z.array(z.string()),
});
export type Why = z.infer<typeof whySchema>;

/** What a model, job, unit, machine or alert waits on. */
export async function whyOf(states: States, query: { name: string; at?: number }): Promise<Why> {
  const { site: siteName, ids, at = query.at } = await find(states.db, query);
  const [engine] = await enginesAt(states, { site: siteName, at });
  const root = engine && Subject.of(engine.site, ids.flatMap((id) => engine.site.get(id) ?? [])[0]);
  if (!engine || !root) {
    throw new UserError(
      `No source ${at === undefined ? 'lists' : 'listed'} "${query.name}" ${at === undefined ? 'any more' : `at ${utc(iso(at))}`}. \`stallwatch timeline\` tells when it was there, and --at looks at that time.`,
      { code: 'NOT_FOUND' },
    );
  }
  const { site } = engine;
  const dependencies = new Dependencies(engine, root);
  await dependencies.prepare(root);
  const nodes = dependencies.tree(root);
  const now = at ?? Date.now();
  const then = timeOf([engine], now);
  const caveats = caveatsOf([engine], now);
  const firstPolls = [...site.sources.values()].flatMap(({ name, firstReadAt }) =>
    firstReadAt ? `${name} ${iso(site.wallTime(firstReadAt))}` : [],
  );
  const troubled = nodes
    .filter(({ repeated, state, depth }) => !repeated && (depth === 0 || state !== 'holds trouble'))
    .slice(0, MAX_LOOKED_INTO);
  const subjects = troubled.flatMap(({ subject }) => site.get(subject.id)?.subject ?? []);
  const records = await recordsEverIn(states.db, site.name, subjects);
  const about = { site: site.name, ids: unique(records.map(({ id }) => id)) };
  const earlier = await alertsAbout(states.db, site.name, about);
  return {
    at: iso(then),
    site: site.name,
    well: nodes[0]?.state === 'well' && then >= now,
    idle: isAtRest(root.lead) ? root.lead.status : null,
    nodes,
    changes: await changesBefore(states.db, about, { nodes, then, firstPolls }),
    episodes: earlier
      .filter((alert) => isOver(alert, then))
      .slice(-MAX_EPISODES)
      .reverse(),
    caveats,
  };
}

/** Whether `whyOf` would have to fold history: it is given a time, or an alert that has ended. */
export const isOfThePast = async (
  db: Database,
  query: { name: string; at?: number },
): Promise<boolean> =>
  query.at !== undefined || (ALERT_ID.test(query.name) && (await find(db, query)).at !== undefined);

const isOver = ({ resolvedAt, endReason }: Alert, at: number): boolean =>
  resolvedAt !== null && Date.parse(resolvedAt) <= at && endReason !== 'superseded';

/** The records that a name or an alert's id may mean. An alert that has ended is shown as it opened. */
async function find(
  db: Database,
  { name, at }: { name: string; at?: number },
): Promise<{ site: string; ids: string[]; at?: number }> {
  try {
    const { lead } = await resolveThing(db, name);
    return { site: lead.site, ids: [lead.id] };
  } catch (error) {
    if (!(error instanceof UserError && error.code === 'NOT_FOUND' && ALERT_ID.test(name)))
      throw error;
    const { site, subject, evidence, openedAt, resolvedAt } = await resolveAlert(db, name).catch(
      () => Promise.reject(error),
    );
    return {
      site,
      ids: [subject, ...evidence].map(({ id }) => id),
      at: at ?? (resolvedAt ? Date.parse(openedAt) : undefined),
    };
  }
}

async function changesBefore(
  db: Database,
  about: { site: string; ids: string[] },
  { nodes, then, firstPolls }: { nodes: TreeNode[]; then: number; firstPolls: string[] },
): Promise<TimelineEntry[]> {
  const starts = nodes
    .flatMap(({ alerts, pending }) => [...alerts, ...pending])
    .flatMap(({ since }) => (since ? Date.parse(since) : []));
  const [first, last] =
    starts.length > 0 ? [Math.min(...starts), Math.max(...starts)] : [then, then];
  const period = { from: first - JUST_BEFORE, to: Math.min(then, last + JUST_AFTER) };
  const history = await historyOf(db, { ...about, ...period });
  const rows = stateChanges(history).filter(
    // What a source's first poll found is no change.
    ({ at, change, source }) =>
      at >= iso(period.from) && change !== 'baseline' && !firstPolls.includes(`${source} ${at}`),
  );
  return statusEntries(rows).slice(-MAX_CHANGES);
}
