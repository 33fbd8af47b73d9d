import { plain } from '@stallwatch/core';
import type { IncidentHush, Hush } from '@stallwatch/review';
import type { JSX } from 'preact';
import { Time } from '../components/badges.tsx';
import { openDialog } from '../components/dialog.tsx';
import { Icon } from '../components/icon.tsx';
import { useGateway } from '../gateway.ts';
import { useQuery } from '../query.ts';
import { linkAt } from '../router.ts';
import { useAtParam, useClock } from '../time.ts';
import { Acknowledge, changeOfHands, Holder, UndoAck } from './ack.tsx';
import { EndSilence, Silence, targetOf } from './silence.tsx';

interface Props {
  /** An alert or an incident that is open. */
  id: string;
  name: string;
  hush: (Hush & Partial<IncidentHush>) | null | undefined;
}

/** Acks and silences are offered only on the live page, and not under `stallwatch view`. */
export function useCanAct(): boolean {
  const { at } = useClock();
  return useGateway().canAct && at === undefined;
}

export function Actions({
  id,
  name,
  hush,
  isIncident,
}: Props & { isIncident?: boolean }): JSX.Element | null {
  if (!useCanAct()) return null;
  const target = { id, name: plain(name), isIncident, ack: hush?.ack };
  return (
    <>
      {(!hush?.ack || !!hush.unacknowledged) && (
        <button data-key="a" onClick={() => openDialog(<Acknowledge {...target} />)}>
          <Icon name="ack" />
          Acknowledge
        </button>
      )}
      <button data-key="s" onClick={() => openDialog(<Silence target={target} />)}>
        <Icon name="silence" />
        Silence
      </button>
    </>
  );
}

/** Stands where the actions would, on a rewound screen of something that is still open. */
export function BackToAct(): JSX.Element | null {
  const { at } = useClock();
  if (!useGateway().canAct || at === undefined) return null;
  return (
    <a class="button" href={linkAt(undefined)}>
      <Icon name="ack" />
      Back to live to acknowledge
    </a>
  );
}

/** Who has it and what they said, and the silences on it, each with the way to change that. */
export function HushDetails({ id, name, hush }: Props): JSX.Element | null {
  const canAct = useCanAct();
  const silences = useQuery<'silences'>(hush?.silences.length ? '/v1/silences' : undefined, {
    at: useAtParam(),
  });
  if (!hush) return null;
  const target = { id, name: plain(name), ack: hush.ack };
  return (
    <ul class="panel claims" aria-label="Who has it">
      {hush.ack && (
        <li>
          <Icon name="ack" />
          <p>
            <Holder ack={hush.ack} />
          </p>
          {canAct && (
            <div class="actions">
              <button onClick={() => openDialog(<Acknowledge {...target} />)}>
                {changeOfHands()}
              </button>
              <button onClick={() => openDialog(<UndoAck {...target} />)}>Undo</button>
            </div>
          )}
        </li>
      )}
      {silences.data?.items
        .filter((silence) => hush.silences.includes(silence.id))
        .map((silence) => (
          <li key={silence.id}>
            <Icon name="silence" />
            <p>
              <b>{plain(silence.author)}</b> silenced {targetOf(silence)} until{' '}
              <Time at={silence.endsAt} />
              {silence.comment ? (
                <>
                  : <q>{plain(silence.comment)}</q>
                </>
              ) : (
                '.'
              )}
            </p>
            {canAct && !silence.maintenance && (
              <div class="actions">
                <button onClick={() => openDialog(<EndSilence silence={silence} />)}>
                  End silence
                </button>
              </div>
            )}
          </li>
        ))}
    </ul>
  );
}
