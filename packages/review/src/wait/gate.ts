import {
  groupBy,
  HEALTH_BY_PHASE,
  isAmiss,
  isMachine,
  patternsOf,
  PollWriter,
  reasonFor,
  SECOND,
  Subject,
  sumBy,
  unique,
  Writer,
  type Alert,
  type Fault,
  type Match,
  type Policy,
  type Reading,
  type Resource,
  type Site,
  type Timing,
} from '@stallwatch/core';
import { evidenceOf, Fold, nameOf, RULE_NAMES } from '@stallwatch/rules';
import { VENDORS, type SourceType } from '@stallwatch/sources';
import { misses, select, thingsIn, type Thing } from '../names/selection.ts';
import { Dependencies, culpritIn, isRead } from '../why/tree.ts';
import { lastSubmitted } from './lastSubmitted.ts';

/** How long all must stay up. A scheduler takes a moment to show a change, and a task to crash. */
const SETTLE = 5 * SECOND;

const NAMING_KEYS = [
  ['model', 'model'],
  ['namespace', 'namespace'],
  ['name', 'application'],
  ['host', 'hypervisor'],
  ['zone', 'zone'],
  ['id', 'record'],
] as const;

export { THING_KEYS, thingKeysOf } from '../names/selection.ts';

export interface GatePoll {
  source: { name: string; site: string; type: SourceType };
  poll: { timing: Timing } & (
    { reading: Reading; ageMs?: number; fault?: undefined } | { fault: Fault }
  );
}

/** Something that is not up yet. */
export interface Outstanding {
  subject: Alert['subject'];
  /** What holds it up, in its witness's words, and since when. */
  stage: string;
  since: string | null;
  /** What the rules make of it, or of what it waits on, and when that would be an alert. */
  why: string | null;
  dueAt: string | null;
}

export interface Progress {
  /** How many machines, units and jobs are up, out of `total`. */
  up: number;
  total: number;
  /** The slowest first. */
  outstanding: Outstanding[];
  alerts: Alert[];
  settled: boolean;
}

/** Runs polls through the rules, and tells how far the things that a matcher picks have come. It does no I/O. */
export class Gate {
  readonly #sites = new Map<string, { fold: Fold; writer: Writer }>();
  readonly #writers = new Map<string, PollWriter>();
  /** By the monotonic clock: when each source's last good poll began, and since when all has been up. */
  readonly #readAt = new Map<string, number>();
  #upSince: number | undefined;
  #now = 0;

  /** `first` has a poll of each source, so that the rules see them all at once. */
  constructor(
    private readonly match: Match,
    policy: Policy,
    first: GatePoll[],
    /** Trouble that has lasted this long fails the wait, whatever its rule's deadline. */
    private readonly patience?: number,
  ) {
    for (const one of first) this.take(one);
    const { at = 0, clock } = first.at(-1)?.poll.timing ?? {};
    for (const { fold, writer } of this.#sites.values())
      fold.apply(writer.stamp({ type: 'configured', policy }, at, clock));
  }

  take({ source: { name, site, type }, poll }: GatePoll): void {
    const { at, clock, tookMs } = poll.timing;
    const { fold, writer } = this.#sites.get(site) ?? {
      fold: new Fold(site, VENDORS),
      writer: new Writer(site, 'wait'),
    };
    this.#sites.set(site, { fold, writer });
    const poller = { source: name, system: type.system, witness: type.witness, startedAt: at };
    const polls =
      this.#writers.get(name) ?? new PollWriter(new Writer(site, `source ${name}`), poller);
    this.#writers.set(name, polls);
    for (const event of poll.fault
      ? polls.failed(poll.fault, poll.timing)
      : polls.read(lastSubmitted(poll.reading), poll.timing))
      fold.apply(event);
    this.#now = Math.max(this.#now, clock?.uptime ?? at);
    if (!poll.fault) this.#readAt.set(name, (clock?.uptime ?? at) - (poll.ageMs ?? tookMs));
  }

  /** What later polls must read: the scopes of each source that hold anything awaited, and whether machines matter. */
  reach(): { scopes: Map<string, string[]>; needsMachines: boolean } {
    const subjects = [...this.#sites.values()].flatMap(({ fold: { site } }) =>
      this.#subjectsIn(site).map((one) => ({ site, lead: one.lead })),
    );
    const scopes = [...groupBy(subjects, ({ lead }) => lead.source)].map(
      ([source, some]) =>
        [
          source,
          unique(
            some.flatMap(({ site, lead }) =>
              isMachine(lead) && lead.layer === 'node' ? [] : (site.scopeName(lead) ?? []),
            ),
          ),
        ] as const,
    );
    return {
      scopes: new Map(scopes),
      needsMachines: subjects.some(({ lead }) => isMachine(lead) || lead.host !== undefined),
    };
  }

