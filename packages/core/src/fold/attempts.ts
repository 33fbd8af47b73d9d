import { z } from 'zod';
import { HEALTH_BY_PHASE } from '../model/health.ts';
import { type Resource, isMachine } from '../model/resource.ts';
import { groupBy } from '../util/collections.ts';
import type { Change } from './edit.ts';
import { holderOf } from './links/topology.ts';
import { firstRead } from './polls/readability.ts';
import type { Site } from './site.ts';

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
 * Follows machines, rollouts and replicas on their way up. A machine has one attempt, however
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
      if (!record || !isCounted(record)) continue;
      if (change.retired) this.#starts.delete(record.id);
      else this.#noteStart(change);
      const mayEnd = !change.after || !isUnderWay(record);
      if (mayEnd && this.#starts.size > 0) touched.push(record);
    }
    const ended: Attempt[] = [];
    for (const [id, changed] of groupBy(touched, (one) =>
      isMachine(one) ? one.subject : one.id,
    )) {
      const others = changed.some(isMachine)
        ? site.records(id).filter((one) => !changed.includes(one) && isCounted(one))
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
      isCounted(one) &&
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

/** A scheduler's node joins by itself, and is not provisioned. */
const isCounted = (record: Resource): boolean =>
  record.role === 'machine'
    ? record.layer === 'hardware' || record.layer === 'instance'
    : record.role === 'rollout' || (record.role === 'replica' && !record.permanent);

const hasCrashed = (record: Resource): boolean =>
  record.role === 'replica' && Boolean(record.attempt);

const isUp = (record: Resource): boolean =>
  record.phase === 'running' ||
  (record.phase === 'finished' && !isMachine(record) && !hasCrashed(record));

/** A paused rollout, or a status that we do not know, may yet lead anywhere. */
const isUnderWay = ({ phase }: Resource): boolean =>
  phase === 'suspended' ||
  phase === 'unknown' ||
  (phase !== 'removing' && HEALTH_BY_PHASE[phase] === 'changing');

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
  if (present.some(isUnderWay)) return undefined;
  if (present.length < records.length || !present.every(isUp))
    return present.some(hasCrashed) ? 'failed' : 'abandoned';
  // An instance that was made for a watched model is not up until that model says so.
  const isAwaited = (one: Resource): boolean => isMachine(one) && holderOf(site, one) !== undefined;
  return present.every(({ witness }) => witness === 'provider') && present.some(isAwaited)
    ? undefined
    : 'succeeded';
}
