import { formatDuration, SECOND } from '@stallwatch/core';
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { showToast } from '../components/dialog.tsx';
import { useGateway } from '../gateway.ts';
import { instantParam, linkAt, linkHere, navigate } from '../router.ts';
import { dateOf, shortDate, timeOfDay, useClock } from '../time.ts';
import { positionOf, ticksOf, timeAt, type Segment } from './scale.ts';

const PIXELS_PER_TICK = 110;
/** A pointer that moves less than this share of the chart has clicked, not dragged. */
const MIN_DRAG = 0.01;

const percent = (share: number): string => `${100 * share}%`;

export type Placement = Record<'left' | 'width', string>;

export const place = (from: number, to: number): Placement => ({
  left: percent(Math.min(from, to)),
  width: percent(Math.abs(to - from)),
});

function Axis({ scale }: { scale: Segment[] }): JSX.Element {
  const axis = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (axis.current) observer.observe(axis.current);
    return () => observer.disconnect();
  }, []);

  const ticks = width > 0 ? ticksOf(scale, width / PIXELS_PER_TICK) : [];
  const digits = ticks.every((tick) => timeOfDay(tick).endsWith(':00')) ? 5 : 8;
  return (
    <div class="axis" ref={axis} aria-hidden="true">
      {ticks.map((tick, index) => (
        <div class="tick" style={{ left: percent(positionOf(scale, tick)) }}>
          {dateOf(tick) !== dateOf(ticks[index - 1] ?? 0) && <b>{shortDate(tick)} </b>}
          {timeOfDay(tick).slice(0, digits)}
        </div>
      ))}
      {scale.map(
        ({ collapsed, left, width, from, to }) =>
          collapsed && (
            <div class="collapsed" style={place(left, left + width)}>
              {formatDuration(to - from)}
            </div>
          ),
      )}
    </div>
  );
}

interface Props {
  scale: Segment[];
  /** Drawn across all the lanes, behind them. */
  background: ComponentChildren;
  children: ComponentChildren;
}

/** The axis and overlays around the lanes. A click rewinds to that instant, and a drag zooms in. */
export function PlotArea({ scale, background, children }: Props): JSX.Element {
  const { at } = useClock();
  const { canAct } = useGateway();
  const plot = useRef<HTMLDivElement>(null);
  const [pointer, setPointer] = useState<{ current: number; start?: number }>();
  const secondAt = (position: number): number =>
    Math.round(timeAt(scale, position) / SECOND) * SECOND;

  const withPosition =
    (act: (position: number) => void) =>
    ({ clientX, target, button }: PointerEvent): void => {
      const { left = 0, width = 1 } = plot.current?.getBoundingClientRect() ?? {};
      const onLink = target instanceof Element && target.closest('a');
      if (button > 0 || (pointer?.start === undefined && (onLink || clientX < left)))
        setPointer(undefined);
      else act(Math.max(0, Math.min(1, (clientX - left) / width)));
    };

  function release(current: number): void {
    const start = pointer?.start ?? current;
    const [from, to] = [secondAt(Math.min(start, current)), secondAt(Math.max(start, current))];
    setPointer(undefined);
    if (Math.abs(current - start) >= MIN_DRAG && from !== to)
      return navigate(linkHere({ from: instantParam(from), to: instantParam(to), last: null }));
    // A touch that was meant as a scroll can land here, far from the time bar.
    if (at === undefined && canAct)
      showToast(`Rewound to ${timeOfDay(from)}. Go back to live to acknowledge or silence.`);
    navigate(linkAt(from));
  }

  const position = at === undefined ? 1 : positionOf(scale, at);
  return (
    <div
      class="chart"
      role="group"
      aria-label="Swimlanes"
      onPointerDown={withPosition((current) => setPointer({ current, start: current }))}
      onPointerMove={withPosition((current) => setPointer((before) => ({ ...before, current })))}
      onPointerUp={withPosition(release)}
      onPointerCancel={() => setPointer(undefined)}
      onPointerLeave={() => setPointer(undefined)}
    >
      <div class="plot" ref={plot}>
        <Axis scale={scale} />
        {background}
        {at !== undefined && position < 1 && (
          <div class="future" style={place(position, 1)}>
            {position > 0 && <span>{timeOfDay(at)}</span>}
          </div>
        )}
        {pointer && (
          <div class="pointer" style={place(pointer.start ?? pointer.current, pointer.current)}>
            <span>{timeOfDay(secondAt(pointer.current))}</span>
          </div>
        )}
      </div>
      {children}
    </div>
  );
}
