import { maxBy } from '../util/collections.ts';
import { compileGlob } from '../util/text.ts';
import type { Alert } from './alert.ts';
import { keysOf, patternsOf, valuesOf, type MatchKey } from './match.ts';
import type { Match } from './matchSchema.ts';
import { appliesTo, type Silence } from './silence.ts';

/** An alert's id and its incident's are filed as two more keys. */
type Field = MatchKey | 'alertId' | 'incidentId';

/**
 * One key's patterns, filed by their head, which is the text before the first `*`. For the value
 * `prod-7`, only its prefixes that are as long as some head need be looked up.
 */
interface Patterns<S> {
  byHead: Map<string, { fits: (value: string) => boolean; silence: S }[]>;
  headLengths: Set<number>;
  /** A cache by value, since the alerts of a storm share their model, zone and so on. */
  found: Map<string, S[]>;
}

/** These keys have few values, and so rule out few alerts. */
const BROAD: MatchKey[] = ['rule', 'severity', 'site', 'source', 'kind', 'status', 'phase'];
const MAX_REMEMBERED = 10_000;

/** Finds the silences that cover an alert without trying each. A silence is filed under its narrowest key. */
export class SilenceIndex<S extends Silence = Silence> {
  readonly #fields = new Map<Field, Patterns<S>>();

  constructor(silences: Iterable<S>) {
    for (const silence of silences) {
      const { alerts, incident, match } = silence;
      this.#add(silence, 'alertId', alerts);
      if (incident) this.#add(silence, 'incidentId', [incident.id]);
      if (match) this.#add(silence, ...narrowest(match));
    }
  }

  covering(alert: Alert): S[] {
    const candidates = new Set<S>();
    for (const [field, patterns] of this.#fields)
      for (const value of valuesFor(field, alert))
        for (const silence of lookUp(patterns, value.toLowerCase())) candidates.add(silence);
    return [...candidates].filter((silence) => appliesTo(silence, alert));
  }

  #add(silence: S, field: Field, globs: string[]): void {
    for (const glob of globs) {
      const patterns: Patterns<S> = this.#fields.get(field) ?? {
        byHead: new Map(),
        headLengths: new Set(),
        found: new Map(),
      };
      const [head = ''] = glob.toLowerCase().split('*', 1);
      const filed = patterns.byHead.get(head) ?? [];
      filed.push({ fits: compileGlob(glob), silence });
      patterns.byHead.set(head, filed);
      patterns.headLengths.add(head.length);
      this.#fields.set(field, patterns);
    }
  }
}

function narrowest(match: Match): [Field, string[]] {
  const entries = keysOf(match).flatMap((key) => {
    const globs = patternsOf(match, key);
    // Not `Math.min(...)`: release 0.2 stored silences with more patterns than a call takes arguments.
    const literal = globs.reduce(
      (least, glob) => Math.min(least, glob.replace(/\*+/g, '').length),
      Infinity,
    );
    return globs.length > 0 ? { key, globs, score: BROAD.includes(key) ? 0 : literal } : [];
  });
  const best = maxBy(entries, ({ score }) => score);
  // A match with no keys fits every alert.
  return best ? [best.key, best.globs] : ['rule', ['*']];
}

function valuesFor(field: Field, alert: Alert): string[] {
  if (field === 'alertId') return [alert.id];
  if (field === 'incidentId') return [alert.incident];
  return [...valuesOf(field, alert), ...((field === 'host' && alert.awayHosts?.flat()) || [])];
}

function lookUp<S>({ byHead, headLengths, found }: Patterns<S>, value: string): S[] {
  const known = found.get(value);
  if (known) return known;
  const fitting = new Set<S>();
  for (const length of headLengths) {
    if (length > value.length) continue;
    for (const { fits, silence } of byHead.get(value.slice(0, length)) ?? [])
      if (fits(value)) fitting.add(silence);
  }
  const silences = [...fitting];
  if (found.size >= MAX_REMEMBERED) found.clear();
  found.set(value, silences);
  return silences;
}
