import { SECOND, type Fault } from '@stallwatch/core';
import { faultOf, mapLimited, waitAtMost } from '@stallwatch/runtime';
import { z } from 'zod';
import { admits } from '../readingBuilder.ts';
import { CONCURRENCY } from '../rest.ts';
import type { Client, ClientContext, PollResult } from '../source.ts';
import type { Config, Login } from './config.ts';
import { Controller, CONTROLLER_PATH, modelPath } from './controller.ts';
import { isFinal, JujuError } from './errors.ts';
import { ModelList, type ListedModel } from './modelList.ts';
import { Probing, type ModelStatus } from './probing.ts';
import { replySchema } from './schema.ts';
import type { Session } from './session.ts';
import { qualifiedName } from './translate.ts';

const modelStatusSchema = z.object({
  model: z.object({ 'model-status': z.looseObject({ status: z.string().min(1) }) }),
});

type Answer = Omit<ModelStatus, 'status'> & {
  status: z.infer<typeof replySchema>;
  modelStatus?: object;
};
type Outcome = Answer | Fault;

export class JujuClient implements Client {
  readonly #controller: Controller;
  readonly #list: ModelList;
  readonly #closing = new AbortController();
  /** Models whose last read failed. They are retried in the background, so that they do not delay the others. */
  readonly #failing = new Map<string, Fault>();
  #retrying: Promise<void> | undefined;
  readonly #probing: Probing;

  constructor(
    private readonly config: Config,
    private readonly login: Login,
    { env, purpose }: ClientContext,
  ) {
    this.#controller = new Controller(config, login, env);
    this.#list = new ModelList(this.#controller, login.user);
    this.#probing = new Probing(this.#controller, purpose);
  }

  async poll(signal: AbortSignal): Promise<PollResult> {
    await this.#controller.dropDead(signal);
    const listing = await this.#list.read(signal).catch((error: unknown) => {
      // A user that may not log in should not stay logged in to the models.
      if (isFinal(error)) this.#controller.drop();
      throw error;
    });
    const wanted = listing.models.flatMap(({ summary, fault }) =>
      summary?.uuid && !fault && admits(this.config, [summary.name, qualifiedName(summary)])
        ? [summary.uuid]
        : [],
    );
    const paths = new Set([CONTROLLER_PATH, ...wanted.map(modelPath)]);
    this.#controller.drop((path) => !paths.has(path));
    for (const uuid of this.#failing.keys()) if (!wanted.includes(uuid)) this.#failing.delete(uuid);

    const outcomes = await this.#readModels(wanted, signal);
    const models = listing.models.map((model) => {
      const outcome = model.fault ?? outcomes.get(model.summary?.uuid ?? '');
      const summary = listing.isReused ? withNewStatus(model, outcome) : model.raw;
      return { summary: summary ?? null, ...outcome };
    });
    const probes = await this.#probing.read(
      [...outcomes].flatMap(([uuid, outcome]) => ('status' in outcome ? { uuid, ...outcome } : [])),
      signal,
    );
    const { superuser, staleList } = listing;
    return { data: { models, superuser, staleList, probes, controller: this.login.controller } };
  }

  unseen(): string[] {
    const { borrowed, user } = this.login;
    if (!borrowed) return [];
    const secret = borrowed === 'cookie' ? "the cookie of Juju's client" : 'the typed password';
    return [`It logged in as ${user} with ${secret}. For \`stallwatch run\`, set \`password\`.`];
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#retrying;
    this.#controller.drop();
  }

  async #readModels(uuids: string[], signal: AbortSignal): Promise<Map<string, Outcome>> {
    const outcomes = new Map<string, Outcome>(this.#failing);
    const read = async (uuid: string, stop: AbortSignal): Promise<void> => {
      const run = (session: Session): Promise<Answer> => statusOf(session, stop);
      try {
        outcomes.set(uuid, await this.#controller.ask({ path: modelPath(uuid), run }, stop));
        this.#failing.delete(uuid);
      } catch (error) {
        outcomes.set(uuid, faultOf(error));
        this.#failing.set(uuid, faultOf(error));
      }
    };
    const healthy = uuids.filter((uuid) => !this.#failing.has(uuid));
    const failing = [...this.#failing.keys()];
    this.#retrying ??= mapLimited(failing, 1, (uuid) => read(uuid, this.#closing.signal)).then(
      () => (this.#retrying = undefined),
    );
    await Promise.all([
      failing.length > 0 && waitAtMost(SECOND, this.#retrying),
      mapLimited(healthy, CONCURRENCY - 1, (uuid) => read(uuid, signal)),
    ]);
    signal.throwIfAborted();
    return outcomes;
  }
}

/** Juju fails the whole call if it cannot describe one volume, which must not hide the model. */
async function statusOf(session: Session, signal: AbortSignal): Promise<Answer> {
  const ask = async (more: object): Promise<Pick<Answer, 'status' | 'modelStatus'>> => {
    const reply = await session.call('Client', 'FullStatus', { patterns: [], ...more }, signal);
    const modelStatus = modelStatusSchema.safeParse(reply).data?.model['model-status'];
    return { status: replySchema.parse(reply), modelStatus };
  };
  if (!session.hasStorageInStatus) return { ...(await ask({})), hasStorage: false };
  try {
    return { ...(await ask({ 'include-storage': true })), hasStorage: true };
  } catch (error) {
    if (!(error instanceof JujuError) || error.phrase) throw error;
    return { ...(await ask({})), hasStorage: false, storageFailed: true };
  }
}

/** During an upgrade the summary is an old one, so the model's status is taken from `FullStatus` instead. */
function withNewStatus({ raw, summary }: ListedModel, outcome: Outcome | undefined): unknown {
  const status = outcome && 'status' in outcome && outcome.modelStatus;
  return summary && status ? { ...summary, status } : raw;
}
