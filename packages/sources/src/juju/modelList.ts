import { HOUR, MINUTE, type Fault } from '@stallwatch/core';
import { faultOf, monotonic, RemoteError } from '@stallwatch/runtime';
import { z } from 'zod';
import { text } from '../wire.ts';
import { CONTROLLER_PATH, type Controller } from './controller.ts';
import { isUpgrading, JujuError } from './errors.ts';
import { summarySchema, type Summary } from './schema.ts';
import type { Session } from './session.ts';

/** Only a login shows that the password has changed, which should not wait for our next restart. */
const LOG_IN_EVERY = HOUR;
/** An upgrade that takes longer than this may be stuck, so people are told. */
const STALE_AFTER = 15 * MINUTE;

const listingSchema = z.object({
  results: z
    .array(
      z.object({
        result: z.unknown().optional(),
        error: z.object({ message: text, code: text }).nullish(),
      }),
    )
    .nullish(),
});
type Results = NonNullable<z.infer<typeof listingSchema>['results']>;

const accessSchema = z.object({
  results: z.tuple([z.object({ result: z.object({ access: z.string() }) })]),
});

export interface ListedModel {
  raw?: unknown;
  summary?: Summary;
  /** Set if Juju gave an error in place of the summary. The summary is then an earlier one, if any. */
  fault?: Fault;
}

export interface Listing {
  models: ListedModel[];
  superuser: boolean;
  /** Set if this is an earlier list, because the controller is being upgraded. */
  isReused?: boolean;
  staleList?: Fault;
}

/** Lists a controller's models, and falls back on the last list for what Juju cannot tell now. */
export class ModelList {
  #last: Listing | undefined;
  #listedAt = 0;

  constructor(
    private readonly controller: Controller,
    private readonly user: string,
  ) {}

  async read(signal: AbortSignal): Promise<Listing> {
    try {
      this.#last = await this.#list(signal);
      this.#listedAt = monotonic();
      return this.#last;
    } catch (error) {
      // During an upgrade Juju gives no list, but does give each model's status.
      if (!isUpgrading(error) || !this.#last) throw error;
      const isStale = monotonic() - this.#listedAt > STALE_AFTER;
      const hint = "The upgrade may be stuck. Look at the controller's own log.";
      const staleList = isStale ? { ...faultOf(error), hint } : undefined;
      return { ...this.#last, isReused: true, staleList };
    }
  }

  async #list(signal: AbortSignal): Promise<Listing> {
    const tag = `user-${this.user}`;
    const run = async (session: Session): Promise<{ results: Results; superuser: boolean }> => {
      const superuser = session.controllerAccess === 'superuser';
      // Juju 4 refuses `all` to anyone but a superuser.
      const params = { 'user-tag': tag, all: superuser };
      const { data } = listingSchema.safeParse(
        await session.call('ModelManager', 'ListModelSummaries', params, signal),
      );
      if (!data)
        throw new RemoteError('the list of models could not be understood', 'Check `endpoints`.');
      return { results: data.results ?? [], superuser };
    };
    // A session keeps the access that it logged in with. If a superuser was demoted since, the models that it no
    // longer sees would count as deleted.
    const isLoginCurrent = async (session: Session): Promise<boolean> => {
      if (monotonic() - session.startedAt > LOG_IN_EVERY) return false;
      const { data } = accessSchema.safeParse(
        await session.call('Controller', 'GetControllerAccess', { entities: [{ tag }] }, signal),
      );
      return data !== undefined && data.results[0].result.access === session.controllerAccess;
    };
    const query = { path: CONTROLLER_PATH, run, isLoginCurrent };
    const { results, superuser } = await this.controller.ask(query, signal);
    return { models: modelsIn(results, this.#last?.models ?? []), superuser };
  }
}

/** An error in place of a summary names no model, so it is matched to one that has left the list, if the counts agree. */
function modelsIn(results: Results, earlier: ListedModel[]): ListedModel[] {
  const listed = results
    .filter(({ error }) => !error)
    .map(({ result }) => ({ raw: result, summary: summarySchema.safeParse(result).data }));
  const faults = results
    .flatMap(({ error }) => error ?? [])
    .map(({ code, message }) =>
      faultOf(new JujuError('Juju could not summarise it', `${code ?? ''} ${message ?? ''}`)),
    );
  const uuids = new Set(listed.map(({ summary }) => summary?.uuid));
  const missing = earlier.filter(({ summary }) => summary && !uuids.has(summary.uuid));
  const unnamed = earlier.filter(({ summary, fault }) => fault && !summary);
  // With more missing than failing, some were deleted, and we cannot tell which.
  const named = missing.length + unnamed.length <= faults.length ? missing : [];
  return [...listed, ...faults.map((fault, index) => ({ ...named[index], fault }))];
}
