import { z } from 'zod';
import { HEALTH_BY_PHASE } from '../model/health.ts';
import { type Resource, isMachine } from '../model/resource.ts';
import { groupBy } from '../util/collections.ts';
import type { Change } from './edit.ts';
import { owningScope } from './links/topology.ts';
import { firstRead } from './polls/readability.ts';
import type { Site } from './site.ts';

/** A record's id, and when it began to provision. The time is null if no poll saw the start. */
export const startSchema = z.tuple([z.string(), z.number().nullable()]);

export interface Attempt {
  /** Its witnesses, the orchestrator's first. */
  records: Resource[];
  outcome: 'succeeded' | 'failed' | 'abandoned';
  /** Unset if its start was not seen. */
  tookMs: number | undefined;
}

/**
 * Counts and times the attempts of machines, rollouts and replicas to come up. A machine has one attempt for all
 * its witnesses. It starts with the first of them, and ends when all say that it runs or one says that it failed.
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
    // A cloud may delete one server and make another for the same machine. The machine's attempt goes on, and
    // only the deleted server's start is dropped.
    for (const { id } of touched) if (!site.get(id)) this.#starts.delete(id);
    return ended;
  }

  #noteStart({ before, after }: Change): void {
    if (!after || before?.phase === after.phase || this.#starts.has(after.id)) return;
    const wasThere = !before && firstRead(this.site, after) === this.site.now;
    if (after.phase === 'provisioning') {
      const isRetry = before !== undefined && !isMachine(after);
      // If the machine's outcome has been counted, only its provider can start a new attempt.
      if (!isRetry && (after.witness === 'provider' || !this.#isCountedAlready(after)))
        this.#starts.set(after.id, wasThere ? null : after.since);
    } else if (!wasThere && (!before || before.phase === 'spare' || before.phase === 'allocated')) {
      // It started and ended between two polls, so it counts as an attempt of unknown length.
      const isOver = isUp(after) || after.phase === 'failed' || after.phase === 'waiting';
      if (isOver && !this.#isCountedAlready(after)) this.#starts.set(after.id, null);
    }
  }

  /** Whether this machine's outcome has been counted through another witness, which was polled earlier. */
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
  const isAwaited = (one: Resource): boolean =>
    isMachine(one) && owningScope(site, one) !== undefined;
  return present.every(({ witness }) => witness === 'provider') && present.some(isAwaited)
    ? undefined
    : 'succeeded';
}
