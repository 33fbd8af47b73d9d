import {
  groupBy,
  isMachine,
  patternsOf,
  PollWriter,
  project,
  SECOND,
  Subject,
  troubleKeyOf,
  unique,
  Writer,
  type Coverage,
  type Event,
  type Fault,
  type Policy,
  type Reading,
  type Timing,
} from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { VENDORS, type SourceType } from '@stallwatch/sources';
import { misses, type Thing } from '../names/selection.ts';
import { thingsWithAliases } from './aliases.ts';
import { Arrival, canEnd } from './arrival.ts';
import { Hopeless } from './hopeless.ts';
import { asPromoted, lastSubmitted, withDispatchedRuns, withRunsApart } from './readings.ts';
import { withoutRecord, type Awaited, type Goal, type Progress } from './progress.ts';
import { Teardown } from './teardown.ts';

/** How long all must stay as asked. A scheduler takes a moment to show a change, and a task to crash. */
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
export {
  UNTILS,
  type Awaited,
  type Goal,
  type Outstanding,
  type Progress,
  type Until,
} from './progress.ts';

export interface GatePoll {
  source: { name: string; site: string; type: SourceType };
  poll: { timing: Timing } & (
    { reading: Reading; ageMs?: number; fault?: undefined } | { fault: Fault }
  );
}

interface Watched {
  fold: Fold;
  writer: Writer;
  judge: Arrival | Teardown;
  /** Making them takes a pass over all records, so they are kept until the next poll. */
  things?: Thing[];
}

interface Polled {
  site: string;
  writer: PollWriter;
  hopeless: Hopeless;
  /** By the monotonic clock, when its last good poll began. */
  readAt: number;
  /** The last poll failed, or left something out. */
  isPartial: boolean;
}

/** Runs polls through the rules, and tells how far the things that a matcher picks have come. It does no I/O. */
export class Gate {
  readonly #sites = new Map<string, Watched>();
  readonly #sources = new Map<string, Polled>();
  /** By the monotonic clock: since when nothing has been outstanding. */
  #thereSince: number | undefined;
  #now = 0;

