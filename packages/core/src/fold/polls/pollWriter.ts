import type { Coverage, Event, Fault, PollContents, Stamp, Writer } from '../../model/events.ts';
import type { Observation } from '../../model/observation.ts';
import type { Witness } from '../../model/resource.ts';
import { RELEASE } from '../../upgrades/release.ts';
import { chunks, same } from '../../util/collections.ts';
import { HOUR } from '../../util/time.ts';
import { isHeldBy, unreadParts } from './parts.ts';

/** Everything that one poll of a source found. */
export interface Reading extends Omit<PollContents, 'removed'> {
  coverage: Coverage;
  incomplete: boolean;
}

export interface Poller {
  source: string;
  system: string;
  witness: Witness;
  startedAt: number;
}

export interface Timing extends Stamp {
  tookMs: number;
  nextInMs: number;
}

const FULL_POLL_EVERY = HOUR;
/** A character takes up to three bytes, so an event stays under Kafka's default limit of 1 MB. */
const CHARACTERS_PER_EVENT = 300_000;

const NOTHING: PollContents = { observed: [], removed: [], unknown: [], excluded: [] };

/** Turns one source's readings into events: a full poll at first and now and then, else differences. */
export class PollWriter {
  #known = new Map<string, Observation>();
  #excluded = new Set<string>();
  /** What the last full poll could not read. Once it can be read, only a full poll can show what was deleted there. */
  #blindSpots: string[] = [];
  #lastPoll: number | undefined;
  #full = { seq: 0, at: 0 };
  /** The last poll, for `resend`, unless it failed. It shares its records with `#known`, so it costs little. */
  #last: { reading: Reading; timing: Timing } | undefined;

  constructor(
    private readonly writer: Writer,
    private readonly poller: Poller,
  ) {}

  /** Makes the next poll a full one. Call when an append fails, since any part of it may be in the log. */
  startAfresh(): void {
    this.#lastPoll = undefined;
  }

  /** Gives the last poll again in full, for a fold that had to ignore one. The vendor is not asked again. */
  resend(ignored: { writer: string; seq: number }): Event[] {
    if (ignored.writer !== this.writer.id || ignored.seq < this.#full.seq) return [];
    this.startAfresh();
    return this.#last ? this.read(this.#last.reading, this.#last.timing) : [];
  }

  failed(fault: Fault, { at, clock, ...timing }: Timing): Event[] {
    this.#last = undefined;
    const payload = { type: 'poll-failed', ...this.poller, ...timing, ...fault } as const;
    return [this.writer.stamp(payload, at, clock)];
  }

  underWay(progress: string, { at, clock, ...timing }: Timing): Event[] {
    return [
      this.writer.stamp({ type: 'poll-progress', ...this.poller, ...timing, progress }, at, clock),
    ];
  }

  read(reading: Reading, stamped: Timing): Event[] {
    const { at, clock, ...timing } = stamped;
    const time = clock?.uptime ?? at;
    const blindSpots = blindSpotsOf(reading);
    const full =
      this.#lastPoll === undefined ||
      time - this.#full.at >= FULL_POLL_EVERY ||
      this.#blindSpots.some((spot) => !blindSpots.has(spot));
    if (full) {
      this.#full = { seq: this.writer.seq + 1, at: time };
      this.#known.clear();
      this.#excluded.clear();
      this.#blindSpots = [...blindSpots];
    }
    const parts = split(this.#differences(reading));
    const closing = parts.pop() ?? NOTHING;
    const { source } = this.poller;
    const events = parts.map((part) =>
      this.writer.stamp({ type: 'poll-part', source, ...part }, at, clock),
    );
    events.push(
      this.writer.stamp(
        {
          type: 'poll',
          ...this.poller,
          ...timing,
          ...closing,
          coverage: reading.coverage,
          parts: parts.length,
          continues: full ? undefined : this.#lastPoll,
          incomplete: reading.incomplete || undefined,
          release: RELEASE,
        },
        at,
        clock,
      ),
    );
    this.#lastPoll = this.writer.seq;
    const observed = reading.observed.map((one) => this.#known.get(one.id) ?? one);
    this.#last = { reading: { ...reading, observed }, timing: stamped };
    return events;
  }

  #differences(reading: Reading): PollContents {
    const listed = new Set([...reading.observed.map(({ id }) => id), ...reading.unknown]);
    const unread = unreadParts(reading.coverage);
    const removed = [...this.#known.values()]
      .filter((one) => !reading.incomplete && !listed.has(one.id) && !isHeldBy(unread, one))
      .map(({ id }) => id);
    const observed = reading.observed.filter((one) => !same(one, this.#known.get(one.id)));
    const excluded = reading.excluded.filter((id) => !this.#excluded.has(id));

    for (const id of removed) this.#known.delete(id);
    for (const one of observed) this.#known.set(one.id, one);
    this.#excluded = new Set(reading.excluded);
    return { observed, removed, excluded, unknown: reading.unknown };
  }
}

const blindSpotsOf = (reading: Reading): Set<string> =>
  new Set([
    ...unreadParts(reading.coverage),
    ...reading.unknown,
    ...(reading.incomplete ? ['*'] : []),
  ]);

function split(contents: PollContents): PollContents[] {
  const weigh = (item: unknown): number => JSON.stringify(item).length;
  const runs = <T>(items: T[]): T[][] => chunks(items, CHARACTERS_PER_EVENT, weigh);
  const parts = [
    ...runs(contents.observed).map((observed) => ({ ...NOTHING, observed })),
    ...runs(contents.removed).map((removed) => ({ ...NOTHING, removed })),
    ...runs(contents.unknown).map((unknown) => ({ ...NOTHING, unknown })),
    ...runs(contents.excluded).map((excluded) => ({ ...NOTHING, excluded })),
  ];
  return parts.length <= 4 && weigh(contents) <= CHARACTERS_PER_EVENT ? [contents] : parts;
}
