// The parts of a source that a poll can fail to read while it reads the rest.
import type { Coverage } from '../../model/events.ts';
import type { Resource } from '../../model/resource.ts';

type Placed = Pick<Resource, 'id' | 'scope'>;

/**
 * The part that is all of a source's records of one kind, or those of them in one scope: `k8s/pod/`, or
 * `k8s/pod/prod/`. It is how their ids begin.
 */
export const listPart = (source: string, kind: string, scopeKey?: string): string =>
  `${source}/${kind}/${scopeKey === undefined ? '' : `${scopeKey}/`}`;

export const isListPart = (part: string): boolean => part.endsWith('/');

/** The parts that hold a record: its scope, and its lists. */
function partsHolding({ id, scope }: Placed): string[] {
  const [, ofKind = id, inScope = ''] = /^([^/]+\/[^/]+\/)([^/]+\/)?/.exec(id) ?? [];
  return [scope ?? id, ofKind, ofKind + inScope];
}

export const unreadParts = ({ unread, forbidden = [] }: Coverage): Set<string> =>
  new Set([...unread, ...forbidden].flatMap(({ scope }) => scope ?? []));

export const isHeldBy = (parts: ReadonlySet<string>, record: Placed): boolean =>
  parts.size > 0 && partsHolding(record).some((part) => parts.has(part));

/** What a table by part has for a record. */
export function valueFor(byPart: Record<string, number>, record: Placed): number | undefined {
  const part = partsHolding(record).find((one) => Object.hasOwn(byPart, one));
  return part === undefined ? undefined : byPart[part];
}