  /** `first` has a poll of each source, so that the rules see them all at once. */
  constructor(
    private readonly goal: Goal,
    policy: Policy,
    first: GatePoll[],
  ) {
    for (const one of first) this.#take(one, ({ site }, event) => project(site, event));
    const { at = 0, clock } = first.at(-1)?.poll.timing ?? {};
    for (const { fold, writer } of this.#sites.values())
      fold.apply(writer.stamp({ type: 'configured', policy }, at, clock));
  }

  take(poll: GatePoll): void {
    this.#take(poll, (fold, event) => fold.apply(event));
  }

  #take(
    { source: { name, site, type }, poll }: GatePoll,
    apply: (fold: Fold, event: Event) => unknown,
  ): void {
    const { at, clock, tookMs } = poll.timing;
    const watched = this.#sites.get(site) ?? this.#watch(site);
    const { fold } = watched;
    watched.things = undefined;
    const poller = { source: name, system: type.system, witness: type.witness, startedAt: at };
    const source = this.#sources.get(name) ?? {
      ...{ site, readAt: 0, isPartial: false },
      writer: new PollWriter(new Writer(site, `source ${name}`), poller),
      hopeless: new Hopeless(type.witness),
    };
    this.#sources.set(name, source);
    const events = poll.fault
      ? source.writer.failed(poll.fault, poll.timing)
      : source.writer.read(source.hopeless.mark(this.#asItBears(poll.reading)), poll.timing);
    for (const event of events) apply(fold, event);
    this.#now = Math.max(this.#now, clock?.uptime ?? at);
    source.isPartial = mayHideMatches(poll);
    if (!poll.fault) source.readAt = (clock?.uptime ?? at) - (poll.ageMs ?? tookMs);
  }

  /** What later polls must read: the scopes of each source that hold anything awaited, and whether machines matter. */
  reach(): { scopes: Map<string, string[]>; needsMachines: boolean; canEnd: boolean } {
    const all = [...this.#sites.values()].flatMap(({ fold: { site }, judge }) =>
      judge.picked().map(({ subject }) => ({ site, subject, lead: subject.lead })),
    );
    const scopes = [...groupBy(all, ({ lead }) => lead.source)].map(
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
      needsMachines: all.some(({ lead }) => isMachine(lead) || lead.host !== undefined),
      canEnd: all.some(({ subject }) => canEnd(subject)),
    };
  }

  /** A sentence for each pattern that fits nothing. */
  misses(): string[] {
    const { match } = this.goal;
    return misses(
      [...this.#sites.values()].flatMap((watched) => this.#thingsOf(watched)),
      match,
    );
  }

  /** Call after each poll. */
  progress(): Progress {
    const { until, count = 0 } = this.goal;
    const things = [...this.#sites.values()].flatMap(({ judge }) => judge.awaited());
    const counted = things.filter((one) => one.isCounted);
    const lacking = until === 'gone' ? this.#partlyRead() : this.#lacking(things);
    const outstanding = [
      ...things
        .flatMap((one) => one.outstanding ?? [])
        .sort((a, b) => Date.parse(a.since ?? '') - Date.parse(b.since ?? '')),
      ...lacking.flatMap((one) => one.outstanding ?? []),
    ];
    const awaited = [...things, ...lacking];
    const alerts = [
      ...groupBy(
        awaited.flatMap((one) => one.alerts),
        troubleKeyOf,
      ).values(),
    ].flatMap((same) => same.slice(0, 1));

    const isThere = outstanding.length === 0 && (until === 'gone' || counted.length > 0);
    const since = isThere ? (this.#thereSince ?? this.#now) : undefined;
    this.#thereSince = since;
    const vouching =
      until === 'gone' ? [...this.#sources.keys()] : things.map(({ subject }) => subject.source);
    return {
      up: counted.filter((one) => !one.outstanding).length,
      total: Math.max(counted.length, count),
      ...{ outstanding, alerts, awaited },
      hasFailed: alerts.length > 0 || outstanding.some(({ final }) => final),
      settled:
        since !== undefined &&
        vouching.every((name) => (this.#sources.get(name)?.readAt ?? 0) >= since + SETTLE),
    };
  }

  #watch(site: string): Watched {
    const fold = new Fold(site, VENDORS);
    const judge =
      this.goal.until === 'gone'
        ? new Teardown(fold, this.goal)
        : new Arrival(fold, this.goal, () => this.#thingsOf(watched));
    const watched: Watched = { fold, judge, writer: new Writer(site, 'wait') };
    this.#sites.set(site, watched);
    return watched;
  }

  #thingsOf(watched: Watched): Thing[] {
    return (watched.things ??= thingsWithAliases(watched.fold.site, this.goal.match));
  }

  /** A reading, as it bears on the goal. */
  #asItBears(reading: Reading): Reading {
    const { match, until } = this.goal;
    if (until === 'gone') return reading;
    const names = [...patternsOf(match, 'name'), ...patternsOf(match, 'id')];
    const withRuns = until === 'done' ? withDispatchedRuns(reading) : reading;
    const submitted = lastSubmitted(withRunsApart(withRuns, names));
    return until === 'promotable' ? asPromoted(submitted) : submitted;
  }

  /** What should be there and is not. Otherwise `name=web name=db` would pass with only web up. */
  #lacking(things: Awaited[]): Awaited[] {
    const { match, count = 0 } = this.goal;
    const found = things.filter((one) => one.isCounted).length;
    const empty = NAMING_KEYS.flatMap(([key, kind]) => {
      const patterns = patternsOf(match, key);
      const hasAny = (pattern: string): boolean =>
        patterns.length === 1
          ? found > 0
          : [...this.#sites.values()].some(
              ({ judge }) => judge instanceof Arrival && judge.hasAny({ ...match, [key]: pattern }),
            );
      return patterns
        .filter((pattern) => !hasAny(pattern))
        .map((name) =>
          absent(
            { id: `${key}=${name}`, name, kind },
            'has no machine, unit or job that should run',
          ),
        );
    });
    const stage = `only ${found} of the machines, units and jobs exist. What a quota refuses leaves no record`;
    return found >= count
      ? empty
      : [...empty, absent({ id: 'count', name: String(count), kind: 'count' }, stage)];
  }

  /** What cannot be read is not known to be gone. */
  #partlyRead(): Awaited[] {
    return [...this.#sources].flatMap(([name, { site, isPartial }]) => {
      const { fold } = this.#sites.get(site) ?? {};
      const subject = isPartial && fold && Subject.of(fold.site, fold.site.sourceRecord(name));
      if (!subject) return [];
      const verdict = fold.engine.verdictOn(subject);
      const alerts = [...verdict.alerts, ...verdict.overdue(this.goal.patience)];
      return {
        ...absent({ id: subject.lead.id, name, kind: 'source' }, 'not all of it can be read'),
        alerts,
      };
    });
  }
}

/** Whether something that matches could be in what a poll failed to read. A scope for which `isHarmless` holds does not count. */
export function mayHideMatches(
  poll: GatePoll['poll'],
  isHarmless: (scope: Coverage['unread'][number]) => boolean = () => false,
): boolean {
  if (poll.fault) return true;
  const { coverage, incomplete } = poll.reading;
  return incomplete || coverage.badRecords !== undefined || !coverage.unread.every(isHarmless);
}

function absent(what: { id: string; name: string; kind: string }, stage: string): Awaited {
  const subject = { ...what, source: '', scope: null };
  return { subject, isCounted: false, outstanding: withoutRecord(subject, stage), alerts: [] };
}
