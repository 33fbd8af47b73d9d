import { MINUTE, TOLERANCE, type Stamp } from '@stallwatch/core';

/** With no line for longer than this, the recorder was not running. */
export const MAX_GAP = 10 * MINUTE;
/** How many lines ahead to look for a sign that a line's time is wrong. */
export const LOOKAHEAD = 8;

const ID = '00000000';

interface Placed extends Required<Stamp> {
  /** Since when the recorder had run without a break. */
  upSince: number;
  /** The recorder's clock stepped just before this line. */
  stepped: boolean;
}

/** Works out how much time really passed between a recording's lines. */
export class RecordingClock {
  /** The newest line's wall time and monotonic time. */
  #last: Stamp | undefined;
  /** Wall time minus the time that has really passed. */
  #offset = 0;
  #upSince = 0;

  /** `upcoming` has the text of the next lines. Returns undefined for a line that is out of order. */
  place(line: Stamp, upcoming: string[]): Placed | undefined {
    const last = this.#last ?? { at: 0 };
    let { at } = line;
    let step = 0;
    if (line.clock && line.clock.id === last.clock?.id) {
      const unexplained = at - last.at - (line.clock.uptime - last.clock.uptime);
      if (Math.abs(unexplained) > TOLERANCE) step = unexplained;
    } else if (at < last.at - MINUTE) {
      const next = timesIn(upcoming);
      if (next.length === 0 || next.some((time) => time >= last.at - MINUTE)) return undefined;
      step = at - last.at - 1;
    } else if (this.#last && at > last.at + MAX_GAP) {
      const isBack = (time: number): boolean =>
        time >= last.at - MINUTE && time < line.at - MAX_GAP;
      if (timesIn(upcoming).some(isBack)) at = last.at;
    }

    this.#offset += step;
    this.#upSince = at - step - last.at > MAX_GAP ? at : Math.max(0, this.#upSince + step);
    if (at >= last.at || step !== 0) this.#last = { at, clock: line.clock };
    const clock = { id: ID, uptime: at - this.#offset };
    return { at, clock, upSince: this.#upSince, stepped: step !== 0 };
  }
}

/** Finds each line's `at` without parsing it, since a line can be many megabytes. */
const timesIn = (lines: string[]): number[] =>
  lines
    .map((text) => Date.parse(/"at"\s*:\s*"([^"]+)"/.exec(text)?.[1] ?? ''))
    .filter((time) => !Number.isNaN(time));
