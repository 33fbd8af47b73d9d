import { count, endingOf, plain } from '@stallwatch/core';
import type { Timeline } from '@stallwatch/review';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Time, toneOf } from '../components/badges.tsx';
import { Icon, type IconName } from '../components/icon.tsx';
import { alertLink, linkAt } from '../router.ts';
import { useClock } from '../time.ts';
import { contains } from './rows.ts';
import type { TimeRange } from './scale.ts';

const INITIAL_ENTRIES = 100;

/** The timeline as a list, oldest first. Events after the instant shown are dimmed. */
export function Events({ timeline, range }: { timeline: Timeline; range: TimeRange }): JSX.Element {
  const { at } = useClock();
  const [limit, setLimit] = useState(INITIAL_ENTRIES);
  const entries = timeline.entries.filter(
    (entry) => Date.parse(entry.at) >= range.from && Date.parse(entry.at) <= range.to,
  );
  return (
    <section class="panel" aria-label="Events">
      <div class="heading">
        <h2>Events</h2>
        <span class="muted">
          {entries.length < timeline.entries.length
            ? `${entries.length} of ${timeline.entries.length}. Choose a longer period for the rest.`
            : entries.length}
        </span>
      </div>
      {entries.length > limit && (
        <button class="more" onClick={() => setLimit(limit * 5)}>
          Show more of the {count(entries.length - limit, 'earlier event')}
        </button>
      )}
      <ol class="events">
        {entries.slice(-limit).map((entry) => {
          const icon = iconOf(entry, timeline);
          return (
            <li data-row class={Date.parse(entry.at) > (at ?? Infinity) ? 'later' : ''}>
              <a href={linkAt(Date.parse(entry.at))} title="Rewind to this event">
                <Time at={entry.at} />
              </a>
              <span class={`glyph ${icon}`}>
                <Icon name={icon} />
              </span>
              <span>
                <b>
                  {entry.type === 'alert' && entry.alert ? (
                    <a href={alertLink(entry.alert)}>{entry.source}</a>
                  ) : (
                    plain(entry.source)
                  )}
                </b>{' '}
                {entry.type === 'status' && <span class="muted">{plain(entry.name)}</span>}
              </span>
              <p>{plain(entry.text)}</p>
            </li>
          );
        })}
      </ol>
    </section>
  );
}

function iconOf(entry: Timeline['entries'][number], timeline: Timeline): IconName {
  const time = Date.parse(entry.at);
  switch (entry.type) {
    case 'status': {
      const span = timeline.lanes
        .filter(({ source, name }) => source === entry.source && name === entry.name)
        .flatMap(({ spans }) => spans.filter((one) => contains(one, time)))[0];
      return span ? toneOf(span) : 'idle';
    }
    case 'alert': {
      const alert = timeline.alerts.find(({ id }) => id === entry.alert);
      if (alert?.openedAt === entry.at) return alert.severity;
      return alert && endingOf(alert) === 'recovered' ? 'good' : 'idle';
    }
    case 'source':
      return [...timeline.outages, ...timeline.gaps].some(
        (outage) =>
          outage.source === entry.source && (outage.from === entry.at || contains(outage, time)),
      )
        ? 'unreadable'
        : 'good';
    default:
      return entry.type;
  }
}
