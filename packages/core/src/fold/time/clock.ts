import { z } from 'zod';
import type { Event } from '../../model/events.ts';
import { DAY, MINUTE, SECOND, startOfDay } from '../../util/time.ts';
import { eraSchema, TOLERANCE, WallClock, type ClockStep, type JumpProof } from './wallClock.ts';

/** Ticks come every 15 s at least, so on a running site no true stamp is further ahead than this. */
const PLAUSIBLE = 20 * SECOND;
/** The same limit for a site whose ticks carry no monotonic clock, as in events from release 0.1. */
const PLAUSIBLE_UNTICKED = 10 * MINUTE;
/** How far site time moves over a break of unknown length: enough to show that our services were down. */
const SHORTEST_GAP = 5 * SECOND;

/** How much two good clocks may drift apart over a long break. */
const DRIFT = 1e-4;

/** These can come from a command on anybody's laptop, whose clock must not move the site's. */
const BY_HAND = new Set<Event['type']>(['silenced', 'acknowledged', 'unacknowledged', 'forgotten']);

/** One boot of one machine that producers run on. */
const hostSchema = z.object({
  /** Site time minus its monotonic clock. */
  base: z.number(),
  /** By its own wall clock, as of its last event. */
  bootedAt: z.number(),
  seenAt: z.number(),
  /** Its first stamp was far from site time, and no tick has yet shown which of the two was wrong. */
  unplaced: z.boolean().optional(),
  /** When its events began to arrive late, in site time and by its own monotonic clock. */
  lateSince: z.object({ time: z.number(), uptime: z.number() }).optional(),
});

const stateSchema = z.object({
  now: z.number(),
  hosts: z.record(z.string(), hostSchema),
  /** The host of the last tick. */
  tickHost: z.string().optional(),
  /** The site time of the last midnight that ended a recorded day. */
  dayEndedAt: z.number().optional(),
  /** `now` comes from release 0.1, where one stamp could leave it in the future. */
  unchecked: z.boolean().optional(),
});
type State = z.infer<typeof stateSchema>;

export const savedClockSchema = stateSchema.extend({ eras: z.array(eraSchema) });
type SavedClock = z.infer<typeof savedClockSchema>;

/** Where an event falls in time. */
interface Placement {
  /** Its site time, which is before the site's `now` if it came late. */
  time: number;
  /** How far the wall clock has jumped, or 0. */
  jump: number;
  /** `measured` is by the host's monotonic clock, `believed` by the event's stamp, and `guessed` is just `now`. */
  how: 'measured' | 'believed' | 'guessed';
}

export interface Timed {
  /** The event's own site time. */
  time: number;
  /** How far its producer's clock is ahead of the site's, as far as we can tell. */
  skew: number;
  clockStep?: ClockStep;
}

/**
 * A site's time. `now` moves only by what the producers' monotonic clocks measure, so that no wrong
 * stamp and no step of a clock can bring a deadline nearer or put it off. The time that people are
 * shown follows the wall clock of the alerter's ticks.
 */
export class SiteClock {
  readonly wall: WallClock;
  readonly #state: State;

  constructor({ eras, ...state }: SavedClock = { now: 0, hosts: {}, eras: [] }) {
    this.#state = state;
    this.wall = new WallClock(eras);
  }

  get now(): number {
    return this.#state.now;
  }

