import { listOf, MINUTE, SECOND } from '@stallwatch/core';
import { mapLimited, monotonic, RemoteError, waitAtMost } from '@stallwatch/runtime';
import { admits } from '../readingBuilder.ts';
import { CONCURRENCY, jsonOf } from '../rest.ts';
import type { Client, ClientContext, PollResult } from '../source.ts';
import { instant, isMalformed } from '../wire.ts';
import { Api, GUIDE } from './api/api.ts';
import { Reflector, type Kept } from './api/reflector.ts';
import type { Config } from './config.ts';
import { failureOf } from './jobs.ts';
import { LIST_NAMES, LISTS, pathOf, resourceOf, type ListName } from './lists.ts';
import { screenEvent, screenPod } from './logs.ts';
import { controllerOf, keyOf } from './objects.ts';
import { Probing } from './probing.ts';
import { OBJECTS, type Event, type Job, type Pod } from './schema.ts';

/** With up to this many under `include`, each namespace is read by itself, which spares listing the whole cluster. */
const FEW_NAMESPACES = 3;
/** Long enough for the alert on a Job that Kubernetes deleted as soon as it failed. */
const FAILED_JOB_STAYS = 2 * MINUTE;

export class KubernetesClient implements Client {
  readonly #api: Api;
  readonly #probing: Probing;
  #reflectors: Reflector[] | undefined;
  /** Set if the account may not read every namespace. */
  #only: string[] | undefined;
  #clockAheadMs = 0;
  readonly #deletedJobs = new Map<string, { job: Job; until: number }>();

  constructor(
    private readonly config: Config,
    { env, purpose }: ClientContext,
  ) {
    this.#api = new Api(config, env);
    this.#probing = new Probing(this.#api, config.quoteLogs, purpose);
  }

  get progress(): string | undefined {
    const waiting = this.#reflectors?.find((one) => one.confirmedAt === 0 && !one.isForbidden);
    return waiting && `listing ${resourceOf(waiting.subscription.name)}`;
  }

  async poll(signal: AbortSignal): Promise<PollResult> {
    this.#clockAheadMs = await this.#ping(signal).catch((error: unknown) => {
      // Watches that were open through an outage may be dead, or be of a database that has been restored.
      for (const reflector of this.#reflectors ?? []) reflector.stop();
      throw error;
    });
    const reflectors = (this.#reflectors ??= await this.#subscribe(signal));
    // The watch of events lasts far longer, and has probably died with the others.
    if (reflectors.some((one) => one.hasFallenSilent))
      for (const one of reflectors) if (one.subscription.name === 'events') one.stop();
    await mapLimited(reflectors, CONCURRENCY, (one) => one.sync(signal));
    const read = reflectors.filter(({ isForbidden }) => !isForbidden);
    if (!read.some(({ subscription }) => LISTS[subscription.name].kind)) {
      this.#unsubscribe();
      throw new RemoteError(
        'the account may list nothing in the cluster as a whole',
        'Bind it to the role in infra/kubernetes/role.yaml. If its role is for some namespaces, list those under `include`.',
      );
    }
    const lists: Partial<Record<ListName, Kept[]>> = {};
    for (const {
      subscription: { name },
      objects,
    } of read)
      lists[name] = [...(lists[name] ?? []), ...objects.values()];
    lists.jobs &&= [...lists.jobs, ...this.#lingeringJobs(lists.jobs)];
    const pods = (lists.pods ?? []).filter(
      (one): one is Pod =>
        !isMalformed(one) && admits(this.config, [one.metadata?.namespace ?? '']),
    );
    const forbidden = reflectors
      .filter((one) => one.isForbidden)
      .map(({ subscription: { name, namespace } }) => ({ list: name, namespace }));
    const data = {
      ...lists,
      forbidden: forbidden.length > 0 ? forbidden : undefined,
      only: this.#only,
      context: this.#api.access.context,
      clockAheadMs: this.#clockAheadMs,
      quoteLogs: this.config.quoteLogs || undefined,
      probes: await this.#probing.read(pods, this.#now, signal),
    };
    const confirmed = read
      .filter(({ subscription }) => subscription.name !== 'events')
      .map((one) => one.confirmedAt);
    return { data, restAgeMs: monotonic() - Math.min(...confirmed) };
  }

  async diagnose(): Promise<string[]> {
    const unwatched: string[] = [];
    const answers = (this.#reflectors ?? []).map(async ({ cannotWatch, subscription }) => {
      if (await cannotWatch) unwatched.push(resourceOf(subscription.name));
    });
    if (!(await waitAtMost(5 * SECOND, Promise.all(answers))))
      return [
        'A watch gets no answer, so each poll lists everything again. Check that no proxy on the way buffers replies.',
      ];
    return unwatched.length > 0
      ? [
          `The account may not watch ${listOf(unwatched.sort(), 12)}, so each poll lists them again. Add the verb \`watch\` to its role.`,
        ]
      : [];
  }

