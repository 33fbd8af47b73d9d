// A machine that exists and that the account no longer sees. One is another user's doing, and many are a loss of access.
import { isWholeMachine, type Resource } from '../../model/resource.ts';
import { MINUTE } from '../../util/time.ts';
import type { Site } from '../site.ts';
import type { SourceState } from '../siteState.ts';

const STATUS = 'out of sight';
/**
 * A client may come upon them a few at a poll, so each is kept this long to be counted with the next. It is
 * under the deadline of `not-as-wanted`, so one that nobody counts on goes without an alert.
 */
const COUNTED_FOR = 20 * MINUTE;
const MANY = 10;
/** Fewer are many too, if they are most of the machines in use. */
const FEWEST = 3;

export const isRecent = (site: Site, { status, since }: Resource): boolean =>
  status !== STATUS || site.now - since < COUNTED_FOR;

/** Whether the account has lost its access to the `unseen` machines. That holds until they are back or forgotten. */
export function hasLostAccess(site: Site, source: SourceState, unseen: Resource[]): boolean {
  const hidden = new Set(unseen.length > 0 ? source.hidden : []);
  if (unseen.some(({ id }) => hidden.has(id))) return true;
  const lost = unseen.filter((one) => isRecent(site, one)).length;
  if (lost >= MANY || lost < FEWEST) return lost >= MANY;
  const inUse = site.ofSource(source.name).filter((one) => isWholeMachine(one) && !one.released);
  return 2 * lost > inUse.length;
}

/** Nothing that was last seen of its state still holds. */
export function asTakenOver(site: Site, record: Resource): Resource {
  if (record.status === STATUS) return record;
  return {
    ...record,
    ...(record.role === 'machine' && { bmc: undefined, refusal: undefined }),
    phase: 'unknown',
    status: STATUS,
    message:
      'it exists, and the account may no longer see it. Probably another user has taken it over',
    since: site.now,
    stage: undefined,
    diagnosis: undefined,
    error: undefined,
    log: undefined,
    unlisted: true,
  };
}
