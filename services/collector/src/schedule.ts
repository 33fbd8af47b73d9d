/**
 * When to poll a source: once in each interval, counted from the first poll. Were it counted from
 * the last one, two sources that had once delayed each other would stay in step, and collide every
 * time.
 */
export class Schedule {
  constructor(
    private turn: number,
    private readonly interval: number,
  ) {}

  /**
   * The time of the next poll, after a good one. A poll that took 40 s is followed by at least 40 s
   * of rest, which spares a slow vendor.
   */
  next(started: number, tookMs: number): number {
    // A timer can fire a little early, and that poll still uses up its turn.
    const missed = Math.floor(Math.max(0, started - this.turn) / this.interval);
    this.turn += (missed + 1) * this.interval;
    return Math.max(this.turn, started + 2 * tookMs);
  }
}
