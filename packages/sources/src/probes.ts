// Looks closer at what is not well, as an engineer would next. Every vendor's probes go through this.
import { setMaxListeners } from 'node:events';
import { MINUTE, SECOND } from '@stallwatch/core';
import {
  mapLimited,
  monotonic,
  RemoteError,
  unlessAborted,
  withDeadline,
  type Reply,
} from '@stallwatch/runtime';
import { z } from 'zod';
import { CONCURRENCY } from './rest.ts';
import type { Purpose } from './source.ts';
import { isObject } from './wire.ts';

/** The budget of a poll. What is left over waits for the next. */
const MOST_OF_A_KIND = 10;
const TIME_FOR_A_KIND = 3 * SECOND;
const TIME_FOR_ALL = 8 * SECOND;
/** A collector's poll goes on once no probe has ended for this long. The rest run meanwhile, for its next poll. */
const LONGEST_SILENCE = SECOND;

/** What is on its way is looked at only once it has taken no step for this long. */
export const STANDS_STILL = 3 * MINUTE;

const RETRY_AFTER_FAILURE = 2 * MINUTE;
const RETRY_AFTER_REFUSAL = 30 * MINUTE;

/** One kind of question that a vendor can be asked. */
export interface ProbeKind<Answer = unknown> {
  /** The fields that are kept. It must take its own output, since that is read again from recordings. */
  schema: z.ZodType<Answer>;
  /** For `doctor`, if it is forbidden: which privilege would add what. */
  privilege?: string;
  /** The privilege is for the whole source, so after one is forbidden the others are not tried for a while. */
  isAllOrNone?: boolean;
  /** The most of them at one poll. */
  most?: number;
  /** For what changes by itself, such as a host's free memory: how soon it is read again. Unset, it is read once. */
  maxAge?: number;
}

type Kinds = Record<string, ProbeKind>;
type AnswerOf<Kind extends ProbeKind> = z.infer<Kind['schema']>;

/** What the probes of a poll found, by kind and key. A poll's data has it as `probes`, and so do recordings. */
export type Answers<K extends Kinds> = { [Name in keyof K]?: Record<string, AnswerOf<K[Name]>> };

export interface Probe {
  key: string;
  /** It is read again when this changes, as at a new attempt. */
  version?: string | number | null;
  /** It must change nothing. It gives `undefined` if there is no such thing. */
  read(signal: AbortSignal): Promise<unknown>;
}

/** Gives the answers that there are by now. Put the most urgent probe first, and ask for a kind once in a round. */
export type Look<K extends Kinds> = <Name extends keyof K & string>(
  kind: Name,
  probes: Probe[],
) => Promise<Record<string, AnswerOf<K[Name]>>>;

/** The account may not ask that. */
export class Forbidden extends Error {}

/** For a probe's `read`: the body of a reply, or nothing for a 404. */
export function bodyOf({ status, text }: Reply): string | undefined {
  if (status === 401 || status === 403) throw new Forbidden();
  if (status === 404) return undefined;
  if (status >= 300) throw new RemoteError(`a probe was answered with status ${status}`);
  return text;
}

/** For the `probes` of a vendor's data. An answer that does not fit is left out, and spoils nothing else. */
export function answersSchema<K extends Kinds>(kinds: K): z.ZodType<Answers<K> | undefined> {
  const fitting = (answers: unknown, { schema }: ProbeKind): [string, unknown][] =>
    Object.entries(isObject(answers) ? answers : {}).flatMap(([key, answer]) => {
      const { success, data } = schema.safeParse(answer);
      return success ? [[key, data] as [string, unknown]] : [];
    });
  return z
    .record(z.string(), z.unknown())
    .transform((all) => {
      const entries = Object.entries(kinds)
        .filter(([name]) => all[name] !== undefined)
        .map(([name, kind]) => [name, Object.fromEntries(fitting(all[name], kind))]);
      return Object.fromEntries(entries) as Answers<K>;
    })
    .optional()
    .catch(undefined);
}

interface Entry {
  version: Probe['version'];
  answer?: unknown;
  isForbidden?: boolean;
  dueAt: number;
}

type Ask<K extends Kinds> = (look: Look<K>) => Promise<void>;
type Held = Map<string, Entry>;

/** Asks each question once, within a budget. An answer is kept for as long as each round asks for it. */
export class Prober<K extends Kinds> {
  readonly #entries = new Map<string, Held>();
  /** By kind, for those that are `isAllOrNone`. */
  readonly #forbiddenUntil = new Map<string, number>();
  #isReading = false;

  constructor(
    private readonly kinds: K,
    private readonly purpose?: Purpose,
  ) {}

