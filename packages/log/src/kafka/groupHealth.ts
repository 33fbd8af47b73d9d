import { MINUTE, SECOND, type Fault } from '@stallwatch/core';

/** How long the broker waits for a group's members to join again. */
export const REBALANCE_TIMEOUT = MINUTE;
/**
 * How long a member must stay joined before its fault is cleared. It exceeds the longest retry
 * delay, so that replicas which take turns to fail do not look healthy.
 */
const MAX_PROBATION = 10 * SECOND;

/** Whether a subscription is healthy. A standby, or a member in a rebalance, counts as healthy. */
export class GroupHealth {
  /** How many consumers have failed since the last one that worked. */
  failures = 0;
  #fault: Fault | undefined;
  /**
   * The last failure came after joining. A consumer without the Read ACL joins and then fails, so
   * its next join does not show that it works.
   */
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

  /** Call when the group's coordinator accepts a heartbeat. */
  heartbeatAccepted(): void {
    this.#heardAt = performance.now();
    const probation = Math.min(MAX_PROBATION, this.sessionTimeout);
    if (this.#heardAt - (this.#joinedAt ?? Infinity) < probation) return;
    this.failures = 0;
    this.#fault = undefined;
    this.#failedAsMember = false;
  }
}
