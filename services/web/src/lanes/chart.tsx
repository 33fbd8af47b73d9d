import { count, formatDuration, listOf, plain, unique } from '@stallwatch/core';
import type { Timeline } from '@stallwatch/review';
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { toneOf } from '../components/badges.tsx';
import { Icon, type IconName } from '../components/icon.tsx';
import { captionOf } from '../components/witnesses.tsx';
import { alertLink } from '../router.ts';
import { fullTime } from '../time.ts';
import { place, PlotArea, type Placement } from './plotArea.tsx';
import { endOf, overlaps, packRows, witnessRows, type Interval } from './rows.ts';
import { positionOf, scaleOf, type TimeRange } from './scale.ts';

const INITIAL_ROWS = 10;
/** A bar narrower than this shows nothing of a label. A month can have hundreds of those. */
const LEAST_LABELLED_PERCENT = 0.5;

interface Props {
  timeline: Timeline;
  range: TimeRange;
  changes: number[];
}

/** A lane for each witness, then lanes for outages, disagreements, alerts and responses. */
export function Chart({ timeline, range, changes }: Props): JSX.Element {
  const [expanded, setExpanded] = useState(false);
  const scale = scaleOf(range, changes);
  const rows = worstFirst(witnessRows(timeline.lanes, range));
  const disagreements = timeline.disagreements.filter(overlaps(range));
  const gaps = timeline.gaps.map((gap) => ({
    ...gap,
    status: 'not polled',
    message: 'No poll was recorded',
  }));
  const outages = [...timeline.outages, ...gaps].filter(overlaps(range));
  const alerts = timeline.alerts
    .map((alert) => ({ ...alert, from: alert.openedAt, to: alert.resolvedAt }))
    .filter(overlaps(range));
  const marks = timeline.entries.filter(({ at }) => overlaps(range)({ from: at, to: at }));

  const placementOf = (interval: Interval): Placement =>
    place(positionOf(scale, Date.parse(interval.from)), positionOf(scale, endOf(interval)));
  const durationOf = ({ from, to }: Interval): string =>
    formatDuration(Date.parse(to ?? timeline.to) - Date.parse(from));
  const bar = (interval: Interval, about: string) => ({
    style: placementOf(interval),
    title: `${about}\nFrom ${fullTime(Date.parse(interval.from))}, for ${durationOf(interval)}`,
  });

  return (
    <>
      <PlotArea
        scale={scale}
        background={disagreements.map((interval) => (
          <div class="band" style={placementOf(interval)} />
        ))}
      >
        {rows.slice(0, expanded ? undefined : INITIAL_ROWS).map(([first, ...others]) => {
          if (!first) return null;
          const names = unique([first, ...others].map(({ name }) => plain(name)));
          return (
            <Row title={first.source} subtitle={captionOf(first)} detail={listOf(names, 2)}>
              {[first, ...others].flatMap(({ role, name, spans }) =>
                spans.map((span) => (
                  <div
                    class={`bar ${toneOf(span)}`}
                    {...bar(
                      span,
                      plain(
                        `${name}${role === 'replica' && span.host ? ` on ${span.host}` : ''}: ${span.status}. ${span.message}`,
                      ),
                    )}
                  >
                    {parseFloat(placementOf(span).width) >= LEAST_LABELLED_PERCENT && (
                      <Label icon={toneOf(span)} text={span.status} more={span.message} />
                    )}
                  </div>
                )),
              )}
              {outages
                .filter(({ source }) => source === first.source)
                .map((outage) => (
                  <div class="veil" {...bar(outage, `Not known: ${outage.status}`)} />
                ))}
            </Row>
          );
        })}
        {packRows(outages, ({ source }) => source).map((row) => (
          <Row title={`${row[0]?.source ?? ''} unread`} slim>
            {row.map((outage) => (
              <div class="bar outage" {...bar(outage, plain(outage.message))}>
                <Label icon="unreadable" text={outage.status} more={durationOf(outage)} />
              </div>
            ))}
          </Row>
        ))}
        {disagreements.length > 0 && (
          <Row title="Disagreement" slim>
            {disagreements.map((interval) => (
              <div class="bar disagree" {...bar(interval, 'The witnesses disagree')}>
                <Label icon="disagree" text="Witnesses disagree" more={durationOf(interval)} />
              </div>
            ))}
          </Row>
        )}
        {packRows(alerts, () => '').map((row, index) => (
          <Row title={index === 0 ? 'Alerts' : ''} slim>
            {row.map((alert) => (
              <a
                class={`bar alarm ${alert.severity}`}
                href={alertLink(alert.id)}
                {...bar(alert, plain(alert.summary))}
              >
                <Label icon={alert.severity} text={alert.rule} more={durationOf(alert)} />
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
                    style={{ left: placementOf({ from: at, to: at }).left }}
                  >
                    <Icon name={type} />
                  </span>
                ),
            )}
          </Row>
        )}
      </PlotArea>
      {rows.length > INITIAL_ROWS && !expanded && (
        <button class="more" onClick={() => setExpanded(true)}>
          Show {count(rows.length - INITIAL_ROWS, 'more lane')}
        </button>
      )}
    </>
  );
}

/** Where not all rows fit, those that went wrong come right after the subject's own. */
function worstFirst(rows: Timeline['lanes'][]): Timeline['lanes'][] {
  const wentWrong = (row: Timeline['lanes']): number =>
    Number(row.some(({ spans }) => spans.some(({ health }) => health === 'unwell')));
  return rows.length > INITIAL_ROWS
    ? [...rows.slice(0, 1), ...rows.slice(1).sort((a, b) => wentWrong(b) - wentWrong(a))]
    : rows;
}

const isResponse = (type: string): type is 'delivery' | 'ack' | 'silence' =>
  type === 'delivery' || type === 'ack' || type === 'silence';

function Row(props: {
  title: string;
  subtitle?: string;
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
        <b>{props.title}</b> {props.subtitle && <small>{props.subtitle}</small>}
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