  /** A sentence for each pattern that fits nothing. */
  misses(): string[] {
    return misses(
      [...this.#sites.values()].flatMap(({ fold }) => thingsWithAliases(fold.site)),
      this.match,
    );
  }

  /** Call after each poll. */
  progress(): Progress {
    const all = [...this.#sites.values()].map(({ fold: { site, engine } }) => {
      const subjects = this.#subjectsIn(site);
      const dependencies = new Dependencies(engine);
      const late = subjects.flatMap((subject) => {
        const record = holdUpOf(site, subject);
        return record ? { subject, record } : [];
      });
      // Trouble with a host or a dependency counts only for a subject that is not up yet.
      const verdicts = unique([
        ...subjects.map((one) => dependencies.verdictOn(one)),
        ...dependencies.verdictsUnder(late.map(({ subject }) => subject)),
      ]);
      return {
        subjects,
        late,
        alerts: verdicts.flatMap((one) => [
          ...one.alerts,
          // A team's rule says how long a normal state may last, such as a backup that runs. Patience does not shorten that.
          ...one.overdue(this.patience).filter(({ rule }) => RULE_NAMES.includes(rule)),
        ]),
        outstanding: late.map((one) => describe(site, dependencies, one)),
      };
    });
    const subjects = all.flatMap((one) => one.subjects);
    const total = subjects.filter(isCounted).length;
    const outstanding = [
      ...all
        .flatMap((one) => one.outstanding)
        .sort((a, b) => Date.parse(a.since ?? '') - Date.parse(b.since ?? '')),
      ...this.#emptyPatterns(total),
    ];
    const upSince =
      total > 0 && outstanding.length === 0 ? (this.#upSince ?? this.#now) : undefined;
    this.#upSince = upSince;
    return {
      up: total - sumBy(all, ({ late }) => late.filter(({ subject }) => isCounted(subject)).length),
      total,
      outstanding,
      alerts: all.flatMap(({ alerts }) => alerts),
      settled:
        upSince !== undefined &&
        subjects.every(({ lead }) => (this.#readAt.get(lead.source) ?? 0) >= upSince + SETTLE),
    };
  }

  /** The patterns that fit nothing which should run. Otherwise `name=web,db` would pass with only web up. */
  #emptyPatterns(total: number): Outstanding[] {
    return NAMING_KEYS.flatMap(([key, kind]) => {
      const patterns = [this.match[key] ?? []].flat();
      const hasAny = (pattern: string): boolean =>
        patterns.length === 1
          ? total > 0
          : [...this.#sites.values()].some(({ fold }) =>
              this.#subjectsIn(fold.site, { ...this.match, [key]: pattern }).some(isCounted),
            );
      return patterns
        .filter((pattern) => !hasAny(pattern))
        .map((name) => ({
          subject: { id: `${key}=${name}`, name, kind, source: '', scope: null },
          ...{
            stage: 'has no machine, unit or job that should run',
            since: null,
            why: null,
            dueAt: null,
          },
        }));
    });
  }

  /** What the matcher picks, with all that belongs to it. What is not meant to run counts only if it is named. */
  #subjectsIn(site: Site, match = this.match): Subject[] {
    const names = [match.name ?? []].flat().map((name) => name.toLowerCase());
    // A component that only shares a job's name or labels must not hold that job up.
    const picked = select(thingsWithAliases(site), match).filter(
      ({ of }) => of.lead.role !== 'component' || (match.kind ?? match.id) !== undefined,
    );
    const hasExactId = patternsOf(match, 'id').some((id) => !id.includes('*'));
    const named = new Set(
      picked
        .filter(
          ({ evidence }) =>
            hasExactId || evidence.some(({ name }) => names.includes(name.toLowerCase())),
        )
        .map(({ of }) => of),
    );
    const found = new Map(picked.map(({ of }) => [of.lead.id, of]));
    // The loop also visits what is added while it runs.
    for (const id of found.keys()) {
      for (const child of site
        .dependents(id)
        .filter(
          ({ parent, subject, phase }) =>
            (parent === id || (match.host && phase !== 'finished')) && subject !== id,
        )) {
        const subject = Subject.of(site, child);
        if (subject && !found.has(subject.lead.id)) found.set(subject.lead.id, subject);
      }
    }
    return [...found.values()].filter((one) => named.has(one) || !isIdle(one.lead));
  }
}

/** The site's things, in which a job also answers to its name without its namespace. */
const thingsWithAliases = (site: Site): Thing[] =>
  thingsIn(site).map((thing) => {
    const { role, ref } = thing.of.lead;
    if (role === 'workload' && ref)
      thing.evidence.push({ ...evidenceOf(site, thing.of.lead), name: ref });
    return thing;
  });

/** A workload whose replicas have alerts of their own is counted by those. */
const isCounted = ({ lead }: Subject): boolean =>
  lead.role === 'workload' ? !lead.permanent : lead.role === 'machine' || lead.role === 'replica';

/** Whether it is not meant to run. A finished job is not idle, since its end is what was waited for. */
const isIdle = (record: Resource): boolean =>
  HEALTH_BY_PHASE[record.phase] === 'well' &&
  record.phase !== 'running' &&
  !(record.role === 'workload' && record.phase === 'finished');

/** The record that best shows why a subject is not up. Only its lead has to be readable: other witnesses are skipped. */
function holdUpOf(site: Site, subject: Subject): Resource | undefined {
  const { lead } = subject;
  if (!isRead(site, lead) || isIdle(lead)) return lead;
  if (!subject.isMachine) return culpritIn(site, subject);
  const amiss = subject.records.filter((one) => isRead(site, one) && isAmiss(one));
  return (
    amiss.find(({ phase }) => phase === 'failed') ??
    amiss.find(({ witness }) => witness === 'provider') ??
    amiss[0]
  );
}

function describe(
  site: Site,
  dependencies: Dependencies,
  { subject, record }: { subject: Subject; record: Resource },
): Outstanding {
  // A model or an application gives only its own trouble, since its parts are listed with theirs.
  const verdicts = isCounted(subject)
    ? dependencies.verdictsUnder([subject])
    : [dependencies.verdictOn(subject)];
  const [pending] = verdicts.flatMap((verdict) => verdict.pending);
  return {
    subject: nameOf(site, subject),
    stage: isRead(site, record) ? reasonFor(record) : `${record.source} cannot be read`,
    since: evidenceOf(site, record).since,
    why: pending ? [pending.summary, pending.cause].filter(Boolean).join(' ') : null,
    dueAt: pending?.dueAt ?? null,
  };
}
