import { count, groupBy, listOf, MINUTE, plain } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { BlindSpot } from '@stallwatch/review';
import type { JSX } from 'preact';
import type { Query } from '../query.ts';
import { linkAt, linkTo } from '../router.ts';
import { fullTime, useClock } from '../time.ts';
import { Time } from './badges.tsx';
import { Notice } from './states.tsx';

/** A running stallwatch logs an event every few seconds, so a gap this long means trouble. */
const STALE_AFTER_MS = 3 * MINUTE;
const SPOTS_SHOWN = 3;

export const isBehind = (
  { history, now, live }: Output<'sources'>,
  at = live ? Date.parse(now) : 0,
): boolean => history.to !== null && at - Date.parse(history.to) >= STALE_AFTER_MS;

export const failingIn = (
  deliveries: Output<'deliveries'> | undefined,
): Output<'deliveries'>['items'] =>
  deliveries?.items.filter(({ type }) => type === 'failing') ?? [];

/** Above every view: why what it shows may not be the whole truth, and who is not hearing of it. */
export function Caveats({
  sources,
  deliveries,
}: {
  sources: Query<Output<'sources'>>;
  deliveries: Output<'deliveries'> | undefined;
}): JSX.Element {
  const failing = failingIn(deliveries).map(({ actor }) => actor);
  return (
    <>
      {sources.data && <Unseen sources={sources.data} />}
      {failing.length > 0 && (
        <Notice>
          Notifications are not getting through to {listOf(failing)}. See the{' '}
          <a href={linkTo('/sources')}>receivers</a>.
        </Notice>
      )}
    </>
  );
}

function Unseen({ sources }: { sources: Output<'sources'> }): JSX.Element | null {
  const { at } = useClock();
  const { history, blindSpots, live } = sources;
  if (!history.from || !history.to) return null;
  const [first, last] = [Date.parse(history.from), Date.parse(history.to)];
  if (at !== undefined && at < first) {
    return (
      <Notice>
        The history begins only at <a href={linkAt(first)}>{fullTime(first)}</a>. Choose a later
        time.
      </Notice>
    );
  }
  if (isBehind(sources, at)) {
    return (
      <Notice>
        Nothing has been recorded since <a href={linkAt(last)}>{fullTime(last)}</a>, so this is how
        things stood then.{' '}
        {live && (
          <>
            Check the <a href={linkTo('/sources')}>sources</a>, and run{' '}
            <code>stallwatch doctor</code>.
          </>
        )}
      </Notice>
    );
  }
  const groups = [
    ...groupBy(
      blindSpots,
      ({ reason, since, scope }) => `${reason} ${scope === null} ${since?.slice(0, 16) ?? ''}`,
    ).values(),
  ];
  if (groups.length === 0) return null;
  return (
    <Notice>
      {groups.slice(0, SPOTS_SHOWN).map((spots) => (
        <Spots spots={spots} />
      ))}
      {groups.length > SPOTS_SHOWN && `And ${count(groups.length - SPOTS_SHOWN, 'other')}. `}
      What is shown of {blindSpots.length > 1 ? 'them' : 'it'} is old, and trouble there goes
      unseen. See the <a href={linkTo('/sources')}>sources</a>.
    </Notice>
  );
}

function Spots({ spots }: { spots: BlindSpot[] }): JSX.Element {
  const { reason, since } = spots[0] ?? {};
  return (
    <>
      <b>
        {plain(
          listOf(spots.map(({ source, scope }) => (scope ? `${scope} in ${source}` : source))),
        )}
      </b>
      : {reason}
      {since && (
        <>
          {' '}
          since <Time at={since} />
        </>
      )}
      .{' '}
    </>
  );
}
