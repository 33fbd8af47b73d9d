import {
  faultOf,
  Http,
  mapLimited,
  RemoteError,
  tryParseJson,
  type Environment,
  type Reply,
} from '@stallwatch/runtime';
import { z } from 'zod';
import { admits } from '../readingBuilder.ts';
import { asList, CONCURRENCY, joinUrl, jsonOf } from '../rest.ts';
import type { Client, PollResult } from '../source.ts';
import type { Config } from './config.ts';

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
const LISTS = ['jobs', 'deployments', 'allocations', 'evaluations'];

export class NomadClient implements Client {
  readonly #http: Http;
  readonly #base: string;

  constructor(
    private readonly config: Config,
    env: Environment,
  ) {
    const socketPath = /^unix:\/\/(.*)/.exec(config.url)?.[1];
    this.#http = new Http({ ...config, socketPath, env });
    this.#base = socketPath ? 'http://localhost' : config.url;
  }

  async poll(signal: AbortSignal): Promise<PollResult> {
    const [jobs, deployments, allocations, evaluations] = await mapLimited(
      LISTS,
      CONCURRENCY,
      (list) => this.#list(list, { namespace: '*' }, signal),
    );
    const [nodes, namespaces, management] = await Promise.all([
      this.#list('nodes', {}, signal).then(
        (list) => ({ nodes: list }),
        (error: unknown) => ({ nodes: [], nodesFault: faultOf(error) }),
      ),
      this.#namespaces(signal),
      this.#seesAll(signal),
    ]);
    signal.throwIfAborted();
    return {
      data: { ...nodes, jobs, deployments, allocations, evaluations, namespaces, management },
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

  close(): Promise<void> {
    return this.#http.close();
  }

  /** Those that the token sees, and any that `include` names and it does not. */
  async #namespaces(
    signal: AbortSignal,
  ): Promise<{ name: string; error?: string; hint?: string }[]> {
    const listed = z
      .array(z.object({ Name: z.string() }))
      .safeParse(await this.#list('namespaces', {}, signal));
    const names = (listed.data ?? []).map(({ Name }) => Name);
    const unseen = (this.config.include ?? []).filter(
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

  async #seesAll(signal: AbortSignal): Promise<boolean> {
    const reply = await this.#get('acl/token/self', {}, signal);
    const token = z
      .object({ Type: z.string(), AccessorID: z.string() })
      .partial()
      .safeParse(tryParseJson(reply.text)).data;
    return (
      token?.Type === 'management' ||
      token?.AccessorID === 'acls-disabled' ||
      reply.text.includes('ACL support disabled')
    );
  }

  /** Reads a list without paging. Nomad compares its page tokens as text, so pages can repeat without end. */
  async #list(
    path: string,
    query: Record<string, string>,
    signal: AbortSignal,
  ): Promise<unknown[]> {
    const reply = await this.#get(path, query, signal);
    const list = asList(
      jsonOf(reply, `Nomad's list of ${path}`, {
        phrases: PHRASES,
        hints: this.config.token ? HINTS : NO_TOKEN,
      }),
      'Nomad',
    );
    if (reply.header('x-nomad-knownleader') === 'false')
      throw new RemoteError('the cluster has no leader', HINTS[500]);
    return list;
  }

  #get(path: string, query: Record<string, string>, signal: AbortSignal): Promise<Reply> {
    const { region, token } = this.config;
    const url = joinUrl(this.#base, `v1/${path}`);
    url.search = new URLSearchParams({ ...query, ...(region && { region }) }).toString();
    return this.#http.send(url, { headers: { 'x-nomad-token': token }, signal });
  }
}
