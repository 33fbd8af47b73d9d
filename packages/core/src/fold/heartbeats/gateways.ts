import { z } from 'zod';
import type { EventOf } from '../../model/events.ts';
import { DAY, SECOND } from '../../util/time.ts';
import type { LiveAgent } from './liveAgents.ts';

/** One run of one gateway. */
export const gatewaySchema = z.object({
  /** When it last logged a batch, and the boot id of its host. */
  until: z.number(),
  host: z.string().optional(),
  /** Its agents have another gateway to report to, so it is no longer blamed if they go unheard. */
  replaced: z.boolean().optional(),
  /** It has stopped logging, so its overdue agents count as cut off and not as silent. */
  blamed: z.boolean().optional(),
  /** When it last came back from a long absence. Its agents get a full `silentAfter` from then. */
  backAt: z.number().optional(),
});
type Gateway = z.infer<typeof gatewaySchema>;

/** A gateway that logs nothing for this long has stopped: a working one logs every 15 s, and twice per `silentAfter`. */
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
   * Call with each batch, before its beats. A new gateway is taken for a restart of any on the same host. After a
   * time when no gateway was listening, it also replaces those that had logged a batch since `lastAtWork`.
   */
  noteBatch(
    { writer, clock }: EventOf<'heartbeats'>,
    {
      now,
      silentAfter,
      lastAtWork = Infinity,
    }: { now: number; silentAfter: number; lastAtWork?: number },
  ): void {
    const own = this.#byWriter.get(writer);
    for (const [other, gateway] of this.#byWriter) {
      const isRestarted = !own && (gateway.host === clock?.id || gateway.until >= lastAtWork);
      if (gateway.blamed && (isRestarted || gateway === own) && now - gateway.until > silentAfter)
        gateway.backAt = now;
      if (isRestarted) Object.assign(gateway, { replaced: true, blamed: undefined });
      if (!gateway.blamed && now - gateway.until > DAY) this.#byWriter.delete(other);
    }
    this.#byWriter.set(writer, { until: now, host: clock?.id, backAt: own?.backAt });
  }

  /** If one agent can move to another gateway, as behind a load balancer, then so can the rest. */
  noteServed(agent: LiveAgent, writer: string): void {
    const left = agent.via === writer ? undefined : this.#byWriter.get(agent.via ?? '');
    if (left) Object.assign(left, { replaced: true, blamed: undefined });
    agent.via = writer;
  }

  /** Blames an overdue agent's gateway, if that has logged nothing after `time` and was not replaced. */
  blameFor({ via = '' }: LiveAgent, time: number): boolean {
    const gateway = this.#byWriter.get(via);
    if (!gateway || gateway.replaced || gateway.until >= time) return false;
    return (gateway.blamed = true);
  }

  backAt({ via = '' }: LiveAgent): number {
    return this.#byWriter.get(via)?.backAt ?? 0;
  }
}
