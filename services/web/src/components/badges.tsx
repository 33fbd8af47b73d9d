import {
  endingOf,
  HEALTH_BY_PHASE,
  plain,
  type Alert,
  type Health,
  type Phase,
  type Severity,
} from '@stallwatch/core';
import type { IncidentHush, Hush } from '@stallwatch/review';
import type { JSX } from 'preact';
import { useBlindSpot, type Origin } from '../gateway.ts';
import { alertLink } from '../router.ts';
import { age, dateAndTime, dateOf, fullTime, timeOfDay, useClock } from '../time.ts';
import { Icon } from './icon.tsx';

interface Shown {
  health: Health;
  phase: Phase;
  /** It is a witness of something that has an open alert, and so is not green however well it is. */
  alerted?: boolean;
}

/** A tone is both a CSS class and an icon, so that no state is told by colour alone. */
export function toneOf({
  health,
  phase,
  alerted,
}: Shown): 'good' | 'busy' | 'held' | 'bad' | 'idle' {
  if (health === 'unwell') return 'bad';
  if (health === 'changing') return phase === 'waiting' || phase === 'allocated' ? 'held' : 'busy';
  return health === 'well' && phase === 'running' && !alerted ? 'good' : 'idle';
}

/** The vendor's own status text, with the icon and colour of its health. If it is old news, it has neither. */
export function Status({
  phase,
  health = HEALTH_BY_PHASE[phase],
  text,
  origin,
  alerted,
}: {
  alerted?: boolean;
  phase: Phase;
  health?: Health;
  text?: string;
  origin?: Origin;
}): JSX.Element {
  const isOld = useBlindSpot(origin) !== undefined;
  const tone = toneOf({ health, phase, alerted });
  return (
    <span class={`status ${isOld ? 'idle stale' : tone}`} title={phase}>
      <Icon name={isOld ? 'unreadable' : tone} />
      <span>
        {isOld && 'was '}
        {plain(text ?? phase)}
      </span>
    </span>
  );
}

/** For how long a status has held, or since when nobody knows. */
export function Age({
  since,
  until,
  origin,
}: {
  since: string | null;
  until: number;
  origin?: Origin;
}): JSX.Element | null {
  const spot = useBlindSpot(origin);
  if (!spot) return since ? <small>for {age(since, until)}</small> : null;
  return (
    <small class="unread">
      not read{spot.since && ' since '}
      {spot.since && <Time at={spot.since} />}
    </small>
  );
}

export const SeverityBadge = ({
  of: { severity, resolvedAt },
}: {
  of: { severity: Severity; resolvedAt?: string | null };
}): JSX.Element => (
  <span class={`badge ${resolvedAt ? 'idle' : severity}`}>
    <Icon name={severity} />
    {severity}
  </span>
);

export const AlertBadge = ({
  id,
  rule,
  severity,
}: Pick<Alert, 'id' | 'rule' | 'severity'>): JSX.Element => (
  <a class={`badge ${severity}`} href={alertLink(id)}>
    <Icon name={severity} />
    {rule}
  </a>
);

export function StateBadges({
  of,
  hush,
}: {
  of: Pick<Alert, 'preexisting'> & Partial<Pick<Alert, 'endReason' | 'rolledBack' | 'retrying'>>;
  hush?: (Hush & Partial<IncidentHush>) | null;
}): JSX.Element {
  return (
    <>
      {of.endReason && (
        <span class={`badge ${endingOf(of) === 'recovered' ? 'good' : 'idle'}`}>
          {endingOf(of)}
        </span>
      )}
      {of.retrying && <span class="badge busy">retrying</span>}
      {of.preexisting && <span class="badge idle">there at the first poll</span>}
      {hush?.ack && (
        <span class="badge busy" title={plain(hush.ack.comment)}>
          <Icon name="ack" />
          {hush.unacknowledged ? 'partly ' : ''}acknowledged by {plain(hush.ack.author)}
        </span>
      )}
      {!!hush?.silences.length && (
        <span class="badge idle">
          <Icon name="silence" />
          {hush.silencedUntil ? (
            <span>
              silenced until <Time at={hush.silencedUntil} />
            </span>
          ) : (
            'partly silenced'
          )}
        </span>
      )}
    </>
  );
}

export const thousands = (n: number): string => n.toLocaleString('en');

/** The date is left out on the day being shown. */
export function Time({ at }: { at: string }): JSX.Element {
  const { now } = useClock();
  const ms = Date.parse(at);
  return (
    <time dateTime={at} title={fullTime(ms)}>
      {dateOf(ms) === dateOf(now) ? timeOfDay(ms) : dateAndTime(ms)}
    </time>
  );
}
