import { z } from 'zod';
import type { EventOf } from '../../model/events.ts';
import type { LiveAgents } from './liveAgents.ts';

export const savedRollSchema = z.object({
  /** Those of the last change to it. */
  number: z.number(),
  at: z.number(),
  keys: z.array(z.string()),
});
type SavedRoll = z.infer<typeof savedRollSchema>;

/**
 * Each gateway's roll, by writer, as the log shows it. An agent is heard for as long as it is on the roll of a gateway
 * that goes on logging. When it comes off one, for whatever reason, `agents` is told when it was last heard.
 */
export class Rolls {
  readonly #byWriter: Map<string, { number: number; at: number; keys: Set<string> }>;

  constructor(
    saved: [string, SavedRoll][],
    private readonly agents: LiveAgents,
  ) {
    this.#byWriter = new Map(
      saved.map(([writer, roll]) => [writer, { ...roll, keys: new Set(roll.keys) }]),
    );
  }

  save(): [string, SavedRoll][] {
    return Array.from(this.#byWriter, ([writer, roll]) => [
      writer,
      { ...roll, keys: [...roll.keys] },
    ]);
  }

  has(key: string): boolean {
    for (const { keys } of this.#byWriter.values()) if (keys.has(key)) return true;
    return false;
  }

  of(writer: string): { at: number; keys: ReadonlySet<string> } | undefined {
    return this.#byWriter.get(writer);
  }

  /**
   * False if a change before this one is missing. That may have taken a dead machine off the roll, so the roll is not
   * renewed until its gateway starts it anew.
   */
  apply({ writer, roll }: Pick<EventOf<'heartbeats'>, 'writer' | 'roll'>, now: number): boolean {
    if (!roll?.number) this.#end(writer, now);
    if (!roll) return true;
    const { number = -1, keys = new Set<string>() } = this.#byWriter.get(writer) ?? {};
    if (roll.number !== number + 1) return false;
    this.#byWriter.set(writer, { number: roll.number, at: now, keys });
    for (const key of roll.joined ?? []) keys.add(key);
    for (const [key, ageMs] of roll.left ?? []) {
      keys.delete(key);
      this.agents.hear(key, now - ageMs);
    }
    return true;
  }

  /** Ends each roll that has not been renewed after `time`. */
  expire(time: number): void {
    for (const [writer, { at }] of this.#byWriter) if (at <= time) this.#end(writer, at);
  }

  #end(writer: string, heardAt: number): void {
    for (const key of this.#byWriter.get(writer)?.keys ?? []) this.agents.hear(key, heardAt);
    this.#byWriter.delete(writer);
  }
}
