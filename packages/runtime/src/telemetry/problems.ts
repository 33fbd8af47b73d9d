import { HOUR } from '@stallwatch/core';
import { monotonic } from '../process/clock.ts';
import { RemoteError } from '../network/network.ts';

/**
 * | Kind     | `/readyz` | People are told            | It ends              |
 * | -------- | --------- | -------------------------- | -------------------- |
 * | fault    | fails     | at once                    | when it is cleared   |
 * | outage   | fails     | if it does not soon pass   | when it is cleared   |
 * | warning  | passes    | if it does not soon pass   | when it is cleared   |
 * | mishap   | passes    | at once                    | after an hour's calm |
 */
type Kind = 'fault' | 'outage' | 'warning' | 'mishap';

export interface Problem {
  /** The part that has it, such as `store`. A new problem replaces any with the same subject. */
  subject: string;
  kind: Kind;
  /** Completes "stallwatch …". */
  title: string;
  /** Why, and what to do. */
  text: string;
}

/** Unlike most failures to write, this one will not pass by itself. */
export class DiskFull extends RemoteError {}

export const isSevere = ({ kind }: Problem): boolean => kind === 'fault' || kind === 'outage';

/** What is wrong with this process itself. The watchdog, `/readyz` and `doctor` all report from here. */
export class Problems {
  readonly #open = new Map<string, { problem: Problem; since: number; lastAt: number }>();
  readonly #endings = new Map<string, string>();

  raise(problem: Problem): void {
    this.#endings.delete(problem.subject);
    const lastAt = monotonic();
    const { since = lastAt } = this.#open.get(problem.subject) ?? {};
    this.#open.set(problem.subject, { problem, since, lastAt });
  }

  /**
   * `ending` is what receivers are told. Give one where "It works again" is not known to be true,
   * as when a failing receiver was removed from the configuration.
   */
  clear(subject: string, ending = 'It works again.'): void {
    if (this.#open.delete(subject)) this.#endings.set(subject, ending);
  }

  /** Clears each problem whose subject is `prefix` and then a name, unless that name is in `kept`. */
  clearAllBut(prefix: string, kept: string[], ending: string): void {
    for (const subject of this.#open.keys())
      if (subject.startsWith(prefix) && !kept.includes(subject.slice(prefix.length)))
        this.clear(subject, ending);
  }

  /** What to tell people of a problem that is no longer listed. Unset if this process never had it. */
  endingOf(subject: string): string | undefined {
    return this.#open.has(subject)
      ? 'It has not happened again for an hour.'
      : this.#endings.get(subject);
  }

  /**
   * Leaves out outages and warnings younger than `minAgeMs`, since they may clear by themselves.
   */
  list(minAgeMs = 0): Problem[] {
    const now = monotonic();
    return [...this.#open.values()]
      .filter(({ problem: { kind }, since, lastAt }) =>
        kind === 'mishap' ? now - lastAt < HOUR : kind === 'fault' || now - since >= minAgeMs,
      )
      .map(({ problem }) => problem);
  }
}
