import { ownRunbookOf, type Alert } from '@stallwatch/core';
import type { ComponentChildren, JSX } from 'preact';
import { linkTo } from '../router.ts';

/** Leads to the team's own runbook if the alert has one, and else to ours. */
export function RunbookLink({
  of: { rule, runbook = '' },
  class: style,
  children,
}: {
  of: Pick<Alert, 'rule'> & Partial<Pick<Alert, 'runbook'>>;
  class?: string;
  children: ComponentChildren;
}): JSX.Element {
  const own = ownRunbookOf({ runbook });
  const link = own
    ? { href: own, target: '_blank', rel: 'noreferrer' }
    : { href: linkTo(`/runbook/${rule}`) };
  return (
    <a class={style} {...link}>
      {children}
    </a>
  );
}
