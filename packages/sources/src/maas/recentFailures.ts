import { messageOf, newStatusIn, type MaasEvent } from './events.ts';
import { imageRefusal } from './images.ts';
import type { Data } from './schema.ts';
import { STATUSES } from './statuses.ts';

const KEPT = 5;

/** Each machine's last few failures, from the event feed. Some tools release a failed machine before a poll can see it. */
export class RecentFailures {
  readonly #eventIds = new Map<string, number[]>();
  /** The machines whose present attempt lacks an image, which is not the hardware's fault. */
  readonly #refused = new Set<string>();

  /** Call with the feed's new events, oldest first. */
  follow(events: MaasEvent[]): void {
    for (const event of events) {
      const node = event.node ?? '';
      if (event.level === 'ERROR' && imageRefusal(messageOf(event).slice(0, 2000)))
        this.#refused.add(node);
      const status = newStatusIn(event);
      if (status === undefined) continue;
      const wasRefused = this.#refused.delete(node);
      const phase = STATUSES.find(({ name }) => name === status)?.phase;
      if (phase === 'running') this.#eventIds.delete(node);
      if (phase === 'failed' && !wasRefused)
        this.#eventIds.set(node, [...(this.#eventIds.get(node) ?? []), event.id].slice(-KEPT));
    }
  }

  /** Gives those of the machines that are watched, and forgets the rest. */
  of(isWatched: (id: string) => boolean): Data['failureEvents'] {
    for (const id of this.#eventIds.keys()) if (!isWatched(id)) this.#eventIds.delete(id);
    return this.#eventIds.size > 0 ? Object.fromEntries(this.#eventIds) : undefined;
  }
}
