import { DAY, HOUR, iso, MINUTE, SECOND } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { useQuery } from '../api.ts';
import { linkAt, navigate } from '../router.ts';
import {
  dateAndTime,
  fullTime,
  parseLocalTime,
  shortDate,
  TIME_HINT,
  timeOfDay,
  useClock,
  zoneAt,
} from '../time.ts';
import { Icon } from './icon.tsx';

const STEP_MS = 5 * MINUTE;
const DEBOUNCE_MS = 120;

interface Props {
  history: Output<'sources'>['history'] | undefined;
  present: number;
  offline: boolean;
}

/** Rewinds the whole page. */
export function TimeBar({ history, present, offline }: Props): JSX.Element {
  const { at, now } = useClock();
  const rewind = (to: number, replace = false): void =>
    navigate(linkAt(to < present ? to : undefined), { replace });
  const mode = offline ? 'Offline' : at === undefined ? 'Live' : 'Rewound';

  return (
    <section class={`timebar ${mode.toLowerCase()}`} aria-label="Time">
      <span class="mode" role="status">
        {mode === 'Live' ? <i /> : <Icon name={offline ? 'unreadable' : 'past'} />}
        {mode}
      </span>
      <div class="stepper">
        <button title="Five minutes back" data-key="[" onClick={() => rewind(now - STEP_MS)}>
          <Icon name="back" />
        </button>
        <TimeField present={present} rewind={rewind} />
        <button
          title="Five minutes forward"
          data-key="]"
          disabled={at === undefined}
          onClick={() => rewind(now + STEP_MS)}
        >
          <Icon name="forward" />
        </button>
      </div>
      {history?.from && history.to && (
        <Scrubber first={Date.parse(history.from)} last={Date.parse(history.to)} rewind={rewind} />
      )}
      <button
        class="resume"
        data-key="l"
        disabled={at === undefined}
        onClick={() => rewind(present)}
      >
        Back to live
      </button>
    </section>
  );
}

type Rewind = (to: number, replace?: boolean) => void;

function TimeField({ present, rewind }: { present: number; rewind: Rewind }): JSX.Element {
  const { now } = useClock();
  const [draft, setDraft] = useState<string>();

  function enter(field: HTMLInputElement): void {
    const typed = field.value.trim();
    const time = typed === '' || typed === 'now' ? present : parseLocalTime(typed, now, present);
    if (time === undefined) {
      field.setCustomValidity(TIME_HINT);
      field.reportValidity();
      return;
    }
    rewind(time);
    field.blur();
  }

  return (
    <label>
      <input
        aria-label="Time shown"
        title={TIME_HINT}
        data-key="t"
        enterkeyhint="go"
        value={draft ?? dateAndTime(now)}
        onFocus={({ currentTarget }) => setDraft(currentTarget.value)}
        onBlur={() => setDraft(undefined)}
        onInput={({ currentTarget }) => {
          currentTarget.setCustomValidity('');
          setDraft(currentTarget.value);
        }}
        onKeyDown={({ key, currentTarget }) => {
          if (key === 'Enter') enter(currentTarget);
        }}
      />
      <span>{zoneAt(now)}</span>
    </label>
  );
}

/** A slider over 24 hours of history: the latest, or an earlier 24 if rewound further back. */
function Scrubber({ first, last, rewind }: { first: number; last: number; rewind: Rewind }) {
  const { now } = useClock();
  const daysBack = Math.max(0, Math.ceil((last - Math.max(now, first)) / DAY) - 1);
  const to = last - daysBack * DAY;
  const from = Math.max(first, to - DAY);
  const period = { from: iso(from - (from % HOUR)), to: iso(to - (to % HOUR) + HOUR), limit: 200 };
  const alerts = useQuery<'alerts'>('/v1/alerts', period, 15 * SECOND).data?.items ?? [];

  const [dragged, setDragged] = useState<number>();
  useEffect(() => {
    if (dragged === undefined) return;
    const timer = setTimeout(() => {
      rewind(dragged >= last ? Infinity : dragged, true);
      setDragged(undefined);
    }, DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [dragged]);

  const length = Math.max(1, to - from);
  const label = (ms: number): string => `${shortDate(ms)} ${timeOfDay(ms).slice(0, 5)}`;
  return (
    <div class="scrubber">
      <span>{label(from)}</span>
      <div>
        {alerts.map(({ id, openedAt, severity }) => {
          const share = (Date.parse(openedAt) - from) / length;
          return (
            share >= 0 &&
            share <= 1 && <i key={id} class={severity} style={{ left: `${100 * share}%` }} />
          );
        })}
        <input
          type="range"
          aria-label="Rewind"
          aria-valuetext={fullTime(dragged ?? now)}
          min={0}
          max={720}
          value={(720 * ((dragged ?? now) - from)) / length}
          onInput={({ currentTarget }) =>
            setDragged(
              Math.ceil((from + (length * currentTarget.valueAsNumber) / 720) / SECOND) * SECOND,
            )
          }
        />
      </div>
      <span>{label(to)}</span>
    </div>
  );
}
