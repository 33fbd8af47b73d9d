import { MessageChannel } from 'node:worker_threads';
import { codeOf, DamagedStore, formatDuration, SECOND, UserError } from '@stallwatch/core';
import { Queue } from '@stallwatch/runtime';
import { createBirpc } from 'birpc';
import { Tinypool } from 'tinypool';
import { HttpError } from '../httpError.ts';
import type { Context } from '../route.ts';
import type { Damage, Host, Job, Outcome } from './job.ts';
import type { WorkerLimits } from './limits.ts';

const IDLE_MS = 30 * SECOND;

type Request = Omit<Job, 'port'>;

/** Answers requests one at a time in a thread, which the first starts and which ends when it is idle. */
export class RouteWorker {
  readonly #pool: Tinypool;
  /** Not the pool's own queue, where the time limit would run while a request only waits. */
  readonly #turns = new Queue();
  #requests = 0;
  #running: AbortController | undefined;
  #isClosed = false;

  constructor(
    entry: URL,
    private readonly limits: WorkerLimits,
  ) {
    this.#pool = new Tinypool({
      filename: entry.href,
      minThreads: 0,
      maxThreads: 1,
      idleTimeout: limits.idleMs ?? IDLE_MS,
      // A thread that sleeps in `Atomics.wait` never gives back the memory of its last request.
      useAtomics: false,
      resourceLimits: { maxOldGenerationSizeMb: limits.heapMib },
    });
    // The pool emits this when a thread cannot start. With no listener, that would end the whole process.
    this.#pool.on('error', (error) => this.#running?.abort(error));
  }

  /** Gives the reply as JSON. */
  async answer(request: Request, context: Context): Promise<string> {
    if (this.#requests > this.limits.waiting)
      throw new HttpError(429, 'Too many requests like this one are waiting. Try again shortly.', {
        headers: { 'retry-after': '5' },
      });
    this.#requests++;
    const outcome = await this.#turns
      .run(() => this.#run(request, context))
      .finally(() => this.#requests--);
    if ('json' in outcome) return outcome.json;
    if ('damage' in outcome) throw new DamagedStore(outcome.damage);
    throw new UserError(outcome.userError, outcome);
  }

  /** Refuses the request under way and those that wait, so that they cannot delay a shutdown. */
  close(): void {
    this.#isClosed = true;
    this.#running?.abort(stopping());
  }

  async #run(request: Request, context: Context): Promise<Outcome> {
    if (this.#isClosed) throw stopping();
    const { timeMs, heapMib, advice } = this.limits;
    const tooCostly = (limit: string): HttpError =>
      new HttpError(422, `This took over ${limit}, and was stopped. ${advice}`);
    const running = (this.#running = new AbortController());
    const { signal } = running;
    const timer = setTimeout(() => running.abort(tooCostly(formatDuration(timeMs))), timeMs);
    const { port1: ours, port2: port } = new MessageChannel();
    createBirpc<object, Host>(hostOf(context), {
      post: (data) => ours.postMessage(data),
      on: (receive) => ours.on('message', receive),
      // Failing the request here keeps the error's class, by which a database outage gives 503.
      onFunctionError(error) {
        running.abort(error);
        return true;
      },
    });
    try {
      const job: Job = { ...request, port };
      return (await this.#pool.run(job, { transferList: [port], signal })) as Outcome;
    } catch (error) {
      if (codeOf(error) === 'ERR_WORKER_OUT_OF_MEMORY') throw tooCostly(`${heapMib} MiB of memory`);
      throw signal.aborted ? signal.reason : error;
    } finally {
      clearTimeout(timer);
      ours.close();
      this.#running = undefined;
    }
  }
}

const stopping = (): HttpError => new HttpError(503, 'stallwatch is stopping. Try again shortly.');

const hostOf = (context: Context): Host => ({
  query: (sql, params) => context.db.query(sql, params).catch(asDamage),
  queryText: (sql, params) => context.db.queryText(sql, params).catch(asDamage),
  policyOf: (config) => context.policyOf(config),
});

function asDamage(error: unknown): Damage {
  if (error instanceof DamagedStore) return { damage: error.message };
  throw error;
}
