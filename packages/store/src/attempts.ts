import {
  firstRead,
  groupBy,
  isMachine,
  key,
  type Change,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { z } from 'zod';
import { isNode } from './places.ts';

/** By record: when it set out. Null if that was not seen. */
export const startSchema = z.tuple([z.string(), z.number().nullable()]);

export interface Attempt {
  /** Its witnesses, the orchestrator's first. */
  records: Resource[];
  outcome: 'succeeded' | 'failed' | 'abandoned';
  /** Unset if its start was not seen. */
  tookMs: number | undefined;
}

/**
 * Follows machines, deployments and allocations on their way up. A machine has one attempt, however
 * many witnesses it has: from when the first sets out until all say that it runs, or one that it failed.
 */
export class Attempts {
  readonly #starts: Map<string, number | null>;

  constructor(
    private readonly site: Site,
    saved: z.infer<typeof startSchema>[],
  ) {
    this.#starts = new Map(saved);
  }

  save(): z.infer<typeof startSchema>[] {
    return [...this.#starts];
  }

  /** Gives the attempts that these changes end. */
  note(changes: Change[]): Attempt[] {
    const { site } = this;
    const touched = changes.flatMap((change) => {
      const record = change.after ?? change.before;
      if (!record || !isCounted(site, record)) return [];
      if (change.retired) this.#starts.delete(record.id);
      else this.#noteStart(change);
      return this.#starts.size > 0 ? record : [];
    });
    const ended = [...groupBy(touched, (one) => (isMachine(one) ? one.subject : one.id))].flatMap(
      ([id, some]) => {
        const present = some.some(isMachine)
          ? site.records(id).filter((one) => isCounted(site, one))
          : [];
        const records = [...new Map([...some, ...present].map((one) => [one.id, one])).values()];
        return (
          this.#end(
            records.sort(
              (a, b) => Number(a.witness === 'provider') - Number(b.witness === 'provider'),
            ),
            some,
          ) ?? []
        );
      },
    );
    // As when one server after another is made for a machine, whose attempt goes on.
    for (const { id } of touched) if (!site.get(id)) this.#starts.delete(id);
    return ended;
  }

  #noteStart({ before, after }: Change): void {
    const { site } = this;
    if (!after || this.#starts.has(after.id) || before?.phase === after.phase) return;
    const wasThere = !before && firstRead(site, after) === site.now;
    // A witness that was polled first has already had this outcome counted. Only a provider can try again.
    const others = isMachine(after)
      ? site.records(after.subject).filter((one) => one !== after && isCounted(site, one))
      : [];
    const isOver = (one: Resource): boolean =>
      !this.#starts.has(one.id) && (isUp(one) || one.phase === 'failed');
    if (others.some(isOver) && !(after.witness === 'provider' && after.phase === 'provisioning'))
      return;
    if (after.phase === 'provisioning') {
      const isRetry = before !== undefined && !isMachine(after);
      if (!isRetry) this.#starts.set(after.id, wasThere ? null : after.since);
    } else if (!wasThere && (!before || before.phase === 'spare' || before.phase === 'allocated')) {
      // It was over between two polls.
      if (isUp(after) || after.phase === 'failed' || after.phase === 'waiting')
        this.#starts.set(after.id, null);
    }
  }

  #end(records: Resource[], changed: Resource[]): Attempt | undefined {
    const started = records.filter(({ id }) => this.#starts.has(id));
    if (started.length === 0) return undefined;
    const outcome = outcomeOf(this.site, records, changed);
    if (!outcome) return undefined;
    const starts = started.flatMap(({ id }) => this.#starts.get(id) ?? []);
    for (const { id } of started) this.#starts.delete(id);
    const end =
      outcome === 'abandoned' ? this.site.now : Math.max(...records.map(({ since }) => since));
    return {
      records,
      outcome,
      tookMs: starts.length > 0 ? Math.max(0, end - Math.min(...starts)) : undefined,
    };
  }
}

const isCounted = (site: Site, record: Resource): boolean =>
  isMachine(record)
    ? record.witness !== 'agent' && !isNode(site, record)
    : record.kind === 'deployment' || record.kind === 'allocation';

const isUp = ({ phase, kind, attempt }: Resource): boolean =>
  phase === 'running' || (phase === 'finished' && kind !== 'machine' && !attempt);

const UNDER_WAY = ['provisioning', 'allocated', 'waiting', 'suspended', 'operating', 'unknown'];

function outcomeOf(
  site: Site,
  records: Resource[],
  changed: Resource[],
): Attempt['outcome'] | undefined {
  const present = records.filter(({ id }) => site.get(id));
  if (changed.some((one) => one.phase === 'failed' && present.includes(one))) return 'failed';
  // The provider may go on for a while with a machine that its orchestrator has called off.
  if (records.some((one) => isMachine(one) && one.witness !== 'provider' && !present.includes(one)))
    return 'abandoned';
  if (present.some(({ phase }) => UNDER_WAY.includes(phase))) return undefined;
  if (present.length < records.length || !present.every(isUp))
    return present.some(({ kind, attempt }) => kind === 'allocation' && attempt)
      ? 'failed'
      : 'abandoned';
  // An instance that was made for a watched model is not up until that model says so.
  const isAwaited = ({ owner }: Resource): boolean =>
    owner?.model !== undefined && site.countWithKey(key.model(owner.model)) > 0;
  return present.every(({ witness }) => witness === 'provider') && present.some(isAwaited)
    ? undefined
    : 'succeeded';
}
