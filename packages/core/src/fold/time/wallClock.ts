import { z } from 'zod';
import { DAY, SECOND } from '../../util/time.ts';

/** Two clocks that differ by less than this are only jittering or slewing, and neither has stepped. */
export const TOLERANCE = 2 * SECOND;
/** An opposite step within this time corrects the first. A later one is a step of its own. */
const UNDO_WITHIN = 7 * DAY;
const MAX_ERAS = 200;

/** A stretch of site time during which the wall clock did not step. */
export const eraSchema = z.object({
  from: z.number(),
  /** Wall time minus site time. */
  offset: z.number(),
  /** The part of `offset` that is known to come from steps, and not from downtime. */
  stepped: z.number(),
  /** No monotonic clock ran through the jump that began it, so part of that may have been downtime. */
  unmeasured: z.boolean().optional(),
});
type Era = z.infer<typeof eraSchema>;

/** Why a jump cannot be downtime: a monotonic clock ran through it, or it went back. */
export type JumpProof = 'measured' | 'backward' | 'none';

/** A stretch that was dated by a wrong clock. Its times are wall times. */
export interface MisdatedPeriod {
  /** The site time at which it began. Unknown where release 0.1 dated it. */
  began?: number;
  dated: { from: number; to: number };
  truly: { from: number; to: number };
}

export interface ClockStep {
  /** How far the wall clock jumped. Negative is back. */
  by: number;
  /** The part of that which cannot have been downtime. */
  measured: number;
  /** Set if the step takes back earlier ones, which shows that they were wrong. */
  undoes?: MisdatedPeriod;
}

/** Converts between site time, on which deadlines run, and the wall time that people are shown. */
export class WallClock {
  constructor(readonly eras: Era[] = []) {}

  get offset(): number {
    return this.eras.at(-1)?.offset ?? 0;
  }

  /** What the clock said at a site time. Nothing is shown as later than what followed it. */
  toWall(time: number): number {
    let latest = Infinity;
    for (let index = this.eras.length - 1; ; index--) {
      const era = this.eras[index];
      if (!era || time >= era.from) return Math.min(time + (era?.offset ?? 0), latest);
      latest = Math.min(latest, era.from + era.offset);
    }
  }

  /** A wall time that a step skipped becomes the moment of that step. */
  toSite(wall: number): number {
    let latest = Infinity;
    for (let index = this.eras.length - 1; ; index--) {
      const era = this.eras[index];
      if (!era || wall >= era.from + era.offset) return Math.min(wall - (era?.offset ?? 0), latest);
      latest = era.from;
    }
  }

  step(now: number, by: number, proof: JumpProof): ClockStep {
    const { eras } = this;
    const { offset: before = 0, stepped = 0 } = eras.at(-1) ?? {};
    const offset = before + by;
    const index = this.#undoneBy(now, by);
    const wrong = eras[index];
    if (!wrong) {
      const measured = proof === 'none' ? 0 : by;
      this.#add({
        from: now,
        offset,
        stepped: stepped + measured,
        unmeasured: proof !== 'measured',
      });
      return { by, measured };
    }

    const undone = eras.splice(index);
    const { offset: right = 0, stepped: rightStepped = 0 } = eras.at(-1) ?? {};
    const undoes = {
      began: wrong.from,
      dated: { from: wrong.from + wrong.offset, to: now + before },
      truly: { from: Math.min(wrong.from + right, now + offset), to: now + offset },
    };
    // A corrected clock seldom lands exactly where it was. The remainder counts as a step if a monotonic clock
    // ran through every jump or it is backward, and otherwise as the downtime of a reboot.
    const allMeasured = proof === 'measured' && !undone.some(({ unmeasured }) => unmeasured);
    const leftOver = allMeasured || offset < right ? offset - right : 0;
    if (offset !== right)
      this.#add({ from: now, offset, stepped: rightStepped + leftOver, unmeasured: !allMeasured });
    return { by, measured: rightStepped + leftOver - stepped, undoes };
  }

  isReturn(now: number, by: number): boolean {
    return this.#undoneBy(now, by) >= 0;
  }

  /** The first of the eras that a step takes back, or -1. A clock that is put right seldom lands exactly. */
  #undoneBy(now: number, by: number): number {
    const { eras, offset } = this;
    const misses = eras.map(({ from }, n) =>
      now - from < UNDO_WITHIN ? Math.abs(offset + by - (eras[n - 1]?.offset ?? 0)) : Infinity,
    );
    const nearest = Math.min(...misses);
    return nearest <= Math.abs(by) / 10 ? misses.lastIndexOf(nearest) : -1;
  }

  #add(era: Era): void {
    const { eras } = this;
    if (eras.push(era) <= MAX_ERAS) return;
    const jumps = eras.map(({ offset }, n) => Math.abs(offset - (eras[n - 1]?.offset ?? 0)));
    eras.splice(jumps.indexOf(Math.min(...jumps.slice(0, -1))), 1);
  }
}
