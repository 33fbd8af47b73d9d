import { groupBy, sumBy, unique } from '@stallwatch/core';
import { tryParseJson } from '@stallwatch/runtime';
import { bodyOf, Prober, type Look, type Probe } from '../../probes.ts';
import type { Purpose } from '../../source.ts';
import { lookUp } from '../../wire.ts';
import { fitOf, isInReach, takesWork } from '../diagnoses/fit.ts';
import { csiVolumesOf } from '../diagnoses/waiting.ts';
import { jobKey, keyOf, type Job, type Node } from '../schema.ts';
import { KINDS, type Get, type Needs, type Probes } from './kinds.ts';
import { accessProbes, logProbes } from './logs.ts';
import { NodeMeta } from './nodeMeta.ts';
import { factsIn, holdsResources, metaIn, needsIn, tenantsIn, volumeIn } from './replies.ts';
import { troublesIn, type Lists, type Trouble } from './troubles.ts';

/** For each job, of the nodes that take work, and again of those that do not. At ten a poll, that is five minutes. */
const NODES_TO_READ = 200;
/** Fewer, since a node's allocations come with their whole jobs. */
const NODES_TO_WEIGH = 5;

type Looker = Look<typeof KINDS>;
type Known = Trouble & { needs: Needs };

/** Reads what an engineer would look at next, for the jobs that are not well. */
export class ProbeReader {
  readonly prober: Prober<typeof KINDS>;
  readonly meta: NodeMeta;

  constructor(
    private readonly get: Get,
    private readonly options: {
      quoteLogs?: boolean;
      purpose?: Purpose;
      isAwaited: (job: Job) => boolean;
    },
    savedMeta: unknown,
  ) {
    this.prober = new Prober(KINDS, options.purpose);
    this.meta = new NodeMeta(
      ({ ID }, signal) => this.#json(`node/${encodeURIComponent(ID)}`, metaIn)(signal),
      savedMeta,
    );
  }

  /** `now` is by Nomad's clock. */
  async read(lists: Lists, now: number, signal: AbortSignal): Promise<Probes> {
    const troubles = troublesIn(lists, this.options.isAwaited, now);
    let meta: Probes['meta'];
    const found = await this.prober.round(signal, async (look) => {
      const known = await this.#needs(troubles, look);
      await this.#nodes(
        known.filter(({ isUnplaced }) => isUnplaced),
        lists,
        look,
      );
      await look(
        'volumes',
        known.flatMap((one) => this.#volumes(one)),
      );
      if (this.options.quoteLogs) {
        await look('logs', logProbes(this.get, troubles, lists.nodes, now));
        await look('logAccess', accessProbes(this.get, lists));
      }
      meta = await this.meta.read(lists.nodes, look);
    });
    return { ...found, nodes: found.nodes && withValuesInUse(found), meta };
  }

  async #needs(troubles: Trouble[], look: Looker): Promise<Known[]> {
    const stuck = troubles.filter(({ isUnplaced, waiting }) => isUnplaced || waiting.length > 0);
    const answers = await look(
      'needs',
      stuck.map(({ job }) => ({
        key: keyOf(job),
        version: job.JobModifyIndex,
        read: this.#json(`job/${encodeURIComponent(job.ID)}`, needsIn, job.Namespace),
      })),
    );
    return stuck.flatMap((one) => {
      const needs = lookUp(answers, keyOf(one.job));
      return needs ? { ...one, needs } : [];
    });
  }

  /** Reads the nodes that the list does not rule out, and then what runs on those that still fit. */
  async #nodes(unplaced: Known[], lists: Lists, look: Looker): Promise<void> {
    const fitting = (nodes: Node[], facts: Probes['nodes'], most: number): Node[] =>
      unique(
        unplaced.flatMap(({ needs, allocations }) => {
          const ranOn = new Set(allocations.map(({ NodeID }) => NodeID));
          const fits = (node: Node): boolean =>
            isInReach(node, needs) &&
            Object.values(needs.groups).some((group) =>
              fitOf(node, group, facts?.[node.ID]).misfits.every(
                ({ of }) => !facts && of === 'driver',
              ),
            );
          const some = nodes.filter(fits);
          const away = some.filter((node) => !takesWork(node));
          return [
            ...away.filter(({ ID }) => ranOn.has(ID)).slice(0, most),
            ...some.filter(takesWork).slice(0, most),
            ...away.slice(0, most),
          ];
        }),
      );
    const path = ({ ID }: Node): string => `node/${encodeURIComponent(ID)}`;
    const candidates = fitting(lists.nodes, undefined, NODES_TO_READ);
    const facts = await look(
      'nodes',
      candidates.map((node) => ({
        key: node.ID,
        version: node.ModifyIndex,
        read: this.#json(path(node), factsIn),
      })),
    );
    const feasible = fitting(
      candidates.filter(({ ID }) => facts[ID]),
      facts,
      NODES_TO_WEIGH,
    );
    if (feasible.length === 0) return;
    const tenants = groupBy(lists.allocations.filter(holdsResources), ({ NodeID }) => NodeID);
    await look(
      'tenants',
      feasible.map((node) => ({
        key: node.ID,
        version: sumBy(tenants.get(node.ID) ?? [], ({ CreateIndex }) => CreateIndex),
        read: this.#json(`${path(node)}/allocations`, tenantsIn),
      })),
    );
  }

  #volumes({ job: { Namespace }, needs, isUnplaced, waiting }: Known): Probe[] {
    const ids = [
      ...(isUnplaced ? Object.values(needs.groups).flatMap((group) => csiVolumesOf(group)) : []),
      ...waiting.flatMap((one) => csiVolumesOf(lookUp(needs.groups, one.TaskGroup), one)),
    ];
    return ids.map((id) => ({
      key: jobKey(Namespace, id),
      read: this.#json(`volume/csi/${encodeURIComponent(id)}`, volumeIn, Namespace),
    }));
  }

  #json(path: string, pick: (reply: unknown) => unknown, namespace?: string): Probe['read'] {
    return async (signal) => {
      const body = bodyOf(await this.get(path, namespace ? { namespace } : {}, signal));
      return body === undefined ? undefined : pick(tryParseJson(body));
    };
  }
}

/** A node has a hundred attributes. Only those that a constraint names are passed on. */
function withValuesInUse({ nodes = {}, needs = {} }: Probes): Probes['nodes'] {
  const inUse = new Set(
    Object.values(needs)
      .flatMap(({ groups }) => Object.values(groups))
      .flatMap(({ constraints }) => constraints.flatMap((one) => [one.LTarget, one.RTarget])),
  );
  return Object.fromEntries(
    Object.entries(nodes).map(([id, facts]) => {
      const values = Object.entries(facts.values).filter(([name]) => inUse.has(name));
      return [id, { ...facts, values: Object.fromEntries(values) }];
    }),
  );
}
