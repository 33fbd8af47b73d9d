import { describeBadRecords, plain, truncate, type Witness } from '@stallwatch/core';
import { admits, type ReadingBuilder } from '../readingBuilder.ts';
import { phaseOf, roleOf, stateOf } from './meaning.ts';
import { PHASE_HINT, type BadItem, type Item } from './record.ts';
import { References } from './references.ts';

const namesOf = ({ id, name = id, hostname = name }: Item): string[] => [id, name, hostname];

/** Translates a list one record at a time, so that a gateway can answer heartbeats in between. */
export class Translation {
  readonly #references: References;
  #number = 0;

  constructor(
    items: (Item | BadItem)[],
    private readonly reading: ReadingBuilder,
    private readonly witness: Witness,
  ) {
    this.#references = new References(items);
  }

  /** Call for each item in turn. */
  add(item: Item | BadItem): void {
    const { reading } = this;
    this.#number++;
    if ('malformed' in item) return this.#skip(item, item.malformed);
    if (!reading.wants(this.#idOf(item.id), namesOf(item))) return;
    const fault = this.#references.faultOf(item);
    if (fault) return this.#skip(item, fault);
    if (!phaseOf(item))
      reading.badRecord(this.#describe(item, `\`phase\` is wrong (${PHASE_HINT})`));
    this.#observe(item);
  }

  finish(): void {
    const { reading } = this;
    // A record that stays bad could hide a failure for ever, so people must hear of it.
    const text = describeBadRecords(reading.coverage);
    if (text)
      reading.add({
        ...{ id: reading.id('list'), role: 'component', kind: 'list', name: 'its list of records' },
        ...{ phase: 'running', status: 'partly understood', flaw: { text } },
      });
  }

  #observe(item: Item): void {
    const { id, name = id, kind = 'machine', stage, labels, hostname, instanceId } = item;
    const common = {
      ...{ id: this.#idOf(id), ref: id, name, kind, stage, labels },
      ...stateOf(item, this.witness),
      parent: this.#linkTo(item.parent),
    };
    const role = roleOf(item);
    if (role === 'domain')
      return this.reading.add({ ...common, role, kind: 'hypervisor', hostname: hostname ?? name });
    const host = this.#hostOf(item);
    if (role === 'replica') return this.reading.add({ ...common, role, host, permanent: true });
    const layer = kind === 'node' && this.witness === 'orchestrator' ? 'node' : 'instance';
    this.reading.add({ ...common, role, host, layer, hostname, instanceId });
  }

  #hostOf({ host }: Item): string | undefined {
    if (host === undefined || this.#references.has(host)) return this.#linkTo(host);
    const hypervisor = { name: host, hostname: host, phase: 'unknown', status: 'in use' } as const;
    return this.reading.addHypervisor(host, hypervisor);
  }

  /** Nothing links to a bad record. The fold keeps that one's old links, and with new ones they could form a circle. */
  #linkTo(reference: string | undefined): string | undefined {
    const item = this.#references.find(reference);
    return item && admits(this.reading.config, namesOf(item)) ? this.#idOf(item.id) : undefined;
  }

  /** The kind is no part of it, so a record whose kind is wrong is still known to be there. */
  #idOf(id: string): string {
    return this.reading.id('record', id);
  }

  #skip(item: Item | BadItem, fault: string): void {
    const { id, name } = item;
    const ownId = id === undefined ? undefined : this.#idOf(id);
    // What `include` leaves out may be named by its host name, which we lack here. So only `exclude` excuses it.
    const names = [id, name].flatMap((one) => one ?? []);
    if (ownId && !admits({ exclude: this.reading.config.exclude }, names)) {
      this.reading.wants(ownId, names);
      return;
    }
    this.reading.malformed(ownId, this.#describe(item, fault));
  }

  #describe({ id, name }: Item | BadItem, fault: string): string {
    const known = [id && `id ${id}`, name !== id && name].filter(Boolean).join(', ');
    return `record ${this.#number}${known && ` (${truncate(plain(known), 120)})`}: ${plain(fault)}`;
  }
}
