import {
  comparePositions,
  formatDuration,
  isDuplicate,
  project,
  SECOND,
  Site,
  UserError,
  type Bookmark,
  type ClockStep,
  type Event,
  type Position,
  type Sections,
  type Step,
} from '@stallwatch/core';
import { describeFault, faultOf, monotonic, retry, traced } from '@stallwatch/runtime';
import type { FollowOptions, SiteHandler } from './follower.ts';
import { catchPoison, PoisonEvent, type Quarantine } from './quarantine.ts';
import { unlessDamaged, type SiteStart } from './resume.ts';

/** One site's projection, with each follower's handler for it. */
export class SiteFold {
  readonly site: Site;
  readonly handlers: SiteHandler[];
  /** What its snapshot already takes in. */
  readonly after: Bookmark | undefined;
  #foldedAt = monotonic();

  constructor(
    private readonly following: FollowOptions,
    { name, sections, after }: Omit<SiteStart, 'behind'>,
  ) {
    this.site = Site.restore(name, following.vendors, sections);
    this.handlers = following.followers.map((follower) => follower.attach(this.site, sections));
    this.after = after;
  }

  /** By the monotonic clock too, so that a site whose time is ahead of ours cannot seem fresh. */
  get lagSeconds(): number {
    return Math.max(Date.now() - this.site.wallTime(), monotonic() - this.#foldedAt) / SECOND;
  }

  /** Call before each event. Says whether the state as it stands is the last of a recorded day. */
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

  /** Folds the archived events that follow `after`, up to `last`. */
  async readArchive(
    { after, last }: { after?: Position; last: Position },
    { quarantine, stop }: { quarantine: Quarantine; stop: AbortSignal },
  ): Promise<void> {
    const { site, following } = this;
    let reached = after;
    const readOn = async (): Promise<void> => {
      for await (const { event, position } of following.archive.events(site.name, reached)) {
        if (comparePositions(position, last) > 0) return;
        reached = position;
        if (quarantine.reasonFor(event)) continue;
        for (const follower of following.followers) await follower.ready?.();
        this.endDay(event, position);
        this.apply(event, position);
      }
    };
    const onError = (error: unknown): void => {
      if (error instanceof PoisonEvent || error instanceof UserError) throw error;
      const reason = describeFault(faultOf(error));
      following.logger.warn({}, `Cannot read the archive, trying again: ${reason}`);
    };
    await retry(() => unlessDamaged(following, 'the archive', readOn), { signal: stop, onError });
    // The archive leaves out the beats that told nothing new.
    if (reached !== after) site.liveAgents.hearAll(site.now);
  }

  save(): Sections {
    return this.handlers.reduce(
      (all, handler) => ({ ...all, ...handler.save?.() }),
      this.site.save(),
    );
  }

  #report({ by, measured, undoes }: ClockStep): void {
    const { logger } = this.following;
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
