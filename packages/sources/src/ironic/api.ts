import { MINUTE } from '@stallwatch/core';
import { RemoteError, tryParseJson, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import { bodyOf } from '../probes.ts';
import { jsonOf, type ErrorGuide } from '../rest.ts';
import { instant, lenient, text, type Malformed } from '../wire.ts';
import type { Connection } from './login.ts';
import { conductorSchema, nodeSchema, SINCE, type Conductor, type Node } from './schema.ts';

/** The newest version that we know. A later one may change what a field means. */
const NEWEST = 115;
/** A node is 3 kB, and the API is busy with a page until it has made all of it. */
const PAGE = 250;
const MAX_PAGES = 2000;
/** An error is logged within moments of the change of state that it causes. */
const AT_THE_FAILURE = 2 * MINUTE;

const ERRORS: ErrorGuide = {
  phrases: ['Incorrect username or password', 'Authorization required'],
  hints: {
    401: 'Check `auth`. Ironic takes either a login to Keystone, or a `username` and `password` of its own.',
    403: 'Give the user the role `reader` on the system, and set `system_scope: all` under `auth`.',
    406: 'Ironic has been downgraded, or its servers differ in version. The next poll asks again.',
  },
};

/** Adds `updated_at`, which only the client needs, since locks and heartbeats move it. */
const listedSchema = lenient(nodeSchema.extend({ updated_at: text }), 'uuid');
export type Listed = (Node & { updated_at?: string | null }) | Malformed<'uuid'>;

const nodesSchema = z.object({ nodes: z.array(listedSchema), next: text });
const conductorsSchema = z.object({
  conductors: z.array(lenient(conductorSchema, 'hostname')),
  next: text,
});
const rootSchema = z.object({
  default_version: z.object({ version: z.string().regex(/^1\.\d+$/) }),
});
const historySchema = z.object({
  history: z.array(z.object({ created_at: text, severity: text, event: text })),
});

export class Api {
  /** The second part of the version in use. Unset until it has been agreed. */
  version: number | undefined;
  /** By Ironic's clock, when it last answered. */
  now: number | undefined;

  constructor(private readonly connection: Connection) {}

  /** Without a version, Ironic answers as 1.1, which has neither names nor faults. */
  async negotiate(signal: AbortSignal): Promise<void> {
    this.version = undefined;
    const root = parsed(rootSchema, await this.#get('', signal), 'Ironic');
    this.version = Math.min(NEWEST, Number(root.default_version.version.slice(2)));
  }

  has(feature: keyof typeof SINCE): boolean {
    return (this.version ?? 0) >= SINCE[feature];
  }

  async allNodes(signal: AbortSignal): Promise<Listed[]> {
    const nodes: Listed[] = [];
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      // Behind a proxy `next` may name the wrong host, so it only tells that there is more.
      const marker = nodes.findLast(({ uuid }) => uuid)?.uuid;
      const reply = await this.#nodes({ limit: String(PAGE), ...(marker && { marker }) }, signal);
      // That node was removed between two pages, so go on from the one before it.
      if (marker && isUnknownNode(reply)) {
        nodes.length = nodes.findLastIndex(({ uuid }) => uuid);
        continue;
      }
      const page = parsed(nodesSchema, reply, NODES);
      nodes.push(...page.nodes);
      if (!page.next) return nodes;
    }
    throw endless(NODES);
  }

  /** The nodes that changed last, newest first. With `isAll`, there are no others. */
  async newestNodes(
    limit: number,
    signal: AbortSignal,
  ): Promise<{ nodes: Listed[]; isAll: boolean }> {
    const query = { sort_key: 'updated_at', sort_dir: 'desc', limit: String(limit) };
    const { nodes, next } = parsed(nodesSchema, await this.#nodes(query, signal), NODES);
    return { nodes, isAll: !next };
  }

  async node(uuid: string, signal: AbortSignal): Promise<Listed | 'removed'> {
    const reply = await this.#get(`v1/nodes/${encodeURIComponent(uuid)}`, signal);
    return isUnknownNode(reply) ? 'removed' : parsed(listedSchema, reply, 'Ironic');
  }

  async conductors(
    signal: AbortSignal,
  ): Promise<(Conductor | Malformed<'hostname'>)[] | 'forbidden'> {
    const conductors: (Conductor | Malformed<'hostname'>)[] = [];
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const marker = conductors.at(-1)?.hostname;
      const query = marker ? `?marker=${encodeURIComponent(marker)}` : '';
      const reply = await this.#get(`v1/conductors${query}`, signal);
      if (reply.status === 403) return 'forbidden';
      const page = parsed(conductorsSchema, reply, CONDUCTORS);
      conductors.push(...page.conductors);
      if (!page.next) return conductors;
    }
    throw endless(CONDUCTORS);
  }

  /** The error in the history of a failed node that is of this failure, and not of an earlier one or of a later power action. */
  async errorOf(node: Node, signal: AbortSignal): Promise<object | undefined> {
    const path = `v1/nodes/${encodeURIComponent(node.uuid)}/history?detail=true&sort_dir=desc&limit=50`;
    const body = bodyOf(await this.#get(path, signal));
    const failedAt = instant(node.provision_updated_at) ?? 0;
    const near = (historySchema.safeParse(tryParseJson(body ?? '')).data?.history ?? [])
      .map((entry) => ({ ...entry, apart: Math.abs((instant(entry.created_at) ?? 0) - failedAt) }))
      .filter(({ severity, apart }) => severity === 'ERROR' && apart <= AT_THE_FAILURE);
    return near.reverse().sort((a, b) => a.apart - b.apart)[0];
  }

  /** `fields` would make it smaller, but a list refuses `conductor` and `updated_at` among them. */
  #nodes(query: Record<string, string>, signal: AbortSignal): Promise<Reply> {
    const all = { ...query, ...(this.has('children') && { include_children: 'true' }) };
    return this.#get(`v1/nodes/detail?${new URLSearchParams(all).toString()}`, signal);
  }

  async #get(path: string, signal: AbortSignal): Promise<Reply> {
    const headers = this.version && { 'x-openstack-ironic-api-version': `1.${this.version}` };
    const reply = await this.connection.get(path, headers || {}, signal);
    this.now = instant(reply.header('date'));
    return reply;
  }
}

const NODES = "Ironic's list of nodes";
const CONDUCTORS = "Ironic's list of conductors";

/** A proxy that has lost its backend says 404 too, but not in Ironic's words. */
const isUnknownNode = ({ status, text: body }: Reply): boolean =>
  status === 404 && body.includes('could not be found');

function parsed<T>(schema: z.ZodType<T>, reply: Reply, what: string): T {
  const { success, data } = schema.safeParse(jsonOf(reply, what, ERRORS));
  if (success) return data;
  throw new RemoteError(
    `the answer of ${what} could not be understood`,
    "Check that `url`, or the catalog's baremetal endpoint, is Ironic's API.",
  );
}

const endless = (what: string): RemoteError =>
  new RemoteError(`${what} does not end`, 'Check that no proxy drops the query of a request.');
