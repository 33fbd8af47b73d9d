import { MINUTE, same, SECOND } from '@stallwatch/core';
import { monotonic, pause, RemoteError, tryParseJson, waitAtMost } from '@stallwatch/runtime';
import { z } from 'zod';
import { jsonOf } from '../../rest.ts';
import { text } from '../../wire.ts';
import { pathOf, resourceOf, type ListName } from '../lists.ts';
import { keyOf } from '../objects.ts';
import { GUIDE, type Api } from './api.ts';
import { shareEqualValues } from './sharing.ts';

const PAGE = '500';
/**
 * A quiet watch looks just like a dead connection. So we ask the server to end each after this long, and one
 * that outlasts that is dead.
 */
const WATCH_FOR = 45 * SECOND;
/** Events get no bookmarks, so a watch that is resumed often soon has a version that is too old. */
const WATCH_EVENTS_FOR = 15 * MINUTE;
const ENDS_WITHIN = 10 * SECOND;
const ANSWERS_WITHIN = 2 * SECOND;
const ASK_AGAIN_AFTER = MINUTE;

const pageSchema = z.object({
  metadata: z.object({ resourceVersion: z.string().min(1), continue: text }),
  items: z.array(z.unknown()).nullable(),
});

const changeSchema = z.object({
  type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK']),
  object: z.looseObject({ metadata: z.looseObject({ resourceVersion: z.string().min(1) }) }),
});

export interface Kept {
  metadata?: { name?: string; namespace?: string | null };
}

export interface Subscription {
  name: ListName;
  /** Unset for all of them. */
  namespace?: string;
  /** Gives the fields to keep. */
  parse(raw: unknown): Kept;
  onDeleted?(object: Kept): void;
}

/** Our copy of one list. It is listed once, and then follows a watch. If that cannot go on, the next `sync` lists it again. */
export class Reflector {
  objects = new Map<string, Kept>();
  /** By the monotonic clock: when the copy was last shown to be current. */
  confirmedAt = 0;
  /** Whether the account may list it, and not watch it. Unset until the first watch is answered. */
  cannotWatch: Promise<boolean> | undefined;
  #forbiddenAt: number | undefined;
  #version = '';
  /** A list comes in order of name, so this is mostly a sibling of the next. */
  #newest: Kept = {};
  /** The cluster that `#version` is of. Another would take it without complaint, and then send nothing. */
  #cluster = '';
  #isWatched = false;
  /** Ends when the newest watch has been answered, or has had its time for that. */
  #opening: Promise<unknown> | undefined;
  #stop = new AbortController();

  constructor(
    private readonly api: Api,
    readonly subscription: Subscription,
  ) {}

  get isForbidden(): boolean {
    return this.#forbiddenAt !== undefined;
  }

  /** Its watch is open, and yet has neither said anything nor ended when it should have. */
  get hasFallenSilent(): boolean {
    return this.#isWatched && monotonic() - this.confirmedAt > this.#watchLasts + ENDS_WITHIN;
  }

