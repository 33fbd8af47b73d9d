import { plain } from '@stallwatch/core';
import type { Timeline } from '@stallwatch/review';
import type { JSX } from 'preact';
import { useQuery, type Candidate } from '../api.ts';
import { Icon } from '../components/icon.tsx';
import { Empty, Loaded, Notice, useTitle } from '../components/states.tsx';
import { Witnesses } from '../components/witnesses.tsx';
import { Events } from '../lanes/events.tsx';
import { visibleRange } from '../lanes/range.ts';
import { contains, statusesAt } from '../lanes/rows.ts';
import { Swimlanes } from '../lanes/swimlanes.tsx';
import { alertLink, linkHere, linkTo, param } from '../router.ts';
import { age, fullTime, useClock } from '../time.ts';

const WITNESSES_SHOWN = 6;

export function TimelineView(): JSX.Element {
  const name = param('name');
  // No `at` here: a rewound page needs the later changes too, to step forward to them.
  const query = useQuery<'timeline'>(name && '/v1/timeline', { name });
  useTitle(plain(query.data?.subject?.name ?? name ?? 'Timeline'));

  if (!name || query.failure?.status === 404) {
    return (
      <Empty icon="search" title={name ? `Nothing is called “${plain(name)}”` : 'Whose timeline?'}>
        Give a whole host name, system id, <code>model/3</code>, unit or job name, or{' '}
        <a href={linkTo('/fleet', { search: name })}>search the fleet</a> by a part of one.
      </Empty>
    );
  }
  if (query.failure?.candidates.length)
    return <Candidates name={name} all={query.failure.candidates} />;
  return (
    <Loaded query={query}>
      {(timeline) =>
        timeline.subject && <TimelineDetails timeline={timeline} subject={timeline.subject} />
      }
    </Loaded>
  );
}

function TimelineDetails({
  timeline,
  subject,
}: {
  timeline: Timeline;
  subject: NonNullable<Timeline['subject']>;
}): JSX.Element {
  const { at = Infinity, now } = useClock();
  const time = Math.min(at, Date.parse(timeline.to));
  const range = visibleRange(timeline, time);
  const statuses = statusesAt(timeline, time);
  const disagreement = timeline.disagreements.find((interval) => contains(interval, time));
  const open = timeline.alerts.filter(({ openedAt, resolvedAt }) =>
    contains({ from: openedAt, to: resolvedAt }, time),
  );

  return (
    <>
      <div class="heading">
        <h1>
          {plain(subject.name)} <span>{subject.kind}</span>
        </h1>
        {open.map(({ id, rule, severity }) => (
          <a class={`badge ${severity}`} href={alertLink(id)}>
            <Icon name={severity} />
            {rule}
          </a>
        ))}
        {disagreement && (
          <span class="badge disagree">
            <Icon name="disagree" />
            witnesses disagree, for {age(disagreement.from, now)}
          </span>
        )}
      </div>
      {statuses.length > 0 ? (
        <Witnesses all={statuses.slice(0, WITNESSES_SHOWN)} until={now} />
      ) : (
        <Notice>
          It was first seen at {fullTime(Date.parse(timeline.from))}. Choose a later time.
        </Notice>
      )}
      <Swimlanes timeline={timeline} range={range} />
      <Events timeline={timeline} range={range} />
    </>
  );
}

function Candidates({ name, all }: { name: string; all: Candidate[] }): JSX.Element {
  return (
    <>
      <h1>Which “{plain(name)}”?</h1>
      <ul class="panel choices">
        {all.map((one) => (
          <li data-row>
            <a href={linkHere({ name: one.id })}>{plain(one.name)}</a>
            <span class="muted">
              {plain([one.kind, one.scope, one.source, one.id].filter(Boolean).join(' · '))}
            </span>
          </li>
        ))}
      </ul>
    </>
  );
}
