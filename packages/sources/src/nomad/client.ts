import {
  faultOf,
  Http,
  mapLimited,
  monotonic,
  RemoteError,
  tryParseJson,
  type BodyReader,
  type Reply,
} from '@stallwatch/runtime';
import { z } from 'zod';
import { admits } from '../readingBuilder.ts';
import { CONCURRENCY, itemsOf, joinUrl, listReader } from '../rest.ts';
import type { Client, ClientContext, PollResult } from '../source.ts';
import type { Config } from './config.ts';
import { clockAheadMs, Details } from './details.ts';
import { IndexedList, type ListReply } from './indexedList.ts';
import { dataSchema, type Data } from './schema.ts';

const HINTS = {
  400: 'If the server uses TLS, `url` must start with https://.',
  403: 'Check `token` (or NOMAD_TOKEN): it must exist, and its policy needs list-jobs and read-job in the namespaces, and node read.',
  404: 'Check `url`. Nomad usually listens on port 4646.',
  500: 'Check that the cluster has a leader (`nomad server members`), that `region` exists and that `token` is a UUID.',
};
const NO_TOKEN = { ...HINTS, 403: 'No token was sent. Set `token`, or NOMAD_TOKEN.' };
const PHRASES = [
  'Permission denied',
  'ACL token not found',
  'ACL token expired',
  'No cluster leader',
  'No path to region',
  'HTTP request to an HTTPS server',
];
const LISTS = ['jobs', 'deployments', 'allocations', 'evaluations'] as const;

