import { randomUUID } from 'node:crypto';
import {
  describeBadRecords,
  PollWriter,
  SECOND,
  Writer,
  type Event,
  type Timing,
} from '@stallwatch/core';
import { appendInTime } from '@stallwatch/log';
import {
  describeError,
  describeFault,
  faultOf,
  monotonic,
  Queue,
  RemoteError,
  stampNow,
  type Logger,
} from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import { giveWay } from '@stallwatch/runtime/pace';
import type { PushReader } from '@stallwatch/sources';
import { translatePush, type PushedSource } from '@stallwatch/sources/push';
import { z } from 'zod';
import { HttpError } from './httpError.ts';
import type { IngestAccess } from './heartbeats/ingests.ts';

const MAX_UNDER_WAY = 4;

export const pushReceiptSchema = z.object({
  accepted: z.int(),
  rejected: z.int().describe('How many records are bad'),
  errors: z.array(z.string()).describe('What is wrong with the first of them'),
});
type Receipt = z.infer<typeof pushReceiptSchema>;

/** Appends the pushes of one source to the log, each as a poll. The fold notices by itself when they stop. */
export class PushFeed {
  readonly #writer: PollWriter;
  readonly #turns = new Queue();
  #underWay = 0;
  #last: { records: unknown[]; at: number } | undefined;
  #reported: string | undefined;

  constructor(
    readonly source: PushedSource,
    private readonly to: IngestAccess & { logger: Logger },
  ) {
    const { name, site, type: system, witness } = source;
    const poller = { source: name, system, witness, startedAt: Date.now() };
    this.#writer = new PollWriter(new Writer(site, randomUUID()), poller);
  }

  /** Resolves once the log has the list. */
  take(text: string): Promise<Receipt> {
    return this.#inTurn(async () => {
      const started = monotonic();
      const { reading, records } = await translatePush(this.source, text).catch(
        (error: unknown) => {
          if (error instanceof RemoteError) return this.#fail(400, error);
          throw error;
        },
      );
      await giveWay();
      if (!this.#mayContinue()) this.#writer.startAfresh();
      await this.#append(this.#writer.read(reading, this.#timing(started)));
      this.#last = { records, at: started };
      const { malformed: rejected, badRecords: errors = [] } = reading.coverage;
      this.#report(describeBadRecords(reading.coverage) ?? '');
      const labels = { source: this.source.name };
      metrics.polls.inc({ ...labels, result: 'ok' });
      metrics.lastGoodPoll.set(labels, Date.now() / SECOND);
      metrics.malformed.set(labels, rejected);
      return { accepted: records.length - rejected, rejected, errors };
    });
  }

  /** The last list that was taken, if it is younger than `withinMs`. */
  last(withinMs = Infinity): ReturnType<PushReader> {
    const ageMs = monotonic() - (this.#last?.at ?? 0);
    const push = this.#last && ageMs < withinMs ? { records: this.#last.records, ageMs } : null;
    return Promise.resolve({ push, intervalMs: this.source.interval });
  }

  /** Answers a push whose body could not be read. */
  refuse(status: number, error: RemoteError): Promise<never> {
    return this.#inTurn(() => this.#fail(status, error));
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (this.#underWay >= MAX_UNDER_WAY)
      throw new HttpError(
        429,
        'Earlier lists of this source are still waiting. Send one at a time.',
        {
          headers: { 'retry-after': '5' },
        },
      );
    this.#underWay++;
    return this.#turns.run(work).finally(() => this.#underWay--);
  }

  /**
   * Whether a push may be logged as its differences from the last. On Kafka it may not: another gateway could have
   * taken a push in between, and the fold would then ignore one that we had acknowledged.
   */
  #mayContinue(): boolean {
    const { site, name } = this.source;
    const state = this.to.folded?.get(site)?.sources.get(name);
    return state !== undefined && !state.outOfStep;
  }

  /** A sender is often a cron job whose replies nobody reads, so the source's status says what was wrong too. */
  async #fail(status: number, error: RemoteError): Promise<never> {
    const fault = faultOf(error);
    const refused = { ...fault, error: `the last push was refused, since ${fault.error}` };
    this.#report(describeFault(refused));
    metrics.polls.inc({ source: this.source.name, result: 'failed' });
    await this.#append(this.#writer.failed(refused, this.#timing(monotonic())));
    throw new HttpError(status, `No record was changed, since ${describeFault(fault)}`, {
      headers: status === 413 ? { connection: 'close' } : {},
    });
  }

  #timing(started: number): Timing {
    const stamp = stampNow();
    return { ...stamp, tookMs: stamp.clock.uptime - started, nextInMs: this.source.interval };
  }

  async #append(events: Event[]): Promise<void> {
    await giveWay();
    try {
      await appendInTime(this.to.log, events);
    } catch (cause) {
      this.#writer.startAfresh();
      const text = `The list may not have been kept, so send it again: ${describeError(cause)}`;
      this.to.logger.error({ source: this.source.name }, text);
      throw new HttpError(503, text, { cause });
    }
  }

  #report(problems: string): void {
    const source = this.source.name;
    if (problems === this.#reported) return;
    this.#reported = problems;
    if (problems) this.to.logger.warn({ source }, `Source ${source}: ${problems}`);
    else this.to.logger.info({ source }, `Source ${source} is being pushed`);
  }
}
