/**
 * A source's turns to be polled: one in each interval, counted from the first. Were they counted from
 * the last poll, sources that had once held each other up would go on doing so.
 */
export class Schedule {
  constructor(
    private turn: number,
    private readonly interval: number,
  ) {}

  /** When to poll after a poll that went well. The source first rests for as long as that one took. */
  next(started: number, tookMs: number): number {
    // A timer can fire a little early, and that poll still uses up its turn.
    const missed = Math.floor(Math.max(0, started - this.turn) / this.interval);
    this.turn += (missed + 1) * this.interval;
    return Math.max(this.turn, started + 2 * tookMs);
  }
}
