import { MINUTE, SECOND, type Fault } from '@stallwatch/core';

/** How long the broker waits for a group's members to join again. */
export const REBALANCE_TIMEOUT = MINUTE;
/** Longer than the longest pause between attempts, so that replicas that fail in turn stay failed. */
const MAX_PROBATION = 10 * SECOND;

/** Whether a subscription does its job. Being a standby or in a rebalance counts as doing it. */
export class GroupHealth {
  /** How many consumers have failed since the last one that worked. */
  failures = 0;
  #fault: Fault | undefined;
  /** A consumer that cannot read can still join, so only reading for a while shows it mended. */
  #failedAsMember = false;
  #joinedAt: number | undefined;
  #heardAt = performance.now();

  constructor(
    private readonly groupId: string,
    private readonly sessionTimeout: number,
  ) {}

  get fault(): Fault | undefined {
    const isStuck = performance.now() - this.#heardAt > REBALANCE_TIMEOUT + this.sessionTimeout;
    if (this.#fault !== undefined || !isStuck) return this.#fault;
    return {
      error: `This process has dropped out of the consumer group ${this.groupId}`,
      hint: 'Look in its log for what it waits for, and run `stallwatch doctor`.',
    };
  }

  failed(fault: Fault): void {
    this.failures++;
    this.#fault = fault;
    this.#failedAsMember = this.#joinedAt !== undefined;
    this.#joinedAt = undefined;
  }

  joined(): void {
    this.#joinedAt = this.#heardAt = performance.now();
    if (!this.#failedAsMember) this.#fault = undefined;
  }

  /** The group's coordinator has taken a heartbeat. */
  beat(): void {
    this.#heardAt = performance.now();
    const probation = Math.min(MAX_PROBATION, this.sessionTimeout);
    if (this.#heardAt - (this.#joinedAt ?? Infinity) < probation) return;
    this.failures = 0;
    this.#fault = undefined;
    this.#failedAsMember = false;
  }
}
