import { labelTexts, plain, shortId, type Evidence } from '@stallwatch/core';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { hostLink } from '../router.ts';
import { thousands } from './badges.tsx';

/** Links in a line. Of many it shows the first, and a button for the rest. */
export function Names({
  all,
  linkOf,
  shown = 20,
}: {
  all: string[];
  linkOf: (name: string) => string;
  shown?: number;
}): JSX.Element {
  const [expanded, setExpanded] = useState(false);
  return (
    <span class="names">
      {all.slice(0, expanded ? undefined : shown).map((name) => (
        <>
          <a href={linkOf(name)}>{plain(name)}</a>{' '}
        </>
      ))}
      {all.length > shown && !expanded && (
        <button class="link" onClick={() => setExpanded(true)}>
          and {thousands(all.length - shown)} more
        </button>
      )}
    </span>
  );
}

/** Each label leads to a list that is filtered by it. */
export function Labels({
  labels,
  linkOf,
  shown = 8,
}: {
  labels: Record<string, string>;
  linkOf: (label: string) => string;
  shown?: number;
}): JSX.Element | null {
  const all = labelTexts(labels);
  return all.length === 0 ? null : (
    <div class="labels" role="group" aria-label="Labels">
      <Names all={all} linkOf={linkOf} shown={shown} />
    </div>
  );
}

const UUID = /\/([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/;

/** Allocations that take each other's place share a name, and the vendor's commands want the id. */
export function ReplicaId({ id, role }: Pick<Evidence, 'id' | 'role'>): JSX.Element | null {
  const uuid = role === 'replica' ? UUID.exec(id)?.[1] : undefined;
  return uuid ? <code title={uuid}>{shortId(id)}</code> : null;
}

export const OnHost = ({
  site,
  source,
  host,
}: {
  site: string;
  source: string;
  host?: string;
}): JSX.Element | null =>
  host ? (
    <span>
      on <a href={hostLink(site, source, host)}>{plain(host)}</a>
    </span>
  ) : null;