  /** Runs the probes of one poll. None of them can fail it. `ask` may be called twice, the second time for what is known. */
  async round(signal: AbortSignal, ask: Ask<K>): Promise<Answers<K>> {
    if (this.purpose !== 'watching') return this.#read(signal, ask);
    let timer: NodeJS.Timeout | undefined;
    const answers = this.#isReading
      ? undefined
      : await Promise.race([
          new Promise<undefined>(
            (resolve) => (timer = setTimeout(resolve, LONGEST_SILENCE, undefined)),
          ),
          this.#read(signal, ask, () => timer?.refresh()),
        ]).finally(() => clearTimeout(timer));
    return answers ?? answersTo(ask, (name, probes) => Promise.resolve(this.#held(name, probes)));
  }

  /** For `doctor`: the privileges that the last round lacked. */
  unseen(): string[] {
    return [...this.#entries].flatMap(([name, held]) =>
      [...held.values()].some(({ isForbidden }) => isForbidden)
        ? (this.kinds[name]?.privilege ?? [])
        : [],
    );
  }

  /** For when the account's rights change. */
  forget(): void {
    this.#entries.clear();
    this.#forbiddenUntil.clear();
  }

  async #read(signal: AbortSignal, ask: Ask<K>, onEnded?: () => void): Promise<Answers<K>> {
    const endsAt = monotonic() + TIME_FOR_ALL;
    const unasked = new Set(this.#entries.keys());
    this.#isReading = true;
    const answers = await answersTo(ask, async (name, probes) => {
      const held = this.#held(name, probes);
      this.#entries.set(name, held);
      unasked.delete(name);
      const timeout = Math.min(TIME_FOR_A_KIND, endsAt - monotonic());
      await this.#readDue(name, probes, held, { timeout, signal, onEnded });
      return held;
    }).finally(() => (this.#isReading = false));
    for (const name of unasked) this.#entries.delete(name);
    return answers;
  }

  /** An entry for each probe: the one that is known, unless that is of another version. */
  #held(name: string, probes: Probe[]): Held {
    const held: Held = new Map();
    for (const { key, version } of probes) {
      if (held.has(key)) continue;
      const known = this.#entries.get(name)?.get(key);
      held.set(key, known && known.version === version ? known : { version, dueAt: 0 });
    }
    return held;
  }

  async #readDue(
    name: string,
    probes: Probe[],
    held: Held,
    { timeout, signal, onEnded }: { timeout: number; signal: AbortSignal; onEnded?: () => void },
  ): Promise<void> {
    const kind = this.kinds[name] as ProbeKind;
    const now = monotonic();
    const due = new Map<Entry, Probe>();
    for (const probe of probes) {
      const entry = held.get(probe.key);
      if (entry && entry.dueAt <= now && !due.has(entry)) due.set(entry, probe);
    }
    if (due.size === 0 || timeout <= 0) return;

    // What has never been asked goes ahead of what is asked again, and of those the one that has waited longest.
    const chosen = [...due]
      .sort(([a], [b]) => a.dueAt - b.dueAt)
      .slice(0, kind.most ?? MOST_OF_A_KIND);
    await withDeadline({ host: name, timeout, hint: '', signal }, (inTime) => {
      setMaxListeners(0, inTime);
      return mapLimited(chosen, CONCURRENCY, async ([entry, probe]) => {
        const dueAt = this.#forbiddenUntil.get(name) ?? 0;
        if (dueAt > monotonic()) Object.assign(entry, { isForbidden: true, dueAt });
        else if (!inTime.aborted) Object.assign(entry, await outcomeOf(probe, kind, inTime));
        if (entry.isForbidden && kind.isAllOrNone) this.#forbiddenUntil.set(name, entry.dueAt);
        onEnded?.();
      });
    });
  }
}

async function answersTo<K extends Kinds>(
  ask: Ask<K>,
  entriesFor: (name: string, probes: Probe[]) => Promise<Held>,
): Promise<Answers<K>> {
  const answers = new Map<string, object>();
  await ask(async (name, probes) => {
    const found = [...(await entriesFor(name, probes))].flatMap(([key, { answer }]) =>
      answer === undefined ? [] : [[key, answer] as const],
    );
    const byKey = Object.fromEntries(found) as Record<string, never>;
    if (found.length > 0) answers.set(name, byKey);
    return byKey;
  });
  return Object.fromEntries(answers) as Answers<K>;
}

/** After a failure, the last answer stands. */
async function outcomeOf(
  probe: Probe,
  { schema, maxAge = Infinity }: ProbeKind,
  signal: AbortSignal,
): Promise<Partial<Entry>> {
  try {
    const answer = schema.safeParse(await unlessAborted(probe.read(signal), signal)).data;
    // A log that is not there yet may come.
    const wait = answer === undefined ? Math.min(maxAge, RETRY_AFTER_REFUSAL) : maxAge;
    return { answer, isForbidden: false, dueAt: monotonic() + wait };
  } catch (error) {
    const isForbidden = error instanceof Forbidden;
    const wait = isForbidden ? RETRY_AFTER_REFUSAL : RETRY_AFTER_FAILURE;
    return { isForbidden, dueAt: monotonic() + wait };
  }
}
