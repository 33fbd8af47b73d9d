import { plain, type Alert, type Phase } from '@stallwatch/core';
import type { Suppression } from '@stallwatch/review';
import type { JSX } from 'preact';
import { dateAndTime, dateOf, fullTime, timeOfDay, useClock } from '../time.ts';
import { Icon } from './icon.tsx';

/** A tone is both a CSS class and an icon, so that no state is told by colour alone. */
export const TONES = {
  running: 'good',
  finished: 'good',
  provisioning: 'busy',
  operating: 'busy',
  removing: 'busy',
  allocated: 'held',
  waiting: 'held',
  blocked: 'held',
  suspended: 'held',
  failed: 'bad',
  lost: 'bad',
  spare: 'idle',
  offline: 'idle',
  stopped: 'idle',
  gone: 'idle',
  unknown: 'idle',
} as const satisfies Record<Phase, string>;

/** The vendor's own status text, with the icon and colour of its phase. */
export const Status = ({ phase, text }: { phase: Phase; text?: string }): JSX.Element => (
  <span class={`status ${TONES[phase]}`} title={phase}>
    <Icon name={TONES[phase]} />
    <span>{plain(text ?? phase)}</span>
  </span>
);

export const SeverityBadge = ({ alert }: { alert: Alert }): JSX.Element => (
  <span class={`badge ${alert.resolvedAt ? 'idle' : alert.severity}`}>
    <Icon name={alert.severity} />
    {alert.severity}
  </span>
);

export function StateBadges({
  alert,
  suppression,
}: {
  alert: Alert;
  suppression?: Suppression | null;
}): JSX.Element {
  return (
    <>
      {alert.endReason && (
        <span class={`badge ${alert.endReason === 'recovered' ? 'good' : 'idle'}`}>
          {alert.endReason}
        </span>
      )}
      {alert.preexisting && <span class="badge idle">there at the first poll</span>}
      {suppression?.acknowledgedBy && (
        <span class="badge busy">
          <Icon name="ack" />
          acknowledged by {plain(suppression.acknowledgedBy)}
        </span>
      )}
      {suppression?.silencedUntil && (
        <span class="badge idle">
          <Icon name="silence" />
          <span>
            silenced until <Time at={suppression.silencedUntil} />
          </span>
        </span>
      )}
    </>
  );
}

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