export class NomadClient implements Client {
  readonly #http: Http;
  readonly #base: string;
  readonly #lists = LISTS.map((list) =>
    this.#indexed(list, { namespace: '*', ...(list === 'jobs' && { meta: 'true' }) }),
  );
  readonly #nodes = this.#indexed('nodes', {});
  readonly #details: Details;
  /** What the token could see at the last poll. */
  #rights: string | undefined;

  constructor(
    private readonly config: Config,
    private readonly context: ClientContext,
  ) {
    const socketPath = /^unix:\/\/(.*)/.exec(config.url)?.[1];
    this.#http = new Http({ ...config, socketPath, env: context.env });
    this.#base = socketPath ? 'http://localhost' : config.url;
    this.#details = new Details(
      config,
      (path, query, signal) => this.#get(path, query, signal),
      context,
    );
  }

  async poll(signal: AbortSignal): Promise<PollResult> {
    const started = monotonic();
    const [namespaces, token] = await Promise.all([this.#namespaces(signal), this.#token(signal)]);
    // A token's rights change what the lists hold, and move none of their indexes.
    const rights = JSON.stringify([namespaces, token.seesAll, token.modifyIndex]);
    if (rights !== this.#rights)
      for (const held of [...this.#lists, this.#nodes, this.#details]) held.forget();
    this.#rights = rights;

    const lists = await mapLimited(this.#lists, CONCURRENCY, (list) => list.read(signal));
    const nodes = await this.#nodes.read(signal).then(
      (list) => ({ ...list, fault: undefined }),
      (error: unknown) => ({ records: [], skipped: false, fault: faultOf(error) }),
    );
    const [jobs, deployments, allocations, evaluations] = lists.map(({ records }) => records);
    const details = await this.#details.read(
      { jobs, deployments, allocations, evaluations, nodes: nodes.records } as Data,
      Date.now() + (token.clockAheadMs ?? 0),
      signal,
    );
    signal.throwIfAborted();
    return {
      data: {
        nodes: nodes.records,
        nodesFault: nodes.fault,
        jobs,
        deployments,
        allocations,
        evaluations,
        ...details,
        clockAheadMs: token.clockAheadMs,
        namespaces,
        management: token.seesAll,
        region: this.config.region,
      },
      restAgeMs: [...lists, nodes].some(({ skipped }) => skipped)
        ? monotonic() - started
        : undefined,
    };
  }

  /** With `namespace=*` Nomad silently omits what the token may not read. Asked for one namespace, it answers 403. */
  async diagnose(signal: AbortSignal): Promise<string[]> {
    const watched = (await this.#namespaces(signal)).filter(
      ({ name, error }) => !error && admits(this.config, [name]),
    );
    const problems = await mapLimited(watched, CONCURRENCY, async ({ name }) => {
      const denied = [];
      for (const list of LISTS) {
        if ((await this.#get(list, { namespace: name, per_page: '1' }, signal)).status === 403)
          denied.push(list);
      }
      return denied.length > 0
        ? `In namespace ${name} the token cannot read ${denied.join(', ')}, and Nomad silently leaves them out. Add list-jobs and read-job to its policy.`
        : [];
    });
    return problems.flat();
  }

  unseen(): string[] {
    return this.#details.unseen();
  }

  save(): unknown {
    return this.#details.save();
  }

  close(): Promise<void> {
    return this.#http.close();
  }

  #indexed(list: (typeof LISTS)[number] | 'nodes', scope: Record<string, string>): IndexedList {
    const schema = dataSchema.shape[list].element;
    return new IndexedList((query, signal) =>
      this.#list(list, { ...scope, ...query }, signal, (item) => schema.parse(item)),
    );
  }

  /** Those that the token sees, and any that `include` names and it does not. */
  async #namespaces(
    signal: AbortSignal,
  ): Promise<{ name: string; error?: string; hint?: string }[]> {
    const listed = z
      .array(z.object({ Name: z.string() }))
      .safeParse((await this.#list('namespaces', {}, signal)).records);
    const names = (listed.data ?? []).map(({ Name }) => Name);
    // `wait` narrows `include` to what it was asked for, and a namespace that has gone may be what it waits for.
    const unseen = ((this.context.purpose !== 'waiting' && this.config.include) || []).filter(
      (name) => !name.includes('*') && !names.includes(name),
    );
    const hint = 'Check its spelling under `include`, and the policy of `token`.';
    return [
      ...names.map((name) => ({ name })),
      ...unseen.map((name) => ({
        name,
        error: 'there is no such namespace, or the token may not see it',
        hint,
      })),
    ];
  }

  async #token(
    signal: AbortSignal,
  ): Promise<{ seesAll: boolean; modifyIndex?: number; clockAheadMs?: number }> {
    const reply = await this.#get('acl/token/self', {}, signal);
    const token = z
      .object({ Type: z.string(), AccessorID: z.string(), ModifyIndex: z.number() })
      .partial()
      .safeParse(tryParseJson(reply.text)).data;
    const seesAll =
      token?.Type === 'management' ||
      token?.AccessorID === 'acls-disabled' ||
      reply.text.includes('ACL support disabled');
    return { seesAll, modifyIndex: token?.ModifyIndex, clockAheadMs: clockAheadMs(reply) };
  }

  async #list(
    path: string,
    query: Record<string, string>,
    signal: AbortSignal,
    parse = (item: unknown): unknown => item,
  ): Promise<ListReply> {
    const what = `Nomad's list of ${path}`;
    const reply = await this.#get(path, query, signal, listReader(what, parse));
    const hints = this.config.token ? HINTS : NO_TOKEN;
    const records = itemsOf(reply, what, { phrases: PHRASES, hints });
    if (reply.header('x-nomad-knownleader') === 'false')
      throw new RemoteError('the cluster has no leader', HINTS[500]);
    return { records, index: reply.header('x-nomad-index') };
  }

  #get<Content>(
    path: string,
    query: Record<string, string>,
    signal: AbortSignal,
    read?: BodyReader<Content>,
  ): Promise<Reply<Content>> {
    const { region, token } = this.config;
    const url = joinUrl(this.#base, `v1/${path}`);
    url.search = new URLSearchParams({ ...query, ...(region && { region }) }).toString();
    return this.#http.send(url, { headers: { 'x-nomad-token': token }, signal, read });
  }
}
