import type { EventOf, PollContents } from '../../model/events.ts';
import { unique } from '../../util/collections.ts';
import { settleAbsences } from './absence.ts';
import type { Edit } from '../edit.ts';
import { isHeldBy, unreadParts } from './parts.ts';
import type { Site } from '../site.ts';
import type { SourceState } from '../siteState.ts';
import { ensureSource, isPushed, reportCoverage, reportStatus } from './sourceStatus.ts';
import { lastRead, isFresh } from './readability.ts';

type Poll = EventOf<'poll'>;

/** Applies a poll and its parts, unless it is incomplete or continues one that we do not hold. */
export function applyPoll(
  edit: Edit,
  poll: Poll,
  staged: EventOf<'poll-part'>[],
): { applied: boolean; outOfStep?: boolean } {
  const { site } = edit;
  const parts = staged.filter(({ seq }) => seq >= poll.seq - poll.parts);
  const source = believedSource(site, poll);
  if (!source) return { applied: false };
  const full = poll.continues === undefined;
  const { writer, lastPoll } = source.collector ?? {};
  const follows = full || (writer === poll.writer && lastPoll === poll.continues);
  source.outOfStep = !follows || parts.length !== poll.parts || undefined;
  if (source.outOfStep) return { applied: false, outOfStep: true };

  const contents = parts.length > 0 ? join([...parts, poll]) : poll;
  for (const one of contents.observed) {
    const { id, scope, since } = one;
    const began = since && site.clock.wall.toSite(since);
    edit.observe(source, one, lastRead(site, { id, scope, source: source.name }), began);
  }

  const unread = unreadParts(poll.coverage);
  const missing = full && !poll.incomplete ? readIn(site, source, unread) : contents.removed;
  const demoted = source.coverage?.seesAll === true && poll.coverage.seesAll === false;
  const demotedAfter = demoted ? source.readAt : undefined;
  const late = Object.keys(source.unreadSince).filter(
    (scope) => source.unreadSince[scope] === 0 && !unread.has(scope),
  );
  Object.assign(source, {
    collector: { writer: poll.writer, lastPoll: poll.seq },
    heardAt: site.now,
    nextInMs: poll.nextInMs,
    failing: false,
    coverage: poll.coverage,
    unreadSince: Object.fromEntries(
      [...unread].map((scope) => [scope, source.unreadSince[scope] ?? source.readAt ?? 0]),
    ),
    lateReadAt:
      late.length === 0
        ? source.lateReadAt
        : { ...source.lateReadAt, ...Object.fromEntries(late.map((part) => [part, site.now])) },
    incomplete: poll.incomplete,
    unknown: contents.unknown,
    excluded: unique([...(full ? [] : source.excluded), ...contents.excluded]),
    firstReadAt: source.firstReadAt ?? site.now,
    readAt: site.now,
  } satisfies Partial<SourceState>);

  const candidates = unique([...source.absent, ...missing]);
  const absent = candidates.length > 0 ? unlistedOf(candidates, contents) : [];
  settleAbsences(edit, source, { absent, demotedAfter });
  reportCoverage(edit, source);
  return { applied: true };
}

/** Notes that a long poll is under way, so that it is not called overdue. It clears no earlier failure. */
export function applyProgress(edit: Edit, poll: EventOf<'poll-progress'>): boolean {
  const { site } = edit;
  const source = ensureSource(site, { name: poll.source, ...poll }, poll.nextInMs);
  const { phase = 'unknown' } = site.sourceRecord(source.name) ?? {};
  // Another collector's polls may be arriving meanwhile.
  if (source.collector && source.collector.writer !== poll.writer && isFresh(site, source))
    return false;
  source.workingAt = site.now;
  if (phase === 'unknown' || phase === 'running')
    reportStatus(edit, source, { phase: 'unknown', status: 'being read', error: poll.progress });
  return true;
}

export function applyFailedPoll(edit: Edit, poll: EventOf<'poll-failed'>): boolean {
  const source = believedSource(edit.site, poll);
  if (!source) return false;
  if (source.collector?.writer !== poll.writer) source.collector = { writer: poll.writer };
  source.heardAt = edit.site.now;
  source.nextInMs = poll.nextInMs;
  source.failing = true;
  const { error, hint } = poll;
  reportStatus(edit, source, { phase: 'failed', status: 'unreachable', error, hint });
  return true;
}

/**
 * Of two collectors on one source, one that can read it is believed over one that cannot, and
 * otherwise the newer. The other takes over as soon as the believed one has missed a poll.
 */
function believedSource(site: Site, poll: Poll | EventOf<'poll-failed'>): SourceState | undefined {
  const source = ensureSource(site, { name: poll.source, ...poll }, poll.nextInMs);
  const { collector, failing, heardAt, nextInMs } = source;
  if (!collector || collector.writer === poll.writer || site.now - heardAt > nextInMs)
    return source;
  // Gateways are no rivals: whichever took the last push has the latest list.
  if (isPushed(site, source)) return source;
  if (failing !== (poll.type === 'poll-failed')) return failing ? source : undefined;
  const firstSeen = (writer: string): number => site.writers.get(writer)?.since ?? 0;
  return firstSeen(poll.writer) >= firstSeen(collector.writer) ? source : undefined;
}

function unlistedOf(ids: string[], { observed, unknown }: PollContents): string[] {
  const listed = new Set([...observed.map(({ id }) => id), ...unknown]);
  return ids.filter((id) => !listed.has(id));
}

const readIn = (site: Site, source: SourceState, unread: Set<string>): string[] =>
  site
    .ofSource(source.name)
    .filter((one) => one.role !== 'source' && !isHeldBy(unread, one))
    .map(({ id }) => id);

const join = (pieces: PollContents[]): PollContents => ({
  observed: pieces.flatMap(({ observed }) => observed),
  removed: pieces.flatMap(({ removed }) => removed),
  unknown: pieces.flatMap(({ unknown }) => unknown),
  excluded: pieces.flatMap(({ excluded }) => excluded),
});