  get #wallNow(): number {
    return this.now + this.wall.offset;
  }

  save(): SavedClock {
    return { ...this.#state, eras: this.wall.eras };
  }

  /**
   * The midnight that the wall clock passes on the way to this event, if any. A day is `recorded`
   * unless the clock jumped to its end, and only such days count towards retention.
   */
  midnightBefore(event: Event): { at: number; recorded: boolean } | undefined {
    return this.#midnightBefore(this.#place(event));
  }

  advance(event: Event): Timed {
    const state = this.#state;
    const placement = this.#place(event);
    const { time, jump, how } = placement;
    const midnight = this.#midnightBefore(placement);
    // A host whose first event was put at `now` by guess cannot tell how much time passed before it.
    const measured = how === 'measured' && !state.hosts[event.clock?.id ?? '']?.unplaced;
    const wallBefore = this.#wallNow;
    const frozen = state.unchecked && jump < 0;

    if (time > state.now || jump !== 0) state.unchecked = undefined;
    state.now = Math.max(state.now, time);
    if (midnight?.recorded) state.dayEndedAt = this.#siteTimeOf(midnight.at, state.now);
    let proof: JumpProof = jump < 0 && !frozen ? 'backward' : 'none';
    if (measured && event.clock?.id === state.tickHost) proof = 'measured';
    const clockStep = jump === 0 ? undefined : this.wall.step(state.now, jump, proof);
    if (clockStep && frozen) {
      const [dated, truly] = [wallBefore, this.#wallNow];
      clockStep.undoes = { dated: { from: dated, to: dated }, truly: { from: truly, to: truly } };
    }
    this.#trackHost(event, placement);

    // A new host's stamp may be far ahead because the site was stopped, so that alone does not count as skew.
    const skew = event.at - time - this.wall.offset;
    const proven = skew < 0 || measured;
    return { time, skew: proven && Math.abs(skew) > TOLERANCE ? skew : 0, clockStep };
  }

  #place(event: Event): Placement {
    const { now, tickHost } = this.#state;
    const stamped = event.at - this.wall.offset;
    if (now === 0) return { time: stamped, jump: 0, how: 'believed' };

    const measured = this.#measure(event, stamped);
    const ticks = event.type === 'tick' && event.clock !== undefined;
    if (measured !== undefined) {
      // While the two agree the stamp is used, which keeps site time from drifting off the wall clock.
      if (Math.abs(stamped - measured) <= TOLERANCE + Math.max(0, measured - now) * DRIFT)
        return { time: stamped, jump: 0, how: 'measured' };
      return { time: measured, jump: ticks ? stamped - measured : 0, how: 'measured' };
    }

    const plausible = tickHost === undefined && !event.clock ? PLAUSIBLE_UNTICKED : PLAUSIBLE;
    if (Math.abs(stamped - now) <= plausible) return { time: stamped, jump: 0, how: 'believed' };
    if (!ticks && (tickHost !== undefined || BY_HAND.has(event.type)))
      return { time: now, jump: 0, how: 'guessed' };
    const time = stamped > now ? now + SHORTEST_GAP : now;
    return { time, jump: stamped - time, how: 'believed' };
  }

  /** The event's site time by its host's monotonic clock, unless there is reason to doubt that. */
  #measure({ at, clock, type }: Event, stamped: number): number | undefined {
    const { now, hosts } = this.#state;
    const host = clock && hosts[clock.id];
    if (!host) return undefined;
    const time = host.base + clock.uptime;
    const stampFits = Math.abs(stamped - now) <= PLAUSIBLE;
    if (time > now + PLAUSIBLE) {
      // Example: everything was down for an hour, and a new host polled first. Its poll was put at the
      // old `now`. Adding the hour now would make all that it saw an hour old, and open false alerts.
      const disputed = !host.unplaced && Object.values(hosts).some(({ unplaced }) => unplaced);
      return stampFits || disputed ? undefined : time;
    }
    if (time >= now - PLAUSIBLE) return time;
    // A delayed event is old by both of its clocks. If only its uptime is, that was reset, as when a
    // container restarts.
    if (Math.abs(at - clock.uptime - host.bootedAt) > TOLERANCE) return undefined;
    // A backlog of late events clears quickly. A host that is still behind after a minute has a wrong `base`.
    const { lateSince = { time: now, uptime: clock.uptime } } = host;
    const staysBehind =
      type === 'tick'
        ? Math.abs(clock.uptime - lateSince.uptime) >= MINUTE
        : stampFits && now - lateSince.time >= MINUTE;
    return staysBehind ? undefined : time;
  }

  #trackHost({ at, clock, type }: Event, { time, jump, how }: Placement): void {
    if (!clock) return;
    const state = this.#state;
    const { now } = state;
    const { unplaced, lateSince = { time: now, uptime: clock.uptime } } =
      state.hosts[clock.id] ?? {};
    const jumpedUnmeasured = jump !== 0 && (how !== 'measured' || unplaced);
    const hostOverruled = how !== 'measured' && clock.id in state.hosts;
    // Site time has just skipped a break. Another host's uptime still spans it, and would add it back.
    if (jumpedUnmeasured || hostOverruled)
      state.hosts = Object.fromEntries(
        Object.entries(state.hosts).filter(([, one]) => one.unplaced),
      );
    state.hosts[clock.id] = {
      base: time - clock.uptime,
      bootedAt: at - clock.uptime,
      seenAt: now,
      unplaced: how === 'guessed' || unplaced,
      lateSince: time < now - PLAUSIBLE ? lateSince : undefined,
    };
    if (type !== 'tick') return;
    state.tickHost = clock.id;
    state.hosts = Object.fromEntries(
      Object.entries(state.hosts)
        .filter(([, { seenAt }]) => now - seenAt <= DAY)
        .map(([id, { unplaced, ...host }]) => [id, host]),
    );
  }

  #midnightBefore({ time, jump }: Placement): { at: number; recorded: boolean } | undefined {
    const { now, dayEndedAt = -Infinity } = this.#state;
    const later = Math.max(now, time);
    const at = startOfDay(later + this.wall.offset + jump);
    if (now === 0 || at <= this.#wallNow) return undefined;
    // A clock that returns from the past passes today's midnight, which already has its baseline.
    if (jump !== 0 && this.wall.isReturn(later, jump)) return undefined;
    return { at, recorded: this.#siteTimeOf(at, later) - dayEndedAt >= DAY - MINUTE };
  }

  #siteTimeOf(midnight: number, latest: number): number {
    return Math.min(midnight - this.wall.offset, latest);
  }
}

/**
 * Release 0.1 saved only `now`, which any stamp could move. `servedAt` is the last time at which a
 * service logged anything. A later `now` came from a command, and has passed no deadline yet.
 */
export function clockOfRelease01(now: number, servedAt: number): SavedClock {
  const saved = { now, hosts: {}, unchecked: true, eras: [] };
  if (servedAt === 0 || now - servedAt <= PLAUSIBLE) return saved;
  const from = servedAt + 1;
  return { ...saved, now: from, eras: [{ from, offset: now - from, stepped: 0 }] };
}
