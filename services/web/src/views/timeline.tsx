import { plain } from '@stallwatch/core';
import type { Timeline } from '@stallwatch/review';
import type { JSX } from 'preact';
import { alertLink, linkHere, linkTo, param } from '../address.ts';
import { useQuery, type Candidate } from '../api.ts';
import { holds, testimonyAt } from '../lanes/rows.ts';
import { Events, frameOf, Swimlanes } from '../lanes/story.tsx';
import { Icon } from '../parts/icon.tsx';
import { Empty, Loaded, Notice, useTitle } from '../parts/states.tsx';
import { Witnesses } from '../parts/witnesses.tsx';
import { age, fullTime, useClock } from '../time.ts';

const WITNESSES_SHOWN = 6;

export function TimelineView(): JSX.Element {
  const name = param('name');
  // The whole story is read even when rewound, so that what came next can be stepped to.
  const query = useQuery<'timeline'>(name && '/v1/timeline', { name });
  useTitle(plain(query.data?.subject.name ?? name ?? 'Timeline'));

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
  return <Loaded query={query}>{(timeline) => <Story timeline={timeline} />}</Loaded>;
}

function Story({ timeline }: { timeline: Timeline }): JSX.Element {
  const { at = Infinity, now } = useClock();
  const { subject } = timeline;
  const time = Math.min(at, Date.parse(timeline.to));
  const frame = frameOf(timeline, time);
  const testimony = testimonyAt(timeline, time);
  const disagreement = timeline.disagreements.find((interval) => holds(interval, time));
  const open = timeline.alerts.filter(({ openedAt, resolvedAt }) =>
    holds({ from: openedAt, to: resolvedAt }, time),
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
      {testimony.length > 0 ? (
        <Witnesses all={testimony.slice(0, WITNESSES_SHOWN)} until={now} />
      ) : (
        <Notice>
          It was first seen at {fullTime(Date.parse(timeline.from))}. Choose a later time.
        </Notice>
      )}
      <Swimlanes timeline={timeline} frame={frame} />
      <Events timeline={timeline} frame={frame} />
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
