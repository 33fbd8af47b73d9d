import {
  alertSchema,
  covers,
  describeMatch,
  iso,
  matches,
  type Match,
  type Silence,
} from '@stallwatch/core';
import type { Engine } from '@stallwatch/rules';
import { z } from 'zod';
import { fitsAnyOf, misses, select, thingPart, thingsIn } from './selection.ts';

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

/** What a silence covers as things stand. */
export function coverageOf(engines: Engine[], silence: Silence): SilenceCoverage {
  const { match } = silence;
  const alerts = engines
    .flatMap((engine) => engine.openAlerts())
    .filter((alert) => covers(silence, alert));
  const pending = match
    ? engines.flatMap((engine) => engine.pending()).filter((one) => matches(match, one))
    : [];
  const known =
    match && Object.keys(thingPart(match)).length > 0
      ? engines.flatMap(({ site }) => thingsIn(site))
      : undefined;
  const things = match && known ? select(known, match) : [];
  const typos = match && known ? misses(known, match) : [];
  const fitsNothing =
    match && known && things.length + alerts.length + pending.length + typos.length === 0;
  const fitsItsThings = known ? fitsAnyOf(things) : () => true;
  const others = engines
    .flatMap(({ site }) => [...site.silences.values()])
    .filter(
      ({ id, startsAt, endsAt }) =>
        id !== silence.id && startsAt < silence.endsAt && endsAt > silence.startsAt,
    )
    .filter(
      (other) =>
        alerts.some((alert) => covers(other, alert)) || shareThings(silence, other, fitsItsThings),
    );
  return silenceCoverageSchema.parse({
    alerts: some(alerts),
    pending: some(pending),
    things: some(things.map(({ subject }) => subject)),
    // Each site has its own copy.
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

function shareThings(
  { match }: Silence,
  { match: other }: Silence,
  fitsItsThings: (other: Match) => boolean,
): boolean {
  if (!match || !other) return false;
  const [rules, otherRules] = [[match.rule ?? []].flat(), [other.rule ?? []].flat()];
  const shareRules =
    rules.length === 0 ||
    otherRules.length === 0 ||
    rules.some((rule) => otherRules.includes(rule));
  return shareRules && (describeMatch(match) === describeMatch(other) || fitsItsThings(other));
}
