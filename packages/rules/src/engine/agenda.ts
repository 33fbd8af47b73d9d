import { isContainer, ROLES, type Resource, type Site } from '@stallwatch/core';
import { awaitedBy } from '../causes/relations.ts';

/** The subjects to evaluate for one event. Each comes after those whose troubles may cover its own. */
export class Agenda {
  readonly #byDepth = ROLES.flatMap(() => [new Set<string>(), new Set<string>()]);

  constructor(private readonly site: Site) {}

  /** Adds the subject of the record with this id. */
  add(id: string): void {
    const record = this.site.get(id);
    const head = record?.subject === id ? record : this.site.get(record?.subject);
    if (head) this.#byDepth[this.#depthOf(head)]?.add(head.id);
  }

  /** Within a role: a hypervisor after its zone, a container after its machine, a replica after those it waits on. */
  #depthOf(head: Resource): number {
    const followsPeer =
      head.kind === 'hypervisor' || isContainer(head) || awaitedBy(this.site, head).length > 0;
    return 2 * ROLES.indexOf(head.role) + Number(followsPeer);
  }

  /** Removes and gives the subjects that are next in order, or none once the agenda is empty. */
  takeNext(): string[] {
    const level = this.#byDepth.find((ids) => ids.size > 0);
    const ids = [...(level ?? [])].sort();
    level?.clear();
    return ids;
  }
}
