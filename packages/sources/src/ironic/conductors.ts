import { count, groupBy, listOf, truncate, type Phase } from '@stallwatch/core';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { isMalformed } from '../wire.ts';
import { nameOf } from './nodes.ts';
import type { Conductor, Data, Node } from './schema.ts';

const ALL_WORK: Phase[] = ['provisioning', 'operating', 'removing'];

/** A record that is to blame for a node, by its id. */
export interface Culprit {
  id: string;
  name: string;
}

const groupOf = ({ conductor_group }: Node | Conductor): string => conductor_group ?? '';

const groupName = (group: string): string => (group ? `group ${group}` : 'the default group');

export class Conductors {
  readonly #all: Conductor[];
  readonly #down: Conductor[];
  /** By group, the watched nodes that no conductor serves. */
  readonly #unserved: Map<string, Node[]>;
  readonly #mayBeSqlite: boolean;

  constructor(
    private readonly data: Data,
    private readonly reading: ReadingBuilder,
    { all, watched }: Record<'all' | 'watched', Node[]>,
  ) {
    this.#all = data.conductors?.filter((one): one is Conductor => !isMalformed(one)) ?? [];
    // On SQLite a conductor sends no heartbeats, and reads as dead while it works. Its nodes still name it.
    const serving = new Set(all.map(({ conductor }) => conductor));
    this.#down = this.#all.filter(({ alive, hostname }) => !alive && !serving.has(hostname));
    this.#mayBeSqlite =
      data.conductors?.length === 1 && all.every(({ conductor }) => conductor === undefined);
    this.#unserved = groupBy(
      watched.filter(({ conductor }) => conductor === null),
      groupOf,
    );
  }

  addRecords(): void {
    const { reading, data } = this;
    if (data.conductorsFault) {
      const { error, hint } = data.conductorsFault;
      const scope = reading.list('conductor');
      reading.unread({ name: 'conductors', scope, error: error ?? '', hint: hint ?? undefined });
      return;
    }
    for (const one of data.conductors ?? []) {
      if (isMalformed(one)) reading.malformed(one.hostname && this.#idOf(one.hostname));
      else this.#addConductor(one);
    }
    for (const [group, nodes] of this.#unserved)
      if (!this.#downIn(group)) this.#addGroup(group, nodes);
  }

  /** The conductor that died with the node's lock. */
  deadHolderOf(node: Node): Culprit | undefined {
    const holders = this.#holdersOf(node);
    return holders.every((one) => this.#down.includes(one)) ? this.#culprit(holders[0]) : undefined;
  }

  /** A conductor frees the locks in its name as it starts, which these are not. */
  outlivesRestart(node: Node): boolean {
    return this.#holdersOf(node).some(({ hostname }) => hostname !== node.reservation);
  }

  /** What tells that the node has no conductor, if it has none. */
  lackedBy(node: Node): Culprit | undefined {
    if (node.conductor !== null) return undefined;
    const group = groupOf(node);
    return this.#culprit(this.#downIn(group)) ?? this.#groupCulprit(group);
  }

  #addConductor(conductor: Conductor): void {
    const { hostname, alive } = conductor;
    const group = groupOf(conductor);
    const record = {
      id: this.#idOf(hostname),
      role: 'component',
      kind: 'conductor',
      name: hostname,
      ref: hostname,
      labels: group ? { group } : undefined,
    } as const;
    if (!this.#down.includes(conductor)) {
      this.reading.add({ ...record, phase: 'running', status: alive ? 'alive' : 'serving nodes' });
    } else if (this.#mayBeSqlite) {
      // With no node to tell, a new Ironic on SQLite looks just like a dead one.
      this.reading.add({ ...record, phase: 'offline', status: 'not reporting, with no nodes' });
    } else {
      const unserved = this.#unserved.get(group);
      const isLast = this.#down.length === this.data.conductors?.length;
      this.reading.add({
        ...record,
        phase: 'lost',
        status: 'down',
        message: `The conductor has stopped reporting${unserved ? `. ${stranded(group, unserved)}` : ''}`,
        // Nodes of other groups stick for reasons of their own, so only the last conductor of all accounts for every stall.
        outage: isLast ? { holdsUp: ALL_WORK } : unserved && { holdsUp: [] },
      });
    }
  }

  /** For nodes whose conductor is not listed: the account may not see it, or none was ever set up for them. */
  #addGroup(group: string, nodes: Node[]): void {
    this.reading.add({
      ...this.#groupCulprit(group),
      role: 'component',
      kind: 'conductor-group',
      labels: group ? { group } : undefined,
      phase: 'lost',
      status: 'missing',
      message: `${stranded(group, nodes)}. Either none runs in that group, or none there has their driver enabled`,
      outage: { holdsUp: [] },
      detail: { isListed: Boolean(this.data.conductors) },
    });
  }

  /** A conductor on another port than 8089 is `host:port`, and locks as `host`. */
  #holdersOf({ reservation }: Node): Conductor[] {
    return this.#all.filter(
      ({ hostname }) => hostname === reservation || hostname.replace(/:\d+$/, '') === reservation,
    );
  }

  #downIn(group: string): Conductor | undefined {
    return this.#down.find((one) => groupOf(one) === group);
  }

  #idOf(hostname: string): string {
    return this.reading.id('conductor', truncate(hostname, 300));
  }

  #culprit(conductor: Conductor | undefined): Culprit | undefined {
    return conductor && { id: this.#idOf(conductor.hostname), name: conductor.hostname };
  }

  #groupCulprit(group: string): Culprit {
    return {
      id: this.reading.id('conductor-group', truncate(group, 300)),
      name: `the conductor of ${groupName(group)}`,
    };
  }
}

const stranded = (group: string, nodes: Node[]): string =>
  `No conductor serves ${count(nodes.length, 'node')} of ${groupName(group)} (${listOf(nodes.map(nameOf).sort())}), so Ironic refuses every action there`;
