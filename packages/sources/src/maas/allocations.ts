import { chunks, unique } from '@stallwatch/core';
import { mapLimited } from '@stallwatch/runtime';
import { z } from 'zod';
import { jujuOwner } from '../juju/tags.ts';
import { CONCURRENCY } from '../rest.ts';
import type { MaasApi } from './api.ts';
import { SLICE } from './inventory.ts';
import type { Machine } from './schema.ts';
import { statusOf } from './statuses.ts';

const idsSchema = z.array(z.object({ system_id: z.string() }));

/** Finds the model that holds each Allocated machine. No reply names it, but the list can be filtered by it. */
export class Allocations {
  /** By system id: the models that have been asked about the machine, and the one that has it. */
  #allocations = new Map<string, { asked: Set<string>; model?: string }>();

  constructor(private readonly api: MaasApi) {}

  /** Gives system ids by model UUID. */
  async trace(
    machines: Machine[],
    models: string[],
    signal: AbortSignal,
  ): Promise<Record<string, string[]>> {
    const stranded = machines.filter(
      (machine) => statusOf(machine).phase === 'allocated' && !jujuOwner(machine.owner_data).scope,
    );
    const allocations = new Map(
      stranded.map(({ system_id: id }) => [
        id,
        this.#allocations.get(id) ?? { asked: new Set<string>() },
      ]),
    );
    this.#allocations = allocations;

    const tagged = machines.flatMap(({ owner_data: tags }) => jujuOwner(tags).scope ?? []);
    await mapLimited(unique([...models, ...tagged]), CONCURRENCY, async (uuid) => {
      const untraced = [...allocations].filter(
        ([, { asked, model }]) => !model && !asked.has(uuid),
      );
      for (const some of chunks(untraced, SLICE)) {
        const reply = await this.api
          .machinesById(
            some.map(([id]) => id),
            signal,
            [['agent_name', uuid]],
          )
          .catch(() => undefined);
        const held = idsSchema.safeParse(reply).data;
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
}