  unseen(): string[] {
    const lacking = (this.#reflectors ?? [])
      .filter((one) => one.isForbidden)
      .map(
        ({ subscription: { name, namespace } }) =>
          `Leave to \`list\` and \`watch\` ${resourceOf(name)}${namespace ? ` in ${namespace}` : ''} would add ${LISTS[name].shows}.`,
      );
    return [...lacking, ...this.#probing.prober.unseen()];
  }

  async close(): Promise<void> {
    this.#unsubscribe();
    await this.#api.close();
  }

  /** By the API server's clock. */
  get #now(): number {
    return Date.now() + this.#clockAheadMs;
  }

  #unsubscribe(): void {
    for (const reflector of this.#reflectors ?? []) reflector.stop();
    this.#reflectors = undefined;
  }

  /**
   * A watch goes on in silence while etcd is frozen, and with a token that has expired. This shows both, and gives
   * how far the server's clock is ahead of ours.
   */
  async #ping(signal: AbortSignal): Promise<number> {
    const reply = await this.#api.get('readyz', { signal });
    // A server that has just started fails this check until it has connected, though etcd is well.
    if (/^\[-\]etcd/m.test(reply.text))
      throw /^\[-\]poststarthook/m.test(reply.text)
        ? new RemoteError('the API server is still starting', 'If that lasts, look at its log.')
        : new RemoteError(
            'the API server cannot reach etcd',
            "Look at etcd's log, its disk and its quorum.",
          );
    // A proxy may not pass this path on, and a check of something else may fail while all can be read.
    const isOfOtherCheck = reply.status === 500 && /^\[-\]/m.test(reply.text);
    if (reply.status >= 300 && reply.status !== 403 && reply.status !== 404 && !isOfOtherCheck)
      jsonOf(reply, 'the API server', GUIDE);
    const ahead = (instant(reply.header('date')) ?? Date.now()) - Date.now();
    return Math.abs(ahead) > 2 * SECOND ? ahead : 0;
  }

  async #subscribe(signal: AbortSignal): Promise<Reflector[]> {
    const namespaces = await this.#chooseNamespaces(signal);
    return LIST_NAMES.filter((name) => !this.config.skip.includes(resourceOf(name))).flatMap(
      (name) =>
        (LISTS[name].isClusterWide || !namespaces ? [undefined] : namespaces).map(
          (namespace) =>
            new Reflector(this.#api, {
              name,
              namespace,
              parse: (raw) => this.#parse(name, raw),
              onDeleted: name === 'jobs' ? (job) => this.#noteDeleted(job) : undefined,
            }),
        ),
    );
  }

  /** Unset for all of them. A role that is bound in a namespace is refused any list of the whole cluster. */
  async #chooseNamespaces(signal: AbortSignal): Promise<string[] | undefined> {
    const { include = [] } = this.config;
    const named = include.every((one) => /^[a-z\d-]+$/.test(one)) ? include : [];
    this.#only = undefined;
    if (named.length > 0 && named.length <= FEW_NAMESPACES) return named;
    const mayList = async (namespace?: string): Promise<boolean> => {
      const reply = await this.#api.get(pathOf('pods', namespace), {
        query: { limit: '1' },
        signal,
      });
      if (reply.status !== 403) jsonOf(reply, 'the list of pods', GUIDE);
      return reply.status !== 403;
    };
    if (await mayList()) return undefined;
    if (named.length > 0) return named;
    const { namespace = 'default' } = this.#api.access;
    return (this.#only = (await mayList(namespace)) ? [namespace] : undefined);
  }

  #parse(name: ListName, raw: unknown): Kept {
    const object = OBJECTS[name].parse(raw);
    if (isMalformed(object)) return object;
    if (name === 'pods') screenPod(object as Pod, this.config.quoteLogs);
    if (name === 'events') screenEvent(object as Event, this.config.quoteLogs);
    return object;
  }

  #noteDeleted(object: Kept): void {
    if (isMalformed(object)) return;
    const job = object as Job;
    const isByItself = job.spec.ttlSecondsAfterFinished != null || controllerOf(job.metadata);
    const failedAt = instant(failureOf(job)?.lastTransitionTime) ?? 0;
    if (!isByItself || this.#now - failedAt > FAILED_JOB_STAYS) return;
    const asItFailed = { ...job, metadata: { ...job.metadata, deletionTimestamp: undefined } };
    this.#deletedJobs.set(keyOf(job.metadata), {
      job: asItFailed,
      until: monotonic() + FAILED_JOB_STAYS,
    });
  }

  #lingeringJobs(listed: Kept[]): Job[] {
    for (const { metadata } of this.#deletedJobs.size > 0 ? listed : [])
      this.#deletedJobs.delete(keyOf(metadata ?? {}));
    const jobs = [...this.#deletedJobs.values()].map(({ job }) => job);
    for (const [key, { until }] of this.#deletedJobs)
      if (until <= monotonic()) this.#deletedJobs.delete(key);
    return jobs;
  }
}
