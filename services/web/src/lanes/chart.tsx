import { count, formatDuration, listOf, plain, unique } from '@stallwatch/core';
import type { Timeline } from '@stallwatch/review';
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { alertLink } from '../address.ts';
import { TONES } from '../parts/badges.tsx';
import { Icon, type IconName } from '../parts/icon.tsx';
import { roleOf } from '../parts/witnesses.tsx';
import { fullTime } from '../time.ts';
import { endOf, isIn, pack, witnessRows, type Interval } from './rows.ts';
import { positionOf, scaleOf, type Frame } from './scale.ts';
import { place, Surface, type Place } from './surface.tsx';

const ROWS_AT_FIRST = 10;

interface Props {
  timeline: Timeline;
  frame: Frame;
  changes: number[];
}

/** One lane for each witness, over the lanes for their disagreements and the alerts. */
export function Chart({ timeline, frame, changes }: Props): JSX.Element {
  const [expanded, setExpanded] = useState(false);
  const scale = scaleOf(frame, changes);
  const rows = witnessRows(timeline.lanes, frame);
  const disagreements = timeline.disagreements.filter(isIn(frame));
  const outages = timeline.outages.filter(isIn(frame));
  const alerts = timeline.alerts
    .map((alert) => ({ ...alert, from: alert.openedAt, to: alert.resolvedAt }))
    .filter(isIn(frame));
  const marks = timeline.entries.filter(({ at }) => isIn(frame)({ from: at, to: at }));

  const over = (interval: Interval): Place =>
    place(positionOf(scale, Date.parse(interval.from)), positionOf(scale, endOf(interval)));
  const lasted = ({ from, to }: Interval): string =>
    formatDuration(Date.parse(to ?? timeline.to) - Date.parse(from));
  const bar = (interval: Interval, about: string) => ({
    style: over(interval),
    title: `${about}\nFrom ${fullTime(Date.parse(interval.from))}, for ${lasted(interval)}`,
  });

  return (
    <>
      <Surface
        scale={scale}
        behind={disagreements.map((interval) => (
          <div class="band" style={over(interval)} />
        ))}
      >
        {rows.slice(0, expanded ? undefined : ROWS_AT_FIRST).map(([first, ...others]) => {
          if (!first) return null;
          const names = unique([first, ...others].map(({ name }) => plain(name)));
          return (
            <Row title={first.source} part={roleOf(first)} detail={listOf(names, 2)}>
              {[first, ...others].flatMap(({ name, spans }) =>
                spans.map((span) => (
                  <div
                    class={`bar ${TONES[span.phase]}`}
                    {...bar(span, plain(`${name}: ${span.status}. ${span.message}`))}
                  >
                    <Label icon={TONES[span.phase]} text={span.status} more={span.message} />
                  </div>
                )),
              )}
            </Row>
          );
        })}
        {pack(outages, ({ source }) => source).map((row) => (
          <Row title={`${row[0]?.source ?? ''} unread`} slim>
            {row.map((outage) => (
              <div class="bar outage" {...bar(outage, plain(outage.message))}>
                <Label icon="unread" text={outage.status} more={lasted(outage)} />
              </div>
            ))}
          </Row>
        ))}
        {disagreements.length > 0 && (
          <Row title="Disagreement" slim>
            {disagreements.map((interval) => (
              <div class="bar disagree" {...bar(interval, 'The witnesses disagree')}>
                <Label icon="disagree" text="Witnesses disagree" more={lasted(interval)} />
              </div>
            ))}
          </Row>
        )}
        {pack(alerts, () => '').map((row, index) => (
          <Row title={index === 0 ? 'Alerts' : ''} slim>
            {row.map((alert) => (
              <a
                class={`bar alarm ${alert.severity}`}
                href={alertLink(alert.id)}
                {...bar(alert, plain(alert.summary))}
              >
                <Label icon={alert.severity} text={alert.rule} more={lasted(alert)} />
              </a>
            ))}
          </Row>
        ))}
        {marks.some(({ type }) => isResponse(type)) && (
          <Row title="Response" slim>
            {marks.map(
              ({ at, type, source, text }) =>
                isResponse(type) && (
                  <span
                    class="mark"
                    title={plain(`${source}: ${text}`)}
                    style={{ left: over({ from: at, to: at }).left }}
                  >
                    <Icon name={type} />
                  </span>
                ),
            )}
          </Row>
        )}
      </Surface>
      {rows.length > ROWS_AT_FIRST && !expanded && (
        <button class="more" onClick={() => setExpanded(true)}>
          Show {count(rows.length - ROWS_AT_FIRST, 'more lane')}
        </button>
      )}
    </>
  );
}

const isResponse = (type: string): type is 'delivery' | 'ack' | 'silence' =>
  type === 'delivery' || type === 'ack' || type === 'silence';

function Row(props: {
  title: string;
  part?: string;
  detail?: string;
  slim?: boolean;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div
      class={props.slim ? 'lane slim' : 'lane'}
      role="group"
      aria-label={props.title || 'Alerts'}
    >
      <div class="name">
        <b>{props.title}</b> {props.part && <small>{props.part}</small>}
        {props.detail && <span title={props.detail}>{props.detail}</span>}
      </div>
      <div class="track">{props.children}</div>
    </div>
  );
}

const Label = ({ icon, text, more }: { icon: IconName; text: string; more: string }) => (
  <>
    <Icon name={icon} />
    <span>
      <b>{plain(text)}</b> {more !== text && <small>{plain(more)}</small>}
    </span>
  </>
);
