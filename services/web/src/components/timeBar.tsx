import { MINUTE } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { lateQueries, type Query } from '../query.ts';
import { linkAt, navigate } from '../router.ts';
import { dateAndTime, readTime, useClock, zoneAt } from '../time.ts';
import { isBehind } from './caveats.tsx';
import { Icon } from './icon.tsx';
import { Scrubber, type Rewind } from './scrubber.tsx';

const STEP_MS = 5 * MINUTE;

const MODES = {
  Offline: 'The gateway does not answer',
  Delayed: 'What is shown is not up to date',
  Waiting: 'The gateway has not answered yet',
  Rewound: 'This is how things stood at the time shown',
  Recorded: 'This is the end of a stored history',
  Live: 'This is up to date',
};

function modeOf(
  { data, failure }: Query<Output<'sources'>>,
  at: number | undefined,
): keyof typeof MODES {
  if (failure) return 'Offline';
  if (at !== undefined) return 'Rewound';
  if (!data) return 'Waiting';
  if (!data.live) return 'Recorded';
  return lateQueries.value > 0 || isBehind(data) ? 'Delayed' : 'Live';
}

/** Rewinds the whole page. */
export function TimeBar({
  latest,
  present,
}: {
  latest: Query<Output<'sources'>>;
  present: number;
}): JSX.Element {
  const { at, now } = useClock();
  const { history, live = true, now: clock } = latest.data ?? {};
  const [first, last] = [
    history?.from ? Date.parse(history.from) : present,
    history?.to ? Date.parse(history.to) : present,
  ];
  const times = { shown: now, now: clock ? Date.parse(clock) : present, first, last: present };
  const rewind: Rewind = (to, replace = false) =>
    navigate(linkAt(to < present ? to : undefined), { replace });
  const mode = modeOf(latest, at);

  return (
    <section class={`timebar ${mode.toLowerCase()}`} aria-label="Time">
      <span class="mode" role="status" title={MODES[mode]}>
        {mode === 'Live' ? (
          <i />
        ) : (
          <Icon name={mode === 'Offline' || mode === 'Delayed' ? 'unreadable' : 'past'} />
        )}
        {mode}
      </span>
      <div class="stepper">
        <button title="Five minutes back" data-key="[" onClick={() => rewind(now - STEP_MS)}>
          <Icon name="back" />
        </button>
        <TimeField times={times} />
        <button
          title="Five minutes forward"
          data-key="]"
          disabled={at === undefined}
          onClick={() => rewind(now + STEP_MS)}
        >
          <Icon name="forward" />
        </button>
      </div>
      {first < last && <Scrubber first={first} last={last} rewind={rewind} />}
      <button
        class="resume"
        data-key="l"
        disabled={at === undefined}
        onClick={() => rewind(present)}
      >
        {live ? 'Back to live' : 'To the end'}
      </button>
    </section>
  );
}

function TimeField({ times }: { times: Parameters<typeof readTime>[1] }): JSX.Element {
  const { shown } = times;
  const [draft, setDraft] = useState<string>();

  function enter(field: HTMLInputElement): void {
    const typed = field.value.trim().toLowerCase();
    const time = typed === '' || typed === 'now' ? undefined : readTime(typed, times);
    if (typeof time === 'string') {
      field.setCustomValidity(time);
      field.reportValidity();
      return;
    }
    navigate(linkAt(time));
    field.blur();
  }

  return (
    <label>
      <input
        aria-label="Time shown"
        title="Such as 03:12, yesterday 22:00 or 90 minutes ago"
        data-key="t"
        enterkeyhint="go"
        value={draft ?? dateAndTime(shown)}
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
      <span>{zoneAt(shown)}</span>
    </label>
  );
}
