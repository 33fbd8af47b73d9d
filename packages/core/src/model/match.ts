import { compileGlobs } from '../util/text.ts';
import type { Alert } from './alert.ts';
import { isLabelKey, labelIn, type LabelKey } from './labelKey.ts';
import type { FixedKey, Match } from './matchSchema.ts';

export type MatchKey = FixedKey | LabelKey;

export const keysOf = (match: Match): MatchKey[] =>
  (Object.keys(match) as MatchKey[]).filter((key) => match[key] !== undefined);

export const patternsOf = (match: Match, key: MatchKey): string[] => [match[key] ?? []].flat();

export type Matchable = Pick<
  Alert,
  'rule' | 'site' | 'subject' | 'evidence' | 'hosts' | 'zones' | 'labels'
> &
  Partial<Pick<Alert, 'severity' | 'incident' | 'awayHosts'>>;

const DOMAINS = ['zone', 'hypervisor'];

/** A dead host's witnesses include its guests, and to silence one of those is not to silence the rest. */
const ownRecordsOf = (one: Matchable): { id: string; name: string }[] => [
  one.subject,
  ...one.evidence.filter(
    ({ name }) => !DOMAINS.includes(one.subject.kind) || one.hosts.includes(name),
  ),
];

/** A record's id is its source, its kind and then the vendor's own id. */
const vendorIdIn = (id: string): string | undefined => /^[^/]+\/[^/]+\/(.+)$/s.exec(id)?.[1];

const VALUES: Record<FixedKey, (alert: Matchable) => (string | null | undefined)[]> = {
  rule: (alert) => [alert.rule],
  severity: (alert) => [alert.severity],
  site: (alert) => [alert.site],
  model: (alert) => [alert.subject.scope],
  namespace: (alert) => [alert.subject.scope],
  kind: (alert) => [alert.subject.kind],
  // Any witness will do, so that `name: cedar` finds the alert on prod/1, which runs on cedar.
  source: (alert) => [alert.subject, ...alert.evidence].map(({ source }) => source),
  name: (alert) => ownRecordsOf(alert).map(({ name }) => name),
  id: (alert) => ownRecordsOf(alert).flatMap(({ id }) => [id, vendorIdIn(id)]),
  host: (alert) => alert.hosts,
  zone: (alert) => alert.zones,
  // Messages and tables show only the start of an id.
  incident: ({ incident }) => [incident, incident?.slice(0, 8)],
  status: (alert) => alert.evidence.map(({ status }) => status),
  message: (alert) => alert.evidence.map(({ message }) => message),
  phase: (alert) => alert.evidence.map(({ phase }) => phase),
};

/** Matchers try them in this order, which has the cheapest first. */
const KEYS = Object.keys(VALUES) as FixedKey[];

/** What the patterns of `key` are compared with. */
export const valuesOf = (key: MatchKey, alert: Matchable): string[] =>
  (isLabelKey(key) ? [alert.labels[labelIn(key)]] : VALUES[key](alert)).filter(
    (value) => typeof value === 'string',
  );

type Test = (alert: Matchable) => boolean;

/** A matcher is tried on every alert, so its patterns are compiled once. It must not change afterwards. */
const compiled = new WeakMap<Match, Test[]>();

export function matches(match: Match, alert: Matchable): boolean {
  let tests = compiled.get(match);
  if (!tests) {
    tests = [...KEYS, ...keysOf(match).filter(isLabelKey)].flatMap((key) =>
      match[key] === undefined ? [] : testOf(key, match[key]),
    );
    compiled.set(match, tests);
  }
  return tests.every((test) => test(alert));
}

function testOf(key: MatchKey, wanted: string | string[]): Test {
  const isWanted = compileGlobs([wanted].flat());
  const fits = (values: string[]): boolean => values.some((value) => isWanted(value.toLowerCase()));
  // A job that lacks several nodes fits `host` only if all of them do. Silencing one must not hide the loss of another.
  return (alert) =>
    fits(valuesOf(key, alert)) || (key === 'host' && (alert.awayHosts?.every(fits) ?? false));
}

export const describeMatch = (match: Match): string =>
  Object.entries(match)
    .map(([key, wanted]) => `${key}=${[wanted ?? []].flat().join(',')}`)
    .join(' ');
