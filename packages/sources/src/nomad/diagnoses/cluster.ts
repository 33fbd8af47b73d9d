import type { Probes } from '../probes/kinds.ts';
import type { Allocation, Node } from '../schema.ts';
import { takesWork, type Detail } from './fit.ts';

/** What a diagnosis needs to know beyond its own job. It is worked out once for a poll, however many jobs fail. */
export class Cluster {
  /** The nodes that take work, and those that do not. */
  readonly open: Node[];
  readonly away: Node[];
  /** The drivers that complain on nodes that take work. */
  readonly brokenDrivers: { node: Node; name: string; words: string }[];
  readonly #nodes: Map<string, Node>;
  #allocations: Map<string, Allocation> | undefined;

  constructor(
    readonly nodes: Node[],
    private readonly allocations: Allocation[],
    readonly probes: Probes,
    /** Our id for a node. */
    readonly idOf: (node: Node) => string,
  ) {
    this.open = nodes.filter(takesWork);
    this.away = nodes.filter((node) => !takesWork(node));
    // A client that joins again with a new id leaves its old record down. The name then means the new one.
    const byName = [...this.away, ...this.open].map((node) => [node.Name, node] as const);
    this.#nodes = new Map([...byName, ...nodes.map((node) => [node.ID, node] as const)]);
    this.brokenDrivers = this.open.flatMap((node) =>
      Object.entries(node.Drivers ?? {}).flatMap(([name, { Healthy, HealthDescription: words }]) =>
        !Healthy && words && words !== 'disabled' ? { node, name, words } : [],
      ),
    );
  }

  node(idOrName: string | null | undefined): Node | undefined {
    return this.#nodes.get(idOrName ?? '');
  }

  nameOf(nodeId: string | null | undefined): string {
    return this.node(nodeId)?.Name ?? `node ${nodeId?.slice(0, 8) ?? 'unknown'}`;
  }

  allocation(id: string | undefined): Allocation | undefined {
    this.#allocations ??= new Map(this.allocations.map((one) => [one.ID, one]));
    return this.#allocations.get(id ?? '');
  }
}

/** One thing that a closer look showed. `detail` is for the advice. */
export interface Clue {
  text: string;
  detail?: Detail;
}

export const together = (clues: Clue[]): Clue | undefined =>
  clues.length === 0
    ? undefined
    : {
        text: clues.map(({ text }) => text).join('. '),
        detail: clues.reduce<Detail>((all, { detail }) => ({ ...detail, ...all }), {}),
      };
