import { endingOf, plain } from '@stallwatch/core';
import type { JSX } from 'preact';
import { useQuery } from '../query.ts';
import { alertLink, incidentLink } from '../router.ts';
import { useAtParam } from '../time.ts';
import { Notice } from './states.tsx';

/** The last in the line of alerts that took over from an alert, or from an incident. */
export function Successor({ id, of }: { id: string; of: 'alert' | 'incident' }): JSX.Element {
  const next = useQuery<'alert'>(`/v1/alerts/${id}`, { at: useAtParam() }).data?.alert;
  if (next?.supersededBy) return <Successor id={next.supersededBy} of={of} />;
  return (
    <Notice>
      {next && !next.resolvedAt && <b>The trouble goes on. </b>}This {of} gave way to{' '}
      <a href={(of === 'alert' ? alertLink : incidentLink)(id)}>
        {next
          ? plain(`the ${next.severity} alert ${next.rule} on ${next.subject.name}`)
          : 'another'}
      </a>
      {next?.endReason && `, which has ended as ${endingOf(next) ?? next.endReason}`}.{' '}
      {next && plain(next.summary)}
    </Notice>
  );
}
