import { z } from 'zod';
import { compileGlobs } from '../util/text.ts';
import type { Alert } from './alert.ts';

const patterns = z.union([z.string(), z.array(z.string()).min(1)], {
  error: 'write a pattern such as "prod-*", or a list of them',
});

/** Every key that is given must match; of a list, any one pattern. */
export const matchSchema = z.strictObject({
  rule: z.optional(patterns).describe("The alert's rule"),
  severity: z.optional(patterns).describe('`warning` or `critical`'),
  site: z.optional(patterns).describe("The alert's site"),
  source: z.optional(patterns).describe('The source of its subject, or of any witness'),
  model: z
    .optional(patterns)
    .describe(
      "Its subject's model. A stranded or orphaned instance has the one that it was made for",
    ),
  namespace: z.optional(patterns).describe("Its subject's namespace"),
  kind: z.optional(patterns).describe("Its subject's kind, such as `machine`, `unit` or `job`"),
  name: z
    .optional(patterns)
    .describe(
      "The name of its subject or of any witness, so `cedar` finds the machine that is deployed on cedar. A guest's name does not find its dead host or zone",
    ),
  host: z
    .optional(patterns)
    .describe(
      'Any name of the machine, or of a machine, node or hypervisor that it stands on. For a job, the one node that its trouble is on, or all the nodes that it lacks: those whose replica was not replaced, or to which a constraint pins it',
    ),
  zone: z
    .optional(patterns)
    .describe('The zones, availability zones and datacenters of those hosts'),
  incident: z.optional(patterns).describe("Its incident's id, or the first eight digits of that"),
  status: z.optional(patterns).describe("Any witness's status, in the vendor's words"),
  message: z.optional(patterns).describe("Any witness's message"),
  phase: z.optional(patterns).describe("Any witness's phase, such as `running` or `failed`"),
});
export type Match = z.infer<typeof matchSchema>;

export type Matchable = Pick<
  Alert,
  'rule' | 'site' | 'subject' | 'evidence' | 'hosts' | 'zones' | 'labels'
> &
  Partial<Pick<Alert, 'severity' | 'incident' | 'awayHosts'>>;

const DOMAINS = ['zone', 'hypervisor'];

const VALUES: Record<keyof Match, (alert: Matchable) => (string | null | undefined)[]> = {
  rule: (alert) => [alert.rule],
  severity: (alert) => [alert.severity],
  site: (alert) => [alert.site],
  model: (alert) => [alert.subject.scope],
  namespace: (alert) => [alert.subject.scope],
  kind: (alert) => [alert.subject.kind],
  // Any witness will do, so that `name: cedar` finds the alert on prod/1, which runs on cedar.
  source: (alert) => [alert.subject, ...alert.evidence].map(({ source }) => source),
  // A dead host's witnesses include its guests, and to silence one of those is not to silence the rest.
  name: ({ subject, evidence, hosts }) =>
    [
      subject,
      ...evidence.filter(({ name }) => !DOMAINS.includes(subject.kind) || hosts.includes(name)),
    ].map(({ name }) => name),
  host: (alert) => alert.hosts,
  zone: (alert) => alert.zones,
  // Messages and tables show only the start of an id.
  incident: ({ incident }) => [incident, incident?.slice(0, 8)],
  status: (alert) => alert.evidence.map(({ status }) => status),
  message: (alert) => alert.evidence.map(({ message }) => message),
  phase: (alert) => alert.evidence.map(({ phase }) => phase),
};

// Not from the schema, which would bring zod into the web page.
const KEYS = Object.keys(VALUES) as (keyof Match)[];

/** What the patterns of `key` are compared with. */
export const valuesOf = (key: keyof Match, alert: Matchable): string[] =>
  VALUES[key](alert).filter((value) => typeof value === 'string');

type Test = (alert: Matchable) => boolean;

/** A matcher is tried on every alert, so its patterns are compiled once. It must not change afterwards. */
const compiled = new WeakMap<Match, Test[]>();

export function matches(match: Match, alert: Matchable): boolean {
  let tests = compiled.get(match);
  if (!tests) {
    tests = KEYS.flatMap((key) => (match[key] === undefined ? [] : testOf(key, match[key])));
    compiled.set(match, tests);
  }
  return tests.every((test) => test(alert));
}

function testOf(key: keyof Match, wanted: string | string[]): Test {
  const isWanted = compileGlobs([wanted].flat());
  const fits = (values: string[]): boolean => values.some((value) => isWanted(value.toLowerCase()));
  // A job that lacks several nodes fits `host` only if all of them do. Silencing one must not hide the loss of another.
  return (alert) =>
    fits(valuesOf(key, alert)) || (key === 'host' && (alert.awayHosts?.every(fits) ?? false));
}

export const describeMatch = (match: Match): string =>
  Object.entries(match)
    .map(([key, wanted]) => `${key}=${[wanted].flat().join(',')}`)
    .join(' ');