  async sync(signal: AbortSignal): Promise<void> {
    await this.#opening;
    if (this.#isWatched && !this.hasFallenSilent && this.#cluster === this.api.cluster) return;
    if (monotonic() - (this.#forbiddenAt ?? -Infinity) < ASK_AGAIN_AFTER) return;
    this.stop();
    if (!(await this.#list(signal))) return;
    signal.throwIfAborted();
    const stop = (this.#stop = new AbortController());
    this.cannotWatch = new Promise((resolve) => void this.#follow(stop.signal, resolve));
  }

  /** Ends the watch, and has the next `sync` list it again. */
  stop(): void {
    this.#stop.abort();
    this.#isWatched = false;
    this.#forbiddenAt = undefined;
  }

  get #watchLasts(): number {
    return this.subscription.name === 'events' ? WATCH_EVENTS_FOR : WATCH_FOR;
  }

  get #request(): { path: string; fieldSelector?: string } {
    const { name, namespace } = this.subscription;
    return {
      path: pathOf(name, namespace),
      fieldSelector: name === 'events' ? 'type=Warning' : undefined,
    };
  }

  /** Gives false if the account may not. */
  async #list(signal: AbortSignal): Promise<boolean> {
    const { name } = this.subscription;
    const { path, fieldSelector } = this.#request;
    const what = `the list of ${resourceOf(name)}`;
    const objects = new Map<string, Kept>();
    this.#cluster = this.api.cluster;
    let next: string | undefined;
    do {
      const reply = await this.api.get(path, {
        query: { limit: PAGE, continue: next, fieldSelector },
        signal,
      });
      // Releases before 1.21 do not have these two.
      const isNotServed =
        reply.status === 404 && (name === 'cronJobs' || name === 'podDisruptionBudgets');
      if (reply.status === 403 || isNotServed) {
        this.#forbiddenAt = monotonic();
        this.objects.clear();
        return false;
      }
      const { data: page } = pageSchema.safeParse(jsonOf(reply, what, GUIDE));
      if (!page)
        throw new RemoteError(
          `${what} is not a Kubernetes list`,
          'Check that the address is that of an API server.',
        );
      for (const item of page.items ?? []) this.#put(objects, item);
      this.#version = page.metadata.resourceVersion;
      next = page.metadata.continue ?? undefined;
    } while (next);
    this.objects = objects;
    this.confirmedAt = monotonic();
    return true;
  }

  /** Most changes are to fields that are not kept. The old object then stays, and what was made of it stays valid. */
  #put(objects: Map<string, Kept>, raw: unknown): void {
    const object = this.subscription.parse(raw);
    const key = keyOf(object.metadata ?? {});
    const known = this.objects.get(key);
    this.#newest =
      known && same(known, object) ? known : shareEqualValues(object, known ?? this.#newest);
    objects.set(key, this.#newest);
  }

  /** Resumes the watch each time that it ends or is cut, until one is refused, or reports an error such as 410. */
  async #follow(signal: AbortSignal, onAnswer: (isForbidden: boolean) => void): Promise<void> {
    while (!signal.aborted) {
      const began = monotonic();
      if (!(await this.#watch(signal, onAnswer))) return;
      if (monotonic() - began < SECOND) await pause(SECOND, signal);
    }
  }

  /** Gives whether another can go on from where this one ended. */
  async #watch(signal: AbortSignal, onAnswer: (isForbidden: boolean) => void): Promise<boolean> {
    const { path, fieldSelector } = this.#request;
    const [began, lasts] = [monotonic(), this.#watchLasts];
    let mayResume = false;
    let opened = (): void => undefined;
    this.#opening = waitAtMost(ANSWERS_WITHIN, new Promise<void>((done) => (opened = done)));
    const read = async (pieces: AsyncIterable<string>): Promise<void> => {
      signal.throwIfAborted();
      this.#isWatched = mayResume = true;
      onAnswer(false);
      opened();
      for await (const line of linesOf(pieces))
        if (!(mayResume = !signal.aborted && this.#apply(line))) return;
      // One that a proxy has ended early may have been dead.
      if (monotonic() - began >= lasts - ENDS_WITHIN) this.confirmedAt = monotonic();
    };
    const query = {
      ...{ watch: 'true', allowWatchBookmarks: 'true', fieldSelector },
      ...{ resourceVersion: this.#version, timeoutSeconds: String(lasts / SECOND) },
    };
    const reply = await this.api
      .get(path, { query, read, signal, timeout: lasts + ENDS_WITHIN })
      .catch(() => undefined);
    onAnswer(reply?.status === 403);
    opened();
    // Until the next watch is answered, nothing vouches for the copy.
    if (!signal.aborted) this.#isWatched = false;
    return mayResume;
  }

  /** Gives false for an error, or for what cannot be understood, since a change may then have been missed. */
  #apply(line: string): boolean {
    if (line === '') return true;
    const { data: change } = changeSchema.safeParse(tryParseJson(line));
    if (!change) return false;
    const { type, object } = change;
    if (type === 'DELETED') {
      const last = this.subscription.parse(object);
      this.objects.delete(keyOf(last.metadata ?? {}));
      this.subscription.onDeleted?.(last);
    } else if (type !== 'BOOKMARK') this.#put(this.objects, object);
    this.#version = object.metadata.resourceVersion;
    this.confirmedAt = monotonic();
    return true;
  }
}

/** Unlike with `readline`, leaving the loop closes the connection, and a line that was cut off by an error is not given. */
async function* linesOf(pieces: AsyncIterable<string>): AsyncIterable<string> {
  let rest = '';
  for await (const piece of pieces) {
    const lines = piece.split('\n');
    lines[0] = rest + (lines[0] ?? '');
    rest = lines.pop() ?? '';
    yield* lines;
  }
  yield rest;
}
