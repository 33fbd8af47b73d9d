import { plain, type Alert } from '@stallwatch/core';
import type { Hush } from '@stallwatch/review';
import type { ComponentChildren, JSX } from 'preact';
import { alertLink } from '../router.ts';
import { age, useClock } from '../time.ts';
import { SeverityBadge, StateBadges, Time } from './badges.tsx';

export function Lifetime({
  of: { openedAt, resolvedAt },
}: {
  of: Pick<Alert, 'openedAt' | 'resolvedAt'>;
}): JSX.Element {
  const { now } = useClock();
  return (
    <span class="when">
      {resolvedAt ? (
        <>
          <Time at={openedAt} />, for {age(openedAt, Date.parse(resolvedAt))}
        </>
      ) : (
        `open for ${age(openedAt, now)}`
      )}
    </span>
  );
}

/** Shows the model or namespace, since many can have a unit called `db/0`. */
export const Scope = ({
  name,
  scope,
}: {
  name: string;
  scope: string | null;
}): JSX.Element | null =>
  scope && scope !== name && !name.startsWith(`${scope}/`) ? (
    <span class="scope">in {plain(scope)}</span>
  ) : null;

export function AlertRow({
  alert,
  hush,
  children,
}: {
  alert: Alert;
  hush?: Hush;
  children?: ComponentChildren;
}): JSX.Element {
  const { id, rule, subject, summary } = alert;
  return (
    <li class="row" data-row aria-label={plain(`${rule} ${subject.name}`)}>
      <SeverityBadge of={alert} />
      <div class="what" title={plain(summary)}>
        <a href={alertLink(id)}>{plain(subject.name)}</a> <Scope {...subject} />{' '}
        <span class="rule">{rule}</span> <span class="muted">{plain(summary)}</span>
      </div>
      <StateBadges of={alert} hush={hush} />
      <Lifetime of={alert} />
      {children && <div class="actions">{children}</div>}
    </li>
  );
}
