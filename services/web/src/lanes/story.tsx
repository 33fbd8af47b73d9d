import { count, parseDuration, plain, SECOND, unique } from '@stallwatch/core';
import type { Timeline } from '@stallwatch/review';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { alertLink, go, linkAt, linkHere, param } from '../address.ts';
import { Time, TONES } from '../parts/badges.tsx';
import { Icon, type IconName } from '../parts/icon.tsx';
import { Tabs } from '../parts/states.tsx';
import { useClock } from '../time.ts';
import { Chart } from './chart.tsx';
import { holds } from './rows.ts';
import { frameAround, type Frame } from './scale.ts';

const ENTRIES_AT_FIRST = 100;

const changesOf = ({ entries }: Timeline): number[] =>
  unique(entries.map(({ at }) => Date.parse(at)));

/** The period that the address asks for, or else `usual`, or else the changes around `now`. */
export function frameOf(timeline: Timeline, now: number, usual?: Frame): Frame {
  const whole = { from: Date.parse(timeline.from), to: Date.parse(timeline.to) };
  const zoomed = { from: Date.parse(param('from') ?? ''), to: Date.parse(param('to') ?? '') };
  if (zoomed.from < zoomed.to) return zoomed;
  const last = param('last') === 'all' ? Infinity : parseDuration(param('last') ?? '');
  const end = last === Infinity ? whole.to : Math.min(whole.to, now + (last ?? 0) / 4);
  const { from, to } = last
    ? { from: end - last, to: end }
    : (usual ?? frameAround(whole, changesOf(timeline), now));
  const start = Math.max(from, whole.from);
  return { from: start, to: Math.max(start + SECOND, Math.min(to, whole.to)) };
}

export function Swimlanes({ timeline, frame }: { timeline: Timeline; frame: Frame }): JSX.Element {
  const { at, now } = useClock();
  const changes = changesOf(timeline);
  const previous = changes.findLast((time) => time < now);
  const next = changes.find((time) => time > now);
  return (
    <section class="panel" aria-label="Timeline">
      <div class="heading">
        <h2>Timeline</h2>
        <span class="muted hint">Click to rewind, drag to zoom</span>
        <div class="actions">
          {param('from') ? (
            <a class="button" href={linkHere({ from: null, to: null })}>
              Zoom out
            </a>
          ) : (
            <Tabs
              label="Period"
              name="last"
              choices={[
                [undefined, 'Fit'],
                ['1h', '1h'],
                ['1d', '1d'],
                ['7d', '7d'],
                ['all', 'All'],
              ]}
            />
          )}
          <div class="stepper">
            <button
              title="Previous change"
              data-key=","
              disabled={previous === undefined}
              onClick={() => go(linkAt(previous))}
            >
              <Icon name="back" />
            </button>
            <button
              title="Next change"
              data-key="."
              disabled={at === undefined}
              onClick={() => go(linkAt(next))}
            >
              <Icon name="forward" />
            </button>
          </div>
        </div>
      </div>
      <Chart timeline={timeline} frame={frame} changes={changes} />
    </section>
  );
}

/** The same story in words, oldest first. What came after the instant shown is set back. */
export function Events({ timeline, frame }: { timeline: Timeline; frame: Frame }): JSX.Element {
  const { at } = useClock();
  const [most, setMost] = useState(ENTRIES_AT_FIRST);
  const entries = timeline.entries.filter(
    (entry) => Date.parse(entry.at) >= frame.from && Date.parse(entry.at) <= frame.to,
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
      {entries.length > most && (
        <button class="more" onClick={() => setMost(most * 5)}>
          Show more of the {count(entries.length - most, 'earlier event')}
        </button>
      )}
      <ol class="events">
        {entries.slice(-most).map((entry) => {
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
        .flatMap(({ spans }) => spans.filter((one) => holds(one, time)))[0];
      return TONES[span?.phase ?? 'gone'];
    }
    case 'alert': {
      const alert = timeline.alerts.find(({ id }) => id === entry.alert);
      if (alert?.openedAt === entry.at) return alert.severity;
      return alert?.endReason === 'recovered' ? 'good' : 'idle';
    }
    case 'source':
      return timeline.outages.some(
        (outage) => outage.source === entry.source && holds(outage, time),
      )
        ? 'unread'
        : 'good';
    default:
      return entry.type;
  }
}
