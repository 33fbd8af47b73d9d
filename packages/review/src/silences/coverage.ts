import { isDeepStrictEqual } from 'node:util';
import {
  alertSchema,
  appliesTo,
  describeMatch,
  iso,
  matches,
  type Silence,
} from '@stallwatch/core';
import type { Engine } from '@stallwatch/rules';
import { filterPaced, findPaced } from '@stallwatch/runtime/pace';
import { z } from 'zod';
import { Inventory } from './inventory.ts';
import { pendingIn } from '../alerts/pending.ts';
import { thingPart } from '../names/selection.ts';

const LISTED = 50;

const troubleSchema = alertSchema.pick({ rule: true, severity: true, subject: true });
const listOf = <T extends z.ZodType>(item: T) =>
  z.object({ count: z.int(), items: z.array(item).describe(`Up to ${LISTED}`) });

export const silenceCoverageSchema = z.object({
  alerts: listOf(troubleSchema.extend({ id: z.string() })),
  pending: listOf(troubleSchema),
  things: listOf(alertSchema.shape.subject).describe('What its matchers fit, in trouble or not'),
  overlaps: z
    .array(
      z.object({
        id: z.string(),
        covers: z.string(),
        author: z.string(),
        endsAt: z.iso.datetime(),
      }),
    )
    .describe('The silences that cover some of the same, at the same time'),
  warnings: z.array(z.string()),
});
export type SilenceCoverage = z.infer<typeof silenceCoverageSchema>;

const some = <T>(items: T[]): { count: number; items: T[] } => ({
  count: items.length,
  items: items.slice(0, LISTED),
});

/** The alerts, pending troubles and things that a silence applies to now, and the silences that it overlaps. */
export async function coverageOf(engines: Engine[], silence: Silence): Promise<SilenceCoverage> {
  const { match } = silence;
  const alerts = await filterPaced(
    engines.flatMap((engine) => engine.openAlerts()),
    (alert) => appliesTo(silence, alert),
  );
  const pending = match
    ? await filterPaced(await pendingIn(engines), (one) => matches(match, one))
    : [];
  const known =
    match && Object.keys(thingPart(match)).length > 0
      ? await Inventory.of(engines.map(({ site }) => site))
      : undefined;
  const chosen = match && (await known?.select(match));
  const things = chosen?.things ?? [];
  // A pattern that fits something which was chosen is no typo, and those are few to look through.
  const mayHaveTypos = match && chosen && !(await chosen.fitsEach(match));
  const typos = mayHaveTypos && known ? await known.misses(match) : [];
  const fitsNothing =
    match && known && things.length + alerts.length + pending.length + typos.length === 0;
  const others = [];
  for (const other of engines.flatMap(({ site }) => [...site.silences.values()])) {
    const { id, startsAt, endsAt } = other;
    if (id === silence.id || startsAt >= silence.endsAt || endsAt <= silence.startsAt) continue;
    const shared = await findPaced(alerts, (alert) => appliesTo(other, alert));
    if (shared ?? (await shareThings(silence, other, chosen))) others.push(other);
  }
  return silenceCoverageSchema.parse({
    alerts: some(alerts),
    pending: some(pending),
    things: some(things.map(({ subject }) => subject)),
    // Each site has its own copy of a silence, so list each id once.
    overlaps: [...new Map(others.map((one) => [one.id, one])).values()].map((other) => ({
      ...other,
      covers: other.match
        ? describeMatch(other.match)
        : `alert ${other.alerts[0]?.slice(0, 8) ?? ''}`,
      endsAt: iso(other.endsAt),
    })),
    warnings: fitsNothing ? [`Nothing matches all of ${describeMatch(match)} at once.`] : typos,
  });
}

/** Whether two silences can apply to the same trouble. `chosen` is what the first picks, or unset for everything. */
async function shareThings(
  { match }: Silence,
  { match: other }: Silence,
  chosen: Inventory | undefined,
): Promise<boolean> {
  if (!match || !other) return false;
  const [rules, otherRules] = [[match.rule ?? []].flat(), [other.rule ?? []].flat()];
  const named = new Set(rules);
  const shareRules =
    rules.length === 0 || otherRules.length === 0 || otherRules.some((rule) => named.has(rule));
  return shareRules && (!chosen || isDeepStrictEqual(match, other) || chosen.has(other));
}
