import { z } from 'zod';
import type { Look } from '../../probes.ts';
import { number } from '../../wire.ts';
import type { Node } from '../schema.ts';
import { KINDS, type Probes } from './kinds.ts';

const savedSchema = z.record(z.string(), z.object({ index: number, meta: KINDS.meta.schema }));
type Saved = z.infer<typeof savedSchema>;

/** Each node's `meta`, which the list lacks. The last that was read stands until the next is, so labels never lapse. */
export class NodeMeta {
  #known: Map<string, Saved[string]>;

  constructor(
    private readonly getMeta: (node: Node, signal: AbortSignal) => Promise<unknown>,
    saved: unknown,
  ) {
    this.#known = new Map(Object.entries(savedSchema.safeParse(saved).data ?? {}));
  }

  async read(nodes: Node[], look: Look<typeof KINDS>): Promise<Probes['meta']> {
    // The list is empty when it could not be read.
    const listed = new Set(nodes.map(({ ID }) => ID));
    if (listed.size > 0) this.#known = new Map([...this.#known].filter(([id]) => listed.has(id)));

    const unread = nodes.filter(({ ID }) => !this.#known.has(ID));
    // Only a node's own client changes its meta, so one that is down has no news.
    const changed = nodes.filter(({ ID, Status, ModifyIndex }) => {
      const known = this.#known.get(ID);
      return known && Status === 'ready' && known.index !== ModifyIndex;
    });
    // One that is down is about to have an alert, which its labels may route.
    const due = [...unread.filter(({ Status }) => Status !== 'ready'), ...unread, ...changed];
    const answers = await look(
      'meta',
      due.map((node) => ({
        key: node.ID,
        version: node.ModifyIndex,
        read: (signal) => this.getMeta(node, signal),
      })),
    );
    for (const { ID, ModifyIndex } of due) {
      const meta = answers[ID];
      if (meta) this.#known.set(ID, { index: ModifyIndex, meta });
    }
    return Object.fromEntries(
      [...this.#known].flatMap(([id, { meta }]) => (Object.keys(meta).length ? [[id, meta]] : [])),
    );
  }

  save(): Saved {
    return Object.fromEntries(this.#known);
  }
}
