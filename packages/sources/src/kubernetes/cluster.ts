import { groupBy, type Observation, type Phase } from '@stallwatch/core';
import { lastLines } from '../logText.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { instant, isMalformed } from '../wire.ts';
import { LISTS, type ListName } from './lists.ts';
import { isOfHook } from './logs.ts';
import { keyOf } from './objects.ts';
import type { Claim, Data, Event, Metadata, Node, Objects, Pod, Unfit } from './schema.ts';

export const timeOf = ({ lastTimestamp, eventTime }: Event): number =>
  instant(lastTimestamp) ?? instant(eventTime) ?? 0;

/** One poll's objects, filed for the translation. */
export class Cluster {
  /** By the API server's clock. */
  readonly now: number;
  readonly nodes: Map<string, Node>;
  /** By name, once the nodes have been added. */
  readonly nodePhases = new Map<string, Phase>();
  readonly #lists = new Map<ListName, object[]>();
  readonly #claims: Map<string, Claim>;
  readonly #warnings: Map<string, Event[]>;
  /** The namespaces in which a pod could not be understood. */
  readonly #partial = new Set<string | undefined>();

  constructor(
    readonly data: Data,
    readonly reading: ReadingBuilder,
  ) {
    this.now = reading.at + (data.clockAheadMs ?? 0);
    this.nodes = new Map(this.all('nodes').map((node) => [node.metadata.name, node]));
    this.#claims = new Map(
      this.all('persistentVolumeClaims').map((claim) => [keyOf(claim.metadata), claim]),
    );
    this.#warnings = groupBy(
      this.all('events')
        .filter(({ type, reason }) => type !== 'Normal' && !isOfHook(reason))
        .sort((a, b) => timeOf(b) - timeOf(a)),
      ({ involvedObject }) => `${involvedObject.kind} ${keyOf(involvedObject)}`,
    );
  }

  /** The objects of a list that could be understood. The others are reported under their ids. */
  all<Name extends ListName>(name: Name): Objects[Name][] {
    let objects = this.#lists.get(name);
    if (!objects) {
      const listed: object[] = this.data[name] ?? [];
      objects = listed.filter((one) => !isMalformed(one));
      for (const one of listed.filter(isMalformed)) this.#skip(name, one);
      this.#lists.set(name, objects);
    }
    return objects as Objects[Name][];
  }

  /** Whether a list was read, so that what it lacks does not exist. */
  has(name: ListName, namespace?: string): boolean {
    const isForbidden = this.data.forbidden?.some(
      (one) => one.list === name && (one.namespace ?? namespace) === namespace,
    );
    return this.data[name] !== undefined && !isForbidden && !this.data.excerpts?.includes(name);
  }

  knowsPodsOf(namespace: string): boolean {
    return (
      this.has('pods', namespace) && !this.#partial.has(namespace) && !this.#partial.has(undefined)
    );
  }

  nodeId(name: string): string {
    return this.reading.id('machine', name);
  }

  scopeOf({ namespace }: Metadata): string {
    return this.reading.id('namespace', namespace);
  }

  /** By name. A claim that does not exist is unset. */
  claimsOf({ metadata: { namespace }, spec }: Pod): [string, Claim | undefined][] {
    return (spec.volumes ?? []).map(({ persistentVolumeClaim }) => {
      const name = persistentVolumeClaim?.claimName ?? '';
      return [name, this.#claims.get(keyOf({ namespace, name }))];
    });
  }

  /** Newest first. A warning outlives its cause, and even its object, so those of an earlier namesake are left out. */
  warningsOn(kind: string, metadata: Metadata): Event[] {
    return (this.#warnings.get(`${kind} ${keyOf(metadata)}`) ?? []).filter(
      ({ involvedObject: { uid } }) => !uid || !metadata.uid || uid === metadata.uid,
    );
  }

  /** The milliseconds since one of the API server's times. */
  ageOf(time: string | null | undefined): number {
    return this.now - (instant(time) ?? this.now);
  }

  /** A recording made without us may hold what containers wrote, so this too goes by `quoteLogs`. */
  log(name: string, text: string | null | undefined): Observation['log'] {
    const mayQuote = this.reading.quotesLogs || this.data.quoteLogs;
    return { name, text: (mayQuote && text && lastLines(text)) || undefined };
  }

  #skip(name: ListName, { metadata }: Unfit): void {
    const kind = name === 'namespaces' ? 'namespace' : LISTS[name].kind;
    if (name === 'pods') this.#partial.add(metadata?.namespace);
    if (kind) this.reading.malformed(metadata?.name && this.reading.id(kind, keyOf(metadata)));
    else this.reading.coverage.malformed++;
  }
}
