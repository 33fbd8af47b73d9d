import {
  formatDuration,
  isDuplicate,
  project,
  SECOND,
  type Site,
  type Bookmark,
  type ClockStep,
  type Event,
  type Position,
  type SavedState,
  type Step,
  restoreSite,
} from '@stallwatch/core';
import { monotonic, traced } from '@stallwatch/runtime';
import type { FollowOptions, SiteHandler } from './follower.ts';
import { catchPoison } from './quarantine.ts';
import type { SiteStart } from './resume.ts';

/** One site's projection, with each follower's handler for it. */
export class SiteFold {
  readonly site: Site;
  readonly handlers: SiteHandler[];
  /** The last position that its snapshot includes. */
  readonly after: Bookmark | undefined;
  #foldedAt = monotonic();

  constructor(
    private readonly options: Pick<FollowOptions, 'followers' | 'vendors' | 'logger'>,
    { name, saved, after }: Omit<SiteStart, 'behind'>,
  ) {
    this.site = restoreSite(name, options.vendors, saved);
    this.handlers = options.followers.map((follower) => follower.attach(this.site, saved));
    this.after = after;
  }

  /**
   * The larger of wall and monotonic lag, so that a site whose clock is ahead cannot look fresh.
   */
  get lagSeconds(): number {
    return Math.max(Date.now() - this.site.wallTime(), monotonic() - this.#foldedAt) / SECOND;
  }

  /**
   * Call before each event, to close the day if the event is past midnight. Returns whether a daily
   * snapshot is due.
   */
  endDay(event: Event, position: Position): boolean {
    const midnight = !isDuplicate(this.site, event) && this.site.clock.midnightBefore(event);
    if (midnight) for (const handler of this.handlers) handler.endDay?.(midnight.at, position);
    return midnight ? midnight.recorded : false;
  }

  apply(event: Event, position: Position, body?: string): Step | undefined {
    const { site } = this;
    const fold = (): Step | undefined => {
      const step = project(site, event);
      if (!step) return undefined;
      for (const handler of this.handlers)
        handler.apply(step, position, step.event === event ? body : undefined);
      return step;
    };
    const attributes = { site: site.name, offset: position.offset };
    const step = catchPoison(event, () =>
      event.trace
        ? traced(`project ${event.type}`, { parent: event.trace, attributes }, fold)
        : fold(),
    );
    this.#foldedAt = monotonic();
    if (step?.clockStep) this.#report(step.clockStep);
    return step;
  }

  /**
   * Folds an archived event. If it ends a day, that day's snapshot was taken when it was first
   * folded.
   */
  applyArchived(event: Event, position: Position): void {
    this.endDay(event, position);
    this.apply(event, position);
  }

  save(): SavedState {
    return this.handlers.reduce(
      (all, handler) => ({ ...all, ...handler.save?.() }),
      this.site.save(),
    );
  }

  #report({ by, measured, undoes }: ClockStep): void {
    const { logger } = this.options;
    const fields = { site: this.site.name, byMs: by };
    const moved = `The clock moved ${by < 0 ? 'back' : 'ahead'} by ${formatDuration(Math.abs(by))}`;
    if (undoes?.began !== undefined)
      logger.warn(fields, `${moved}, to where it had been. What it misdated is being put right`);
    else if (undoes)
      logger.warn(
        fields,
        `${moved}, from a time in the future. What was stored with that time is dated now. To date it exactly, stop and run: stallwatch rebuild`,
      );
    else if (by > 0 && measured === 0)
      logger.info(fields, `${moved}, or stallwatch was not running. Deadlines do not count it`);
    else logger.warn(fields, `${moved}. Deadlines are not affected. If it is wrong, check NTP`);
  }
}
