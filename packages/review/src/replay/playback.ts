import {
  instantSchema,
  PollWriter,
  readHeartbeats,
  SECOND,
  uptimeSchema,
  witnessSchema,
  Writer,
  type Event,
  type Payload,
  type Policy,
  type Stamp,
  type Witness,
} from '@stallwatch/core';
import { exceededJsonLimit, faultOf, tryParseJson } from '@stallwatch/runtime';
import { read, SOURCE_TYPES, typeOf } from '@stallwatch/sources';
import { z } from 'zod';
import { MAX_GAP, RecordingClock } from './recordingClock.ts';

const lineSchema = z
  .object({
    at: z.iso.datetime({ offset: true }).transform(Date.parse).pipe(instantSchema),
    clock: uptimeSchema.optional(),
    source: z.string().min(1).max(200),
    type: z.enum([...SOURCE_TYPES.map(({ system }) => system), 'heartbeat']),
    witness: witnessSchema.exclude(['agent']).optional(),
    site: z.string().min(1).optional(),
    /** When the next poll was expected. */
    nextInMs: z.int().min(0).optional(),
    data: z.unknown().optional(),
    error: z.string().nullish(),
    hint: z.string().optional(),
  })
  .refine(
    ({ data, error }) => data !== undefined || typeof error === 'string',
    'it has neither `data` nor `error`',
  );
type Line = z.infer<typeof lineSchema>;

export interface SourceOutline {
  name: string;
  site: string;
  witness?: Witness;
  include?: string[];
  exclude?: string[];
}

/** Turns a recording's lines into the events that the running services would have logged. */
export class Playback {
  /** How many lines were skipped, and why the first few were. */
  readonly skipped = { lines: 0, reasons: [] as string[] };
  /** The most malformed records that one poll had, by source. */
  readonly malformed = new Map<string, number>();
  polls = 0;
  readonly #sites = new Map<string, { writer: Writer; listening: boolean }>();
  readonly #pollers = new Map<string, { writer: PollWriter; uptime: number }>();
  readonly #clock = new RecordingClock();
  #number = 0;

  constructor(
    private readonly policy: Policy,
    private readonly sources: SourceOutline[] = [],
  ) {}

  /** The next lines, if given, help to tell a line with a wrong time from a gap in the recording. */
  eventsFor(text: string, upcoming: string[] = []): Event[] {
    this.#number++;
    if (text.trim() === '') return [];
    const json = tryParseJson(text);
    const { data: line, error } = lineSchema.safeParse(json);
    if (!line)
      return this.#skip(
        json === undefined
          ? `it ${exceededJsonLimit(text) ?? 'is not JSON'}`
          : error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '),
      );
    const placed = this.#clock.place(line, upcoming);
    if (!placed) return this.#skip('it is earlier than the line before');
    const { at, clock, upSince, stepped } = placed;
    this.polls++;

    const configured = this.sources.find(({ name }) => name === line.source);
    const name = configured?.site ?? line.site ?? 'default';
    const known = this.#sites.get(name);
    const site = known ?? { writer: new Writer(name, 'replay'), listening: false };
    this.#sites.set(name, site);
    const stamp = (payload: Payload, { writer } = site): Event => writer.stamp(payload, at, clock);
    // A site's wall clock follows only its ticks.
    const events = stepped
      ? [...this.#sites.values()].map((one) => stamp({ type: 'tick', upSince }, one))
      : [];
    if (!known) events.push(stamp({ type: 'configured', policy: this.policy }));

    if (line.type === 'heartbeat') {
      const { beats, errors } = readHeartbeats(line.data);
      this.#noteMalformed(line.source, errors.length);
      site.listening = true;
      events.push(stamp({ type: 'heartbeats', upSince, beats }));
    } else {
      events.push(...this.#poll(name, { ...line, at, clock }, configured));
      if (site.listening) events.push(stamp({ type: 'heartbeats', upSince, beats: [] }));
    }
    return [...events, stamp({ type: 'tick', upSince })];
  }

  #poll(
    site: string,
    line: Line & Required<Stamp>,
    configured: SourceOutline | undefined,
  ): Event[] {
    const { source, at, clock } = line;
    const { uptime } = clock;
    const type = typeOf({ type: line.type, witness: line.witness ?? configured?.witness });
    const id = `replay ${site} ${source}`;
    const last = this.#pollers.get(id);
    const writer =
      last?.writer ??
      new PollWriter(new Writer(site, id), {
        source,
        system: type.system,
        witness: type.witness,
        startedAt: at,
      });
    this.#pollers.set(id, { writer, uptime });
    // If the line has no `nextInMs`, estimate the poll interval from the gap since the last one.
    const pace = last ? Math.min(Math.max(uptime - last.uptime, 15 * SECOND), MAX_GAP) : MAX_GAP;
    const timing = { at, clock, tookMs: 0, nextInMs: line.nextInMs ?? pace };
    if (typeof line.error === 'string')
      return writer.failed({ error: line.error.slice(0, 2000), hint: line.hint }, timing);
    try {
      const reading = read(type, line.data, { ...configured, name: source, at });
      this.#noteMalformed(source, reading.coverage.malformed);
      return writer.read(reading, timing);
    } catch (error) {
      this.#skip(faultOf(error).error);
      return writer.failed(faultOf(error), timing);
    }
  }

  #noteMalformed(source: string, records: number): void {
    if (records > (this.malformed.get(source) ?? 0)) this.malformed.set(source, records);
  }

  #skip(reason: string): [] {
    if (++this.skipped.lines <= 5) this.skipped.reasons.push(`line ${this.#number}: ${reason}`);
    return [];
  }
}
