import { groupBy, MINUTE, unique } from '@stallwatch/core';
import { mapLimited, monotonic, tryParseJson, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import { lastLines } from '../logText.ts';
import { CONCURRENCY } from '../rest.ts';
import { lookUp, text } from '../wire.ts';
import { checkSchema, checksSchema, jobKey } from './schema.ts';
import type { Allocation, Check, Checks, Data } from './schema.ts';

const MAX_READS_PER_POLL = 50;
/** The rest of the budget goes round, so that one large outage does not hide the next. */
const MAX_URGENT = 30;
/** Replicas tend to fail together, so one from each group finds most trouble sooner than a round of them all. */
const GROUPS_PER_POLL = 10;
/** For how long checks that passed still count, once they cannot be read. */
const TRUSTED_FOR = 5 * MINUTE;
/** An allocation that no deployment judges is watched closely for this long, or until it passes. */
const NEW_FOR = 10 * MINUTE;

const replySchema = z
  .record(z.string(), checkSchema.omit({ response: true }).extend({ Output: text }))
  .nullable();

interface Entry {
  checks: Checks;
  /** The version of its job at the last answer. An update in place can add checks. */
  version?: number | null;
  firstSeen: number;
  askedAt: number;
  unreadSince?: number;
}

export interface Targets {
  /** Those of services that should be running. */
  allocations: Allocation[];
  specifications: Data['specifications'];
  /** A request for a node that is down could only wait for its timeout. */
  isReachable(allocation: Allocation): boolean;
  isAwaited(allocation: Allocation): boolean;
}

/** No list shows Nomad's own service checks. Each allocation's are read from its node, so only some are at each poll. */
export class CheckReader {
  #entries = new Map<string, Entry>();

  constructor(
    private readonly getChecks: (allocation: Allocation, signal: AbortSignal) => Promise<Reply>,
    saved: unknown,
    private readonly quoteLogs: boolean | undefined,
  ) {
    const failing = z.record(z.string(), checksSchema).safeParse(saved).data ?? {};
    for (const [id, checks] of Object.entries(failing)) this.#entries.set(id, newEntry(checks));
  }

  /** By allocation. Once `signal` aborts, the reads that are left wait for the next poll. */
  async read(targets: Targets, signal: AbortSignal): Promise<Record<string, Checks>> {
    const watched = targets.allocations
      .filter((one) => hasChecks(one, targets) !== false)
      .map((allocation) => ({ allocation, entry: this.#entries.get(allocation.ID) ?? newEntry() }));
    this.#entries = new Map(watched.map(({ allocation, entry }) => [allocation.ID, entry]));

    const readable = watched.filter(
      ({ allocation, entry }) =>
        allocation.ClientStatus === 'running' &&
        targets.isReachable(allocation) &&
        (hasChecks(allocation, targets) ?? !provedToHaveNone(allocation, entry)),
    );
    await mapLimited(choose(readable, targets), CONCURRENCY, async ({ allocation, entry }) => {
      if (!signal.aborted) await this.#ask(allocation, entry, signal);
    });
    return this.#held(({ results, unread }) => Boolean(results?.length ?? unread));
  }

  /** What fails, so that it is read first after a restart, and is not taken to have recovered meanwhile. */
  save(): Record<string, Checks> {
    // Without the responses, since the next client may not have `quoteLogs`.
    const bare = Object.entries(this.#held(isFailing)).map(([id, checks]) => {
      const results = checks.results?.map((check) => ({ ...check, response: undefined }));
      return [id, { ...checks, results }] as const;
    });
    return Object.fromEntries(bare);
  }

  #held(isKept: (checks: Checks) => boolean): Record<string, Checks> {
    return Object.fromEntries(
      [...this.#entries].flatMap(([id, { checks }]) => (isKept(checks) ? [[id, checks]] : [])),
    );
  }

  async #ask(allocation: Allocation, entry: Entry, signal: AbortSignal): Promise<void> {
    entry.askedAt = monotonic();
    const reply = await this.getChecks(allocation, signal).catch(() => undefined);
    const parsed = replySchema.safeParse(reply?.status === 200 && tryParseJson(reply.text));
    if (parsed.success) {
      const results = Object.values(parsed.data ?? {}).map(({ Output, ...check }) =>
        this.quoteLogs && check.Status === 'failure'
          ? { ...check, response: firstResponse(check, entry.checks) ?? lastLines(Output ?? '') }
          : check,
      );
      const passes = results.length > 0 && !isFailing({ results });
      entry.checks = { results, passed: passes || entry.checks.passed || undefined };
      entry.version = allocation.JobVersion;
      entry.unreadSince = undefined;
      return;
    }
    entry.unreadSince ??= entry.askedAt;
    // A failure stands until it is seen to end.
    const { results, passed } = entry.checks;
    const stands = isFailing(entry.checks) || entry.askedAt - entry.unreadSince < TRUSTED_FOR;
    if (results && stands) return;
    entry.checks = { passed, unread: reply ? `status ${reply.status}` : 'no answer' };
  }
}

const newEntry = (checks: Checks = {}): Entry => ({
  checks,
  firstSeen: monotonic(),
  askedAt: -1,
});

/** A response often holds the time, so the first stands for as long as the check fails in the same way. */
const firstResponse = (
  { Check, Service, StatusCode }: Check,
  { results }: Checks,
): Check['response'] =>
  results?.find(
    (one) => one.Check === Check && one.Service === Service && one.StatusCode === StatusCode,
  )?.response;

const isFailing = ({ results }: Checks): boolean =>
  results?.some(({ Status, Mode }) => Mode !== 'readiness' && Status !== 'success') ?? false;

/** Unset if the specification of its version is not known. */
function hasChecks(allocation: Allocation, { specifications }: Targets): boolean | undefined {
  const { Namespace, JobID, JobVersion, TaskGroup } = allocation;
  const job = lookUp(specifications ?? {}, jobKey(Namespace, JobID));
  if (!job || job.version !== JobVersion) return undefined;
  return Boolean(lookUp(job.groups, TaskGroup)?.nomadChecks);
}

const provedToHaveNone = ({ JobVersion }: Allocation, { checks, version }: Entry): boolean =>
  checks.results?.length === 0 && version === JobVersion;

interface Candidate {
  allocation: Allocation;
  entry: Entry;
}

function choose(candidates: Candidate[], targets: Targets): Candidate[] {
  const stalestFirst = candidates.toSorted((a, b) => a.entry.askedAt - b.entry.askedAt);
  const groups = [
    ...groupBy(stalestFirst, ({ allocation: { Namespace, JobID, TaskGroup } }) =>
      JSON.stringify([Namespace, JobID, TaskGroup]),
    ).values(),
  ];
  const inTrouble = new Set(
    groups.filter((group) => group.some(({ entry }) => isFailing(entry.checks))).flat(),
  );
  const awaited = stalestFirst.filter(({ allocation }) => targets.isAwaited(allocation));
  // Those on a node that does not answer only take their turn, or their timeouts would use up every poll.
  const urgent = stalestFirst.filter(
    (one) => one.entry.unreadSince === undefined && (inTrouble.has(one) || isChanging(one)),
  );
  const lastAsked = (group: Candidate[]): number => group.at(-1)?.entry.askedAt ?? 0;
  const oneOfEach = groups
    .sort((a, b) => lastAsked(a) - lastAsked(b))
    .slice(0, GROUPS_PER_POLL)
    .flatMap((group) => group.slice(0, 1));
  return unique([...awaited, ...urgent.slice(0, MAX_URGENT), ...oneOfEach, ...stalestFirst]).slice(
    0,
    MAX_READS_PER_POLL,
  );
}

function isChanging({ allocation: { DeploymentStatus, JobVersion }, entry }: Candidate): boolean {
  if (entry.checks.passed) return entry.version !== JobVersion;
  return !DeploymentStatus?.Healthy && monotonic() - entry.firstSeen < NEW_FOR;
}
