import { randomUUID } from 'node:crypto';
import { chunks, iso, MINUTE, unique } from '@stallwatch/core';
import { Http, keepSecret, mapLimited, type Environment, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import { jujuOwner } from '../juju/tags.ts';
import { admits } from '../readingBuilder.ts';
import { asList, CONCURRENCY, joinUrl, jsonOf, type ErrorGuide } from '../rest.ts';
import type { Client, Peers, PollResult } from '../source.ts';
import { isMalformed } from '../wire.ts';
import type { Config } from './config.ts';
import { dateStatus } from './events.ts';
import { dataSchema, type Machine } from './schema.ts';
import { labelsOf, statusOf } from './statuses.ts';

const BAD_KEY =
  'Check `apiKey`, and that this machine’s clock is within five minutes of the server’s.';
const ERRORS: ErrorGuide = {
  phrases: [
    'Invalid API key',
    'Invalid access token',
    'Invalid signature',
    'Expired timestamp',
    'Unrecognised signature',
  ],
  hints: {
    'Invalid access token': 'Check `apiKey`: its second part is wrong, or the key was deleted.',
    'Invalid signature': 'Check `apiKey`: its third part is wrong.',
    'Expired timestamp': 'Set this machine’s clock to within five minutes of the server’s.',
    401: BAD_KEY,
    403: BAD_KEY,
    404: 'Check `url`. It usually ends in :5240/MAAS, and the server must be MAAS 2.0 or later.',
  },
};
const MAX_DATED = 200;
const MOVING = new Set(['provisioning', 'operating', 'removing']);

export class MaasClient implements Client {
  readonly #http: Http;
  /** How far the server's clock is ahead of ours, once that has mattered. */
  #clockOffset = 0;
  #admin: boolean | undefined;
  #bootResources: unknown;
  /** The status of each machine when we first saw it, and when its events say that began. */
  #dated: Map<string, { status: number; since: string }> | undefined;
  /** For each Allocated machine: the models asked about it so far, and the one that has it. */
  #allocations = new Map<string, { asked: Set<string>; model?: string }>();

  constructor(
    private readonly config: Config,
    private readonly peers: Peers,
    env: Environment,
  ) {
    this.#http = new Http({ ...config, env });
  }

  async poll(signal: AbortSignal): Promise<PollResult> {
    const listing = asList(await this.#get('machines/', signal), 'MAAS');
    const { machines } = dataSchema.parse({ machines: listing });
    const watched = machines.filter(
      (machine): machine is Machine =>
        !isMalformed(machine) && admits(this.config, labelsOf(machine)),
    );

    // The rest only adds to an explanation, so a failure there leaves what we knew before.
    const optional = (path: string): Promise<unknown> =>
      this.#get(path, signal).catch(() => undefined);
    const [user, images] = await Promise.all([
      optional('users/?op=whoami'),
      optional('boot-resources/'),
    ]);
    this.#admin =
      z.object({ is_superuser: z.boolean() }).safeParse(user).data?.is_superuser ?? this.#admin;
    if (Array.isArray(images)) this.#bootResources = images;
    const statusSince = await this.#dateStatuses(watched, optional);
    const agentNames = await this.#traceAllocations(watched, optional);
    signal.throwIfAborted();
    return {
      data: {
        machines,
        bootResources: this.#bootResources,
        agentNames,
        statusSince,
        admin: this.#admin,
      },
    };
  }

  close(): Promise<void> {
    return this.#http.close();
  }

  /** Asks only on the first poll: any later change we see for ourselves. */
  async #dateStatuses(
    machines: Machine[],
    get: (path: string) => Promise<unknown>,
  ): Promise<Record<string, string>> {
    const dated = this.#dated ?? new Map<string, { status: number; since: string }>();
    const unsettled = machines.filter(
      (machine) => !['running', 'spare', 'offline'].includes(statusOf(machine).phase),
    );
    const timeZone =
      !this.#dated &&
      unsettled.length > 0 &&
      (this.config.timeZone ?? eventZone(await get('version/')));
    this.#dated = dated;
    if (timeZone) {
      await mapLimited(unsettled.slice(0, MAX_DATED), CONCURRENCY, async (machine) => {
        const { name, phase } = statusOf(machine);
        const events = await get(
          `events/?op=query&id=${encodeURIComponent(machine.system_id)}&level=DEBUG&limit=100`,
        );
        const since = dateStatus(events, { status: name, moving: MOVING.has(phase), timeZone });
        if (since) dated.set(machine.system_id, { status: machine.status, since: iso(since) });
      });
    }
    const current = new Map(unsettled.map(({ system_id: id, status }) => [id, status]));
    for (const [id, { status }] of dated) if (current.get(id) !== status) dated.delete(id);
    return Object.fromEntries([...dated].map(([id, { since }]) => [id, since]));
  }

  /** No reply says which model allocated a machine, but the list can be filtered by it. */
  async #traceAllocations(
    machines: Machine[],
    get: (path: string) => Promise<unknown>,
  ): Promise<Record<string, string[]>> {
    const stranded = machines.filter(
      (machine) => statusOf(machine).phase === 'allocated' && !jujuOwner(machine.owner_data).model,
    );
    const allocations = new Map(
      stranded.map(({ system_id: id }) => [
        id,
        this.#allocations.get(id) ?? { asked: new Set<string>() },
      ]),
    );
    this.#allocations = allocations;

    const tagged = machines.flatMap(({ owner_data: tags }) => jujuOwner(tags).model ?? []);
    await mapLimited(unique([...this.peers.modelUuids(), ...tagged]), CONCURRENCY, async (uuid) => {
      const untraced = [...allocations].filter(
        ([, { asked, model }]) => !model && !asked.has(uuid),
      );
      for (const some of chunks(untraced, 100)) {
        const query = new URLSearchParams([
          ['agent_name', uuid],
          ...some.map(([id]): [string, string] => ['id', id]),
        ]);
        const held = z
          .array(z.object({ system_id: z.string() }))
          .safeParse(await get(`machines/?${query.toString()}`)).data;
        for (const [id, allocation] of held ? some : []) {
          allocation.asked.add(uuid);
          if (held?.some((machine) => machine.system_id === id)) allocation.model = uuid;
        }
      }
    });

    const agentNames: Record<string, string[]> = {};
    for (const [id, { model }] of allocations) if (model) (agentNames[model] ??= []).push(id);
    return agentNames;
  }

  async #get(path: string, signal: AbortSignal): Promise<unknown> {
    const base = this.config.url.replace(/\/api\/2\.0\/?$/, '');
    const send = (): Promise<Reply> => {
      const authorization = oauthHeader(this.config.apiKey, Date.now() + this.#clockOffset);
      const headers = { authorization, accept: 'application/json' };
      return this.#http.send(joinUrl(base, `api/2.0/${path}`), { headers, signal });
    };
    const signedWith = this.#clockOffset;
    const reply = await send();
    // MAAS refuses a request whose time is five minutes off its own, so we take up its clock.
    const offset = Date.parse(reply.header('date') ?? '') - Date.now();
    const isClocks = reply.status === 401 && Math.abs(offset - signedWith) > MINUTE;
    if (isClocks) this.#clockOffset = offset;
    return jsonOf(isClocks ? await send() : reply, 'MAAS', ERRORS);
  }
}

/** From 3.6 events are in UTC. Before that they are in a zone that the API does not tell. */
function eventZone(reply: unknown): string | undefined {
  const version = z.object({ version: z.string() }).safeParse(reply).data?.version ?? '';
  const [major = 0, minor = 0] = version.split('.').map((part) => parseInt(part));
  return major > 3 || (major === 3 && minor >= 6) ? 'UTC' : undefined;
}

function oauthHeader(apiKey: string, now: number): string {
  const [consumer = '', token = '', secret = ''] = apiKey.split(':');
  const fields = {
    version: '1.0',
    signature_method: 'PLAINTEXT',
    consumer_key: consumer,
    token,
    // OAuth encodes the secret once in the signature, and again in the header.
    signature: `&${keepSecret(encodeURIComponent(secret))}`,
    nonce: randomUUID(),
    timestamp: String(Math.floor(now / 1000)),
  };
  const pairs = Object.entries(fields).map(
    ([name, value]) => `oauth_${name}="${encodeURIComponent(value)}"`,
  );
  return `OAuth ${pairs.join(', ')}`;
}
