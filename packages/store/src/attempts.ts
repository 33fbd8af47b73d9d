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
    const touched: Resource[] = [];
    for (const change of changes) {
      const record = change.after ?? change.before;
      if (!record || !isCounted(site, record)) continue;
      if (change.retired) this.#starts.delete(record.id);
      else this.#noteStart(change);
      const mayEnd = !change.after || !UNDER_WAY.includes(record.phase);
      if (mayEnd && this.#starts.size > 0) touched.push(record);
    }
    const ended: Attempt[] = [];
    for (const [id, changed] of groupBy(touched, (one) =>
      isMachine(one) ? one.subject : one.id,
    )) {
      const others = changed.some(isMachine)
        ? site.records(id).filter((one) => !changed.includes(one) && isCounted(site, one))
        : [];
      const attempt = this.#end(changed.concat(others), changed);
      if (attempt) ended.push(attempt);
    }
    // As when one server after another is made for a machine, whose attempt goes on.
    for (const { id } of touched) if (!site.get(id)) this.#starts.delete(id);
    return ended;
  }

  #noteStart({ before, after }: Change): void {
    if (!after || before?.phase === after.phase || this.#starts.has(after.id)) return;
    const wasThere = !before && firstRead(this.site, after) === this.site.now;
    if (after.phase === 'provisioning') {
      const isRetry = before !== undefined && !isMachine(after);
      // Only a provider can try again.
      if (!isRetry && (after.witness === 'provider' || !this.#isCountedAlready(after)))
        this.#starts.set(after.id, wasThere ? null : after.since);
    } else if (!wasThere && (!before || before.phase === 'spare' || before.phase === 'allocated')) {
      // It was over between two polls.
      const isOver = isUp(after) || after.phase === 'failed' || after.phase === 'waiting';
      if (isOver && !this.#isCountedAlready(after)) this.#starts.set(after.id, null);
    }
  }

  /** Whether a witness that was polled first has had this machine's outcome counted. */
  #isCountedAlready(record: Resource): boolean {
    const isOver = (one: Resource): boolean =>
      one !== record &&
      (isUp(one) || one.phase === 'failed') &&
      isCounted(this.site, one) &&
      !this.#starts.has(one.id);
    return isMachine(record) && this.site.records(record.subject).some(isOver);
  }

  #end(records: Resource[], changed: Resource[]): Attempt | undefined {
    const started = records.filter(({ id }) => this.#starts.has(id));
    if (started.length === 0) return undefined;
    const outcome = outcomeOf(this.site, records, changed);
    if (!outcome) return undefined;
    const start = Math.min(...started.map(({ id }) => this.#starts.get(id) ?? Infinity));
    for (const { id } of started) this.#starts.delete(id);
    const end =
      outcome === 'abandoned' ? this.site.now : Math.max(...records.map(({ since }) => since));
    return {
      records: records.sort(
        (a, b) => Number(a.witness === 'provider') - Number(b.witness === 'provider'),
      ),
      outcome,
      tookMs: start < Infinity ? Math.max(0, end - start) : undefined,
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
