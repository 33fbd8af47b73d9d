import { z } from 'zod';
import type { EventOf } from '../model/events.ts';
import { DAY, SECOND } from '../util/time.ts';
import type { LiveAgent } from './liveAgents.ts';

/** One run of one gateway. */
export const gatewaySchema = z.object({
  /** When it last logged a batch, and the boot id of its host. */
  until: z.number(),
  host: z.string().optional(),
  /** Since then, its agents have had another gateway to go to. */
  replaced: z.boolean().optional(),
});
type Gateway = z.infer<typeof gatewaySchema>;

/** A gateway logs a batch every 15 s at least, and twice within `silentAfter`. */
export const quietAfter = (silentAfter: number): number =>
  Math.min(30 * SECOND, 0.75 * silentAfter);

/**
 * A site's gateways, by writer. When one is cut off from the log, the machines that know no other are
 * not heard of, though they beat. That must be blamed on the gateway, and not on each of them.
 */
export class Gateways {
  readonly #byWriter: Map<string, Gateway>;

  constructor(saved: [string, Gateway][]) {
    this.#byWriter = new Map(saved);
  }

  save(): [string, Gateway][] {
    return [...this.#byWriter];
  }

  /**
   * Call with each batch, before its beats. `afterBreak` says that no gateway was listening until now.
   * Returns whether it brings back one that has logged nothing since `quietSince`, while others have.
   */
  noteBatch(
    { writer, clock }: EventOf<'heartbeats'>,
    { now, quietSince, afterBreak }: { now: number; quietSince: number; afterBreak: boolean },
  ): boolean {
    const isNew = !this.#byWriter.has(writer);
    let isBack = false;
    const othersWentOn = [...this.#byWriter.values()].some(({ until }) => until >= quietSince);
    for (const [other, gateway] of this.#byWriter) {
      const isRestarted = isNew && (afterBreak || gateway.host === clock?.id);
      if (isRestarted || other === writer) {
        isBack ||= !gateway.replaced && gateway.until < quietSince;
        gateway.replaced = true;
      }
      if (gateway.replaced && now - gateway.until > DAY) this.#byWriter.delete(other);
    }
    this.#byWriter.set(writer, { until: now, host: clock?.id });
    return isBack && othersWentOn;
  }

  /** If one agent can move to another gateway, as behind a load balancer, then so can the rest. */
  noteHeard(agent: LiveAgent, writer: string, now: number): void {
    const left = agent.via === writer ? undefined : this.#byWriter.get(agent.via ?? '');
    if (left) left.replaced = true;
    agent.via = writer;
    agent.heardAt = now;
  }

  /** Whether the agent's gateway has logged nothing after `time`, and no other has taken its place. */
  isCutOff({ via = '' }: LiveAgent, time: number): boolean {
    const gateway = this.#byWriter.get(via);
    return gateway !== undefined && !gateway.replaced && gateway.until < time;
  }
}
