import { plain } from '@stallwatch/core';
import type { Ack } from '@stallwatch/review';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ApiError, request } from '../api.ts';
import { Time } from '../components/badges.tsx';
import type { Fields } from '../components/dialog.tsx';
import { withParams } from '../router.ts';
import { proxyUser } from '../session.ts';
import { ActionDialog, AuthorField, authorIn, CommentField } from './form.tsx';

/** An alert or an incident, as a dialog needs it. */
export interface Target {
  id: string;
  name: string;
  isIncident?: boolean;
  ack?: Ack | null;
}

export const Holder = ({
  ack: { author, at, comment, formerAuthor },
}: {
  ack: Ack;
}): JSX.Element => (
  <>
    <b>{plain(author)}</b> has had this since <Time at={at} />
    {formerAuthor && `, after ${plain(formerAuthor)}`}
    {comment ? (
      <>
        : <q>{plain(comment)}</q>
      </>
    ) : (
      '.'
    )}
  </>
);

/**
 * The ack that the dialog shows. If someone else got there first, the 409 carries theirs: the
 * dialog then shows that, and a second click takes the incident over.
 */
function useHolder(known: Target['ack']): [Ack | undefined, (error: unknown) => never] {
  const [ack, setAck] = useState(known ?? undefined);
  function onConflict(error: unknown): never {
    if (error instanceof ApiError && error.details.ack) setAck(error.details.ack);
    throw error;
  }
  return [ack, onConflict];
}

/** A user who is signed in can name nobody else. */
export const changeOfHands = (): string => (proxyUser.value ? 'Take over' : 'Hand over');

export function Acknowledge({ id, name, ack: known }: Target): JSX.Element {
  const [ack, onConflict] = useHolder(known);
  async function perform(fields: Fields): Promise<string> {
    // In a handover the name may be somebody else's.
    const author = authorIn(fields, { remember: !ack });
    const body = { author, comment: fields.comment, heldBy: ack?.author ?? '' };
    await request(`/v1/alerts/${id}/ack`, { method: 'POST', body, token: fields.token }).catch(
      onConflict,
    );
    return ack ? `${author} has ${name} now.` : `Acknowledged ${name}.`;
  }
  const verb = ack ? changeOfHands() : 'Acknowledge';
  return (
    <ActionDialog title={`${verb} ${name}`} verb={verb} perform={perform}>
      <p>
        {ack ? (
          <Holder ack={ack} />
        ) : (
          'This says that you are on the whole incident, and stops its reminders.'
        )}
      </p>
      <AuthorField label={ack && 'Who takes it'} />
      <CommentField />
    </ActionDialog>
  );
}

export function UndoAck({ id, name, ack: known }: Target): JSX.Element {
  const [ack, onConflict] = useHolder(known);
  async function perform(fields: Fields): Promise<string> {
    const url = withParams(`/v1/alerts/${id}/ack`, {
      author: authorIn(fields),
      heldBy: ack?.author,
    });
    await request(url, { method: 'DELETE', token: fields.token }).catch(onConflict);
    return `Nobody has ${name} now.`;
  }
  return (
    <ActionDialog title={`Undo the acknowledgement of ${name}`} verb="Undo" perform={perform}>
      <p>
        {ack && <Holder ack={ack} />} Nobody will have the incident, and its reminders will resume.
      </p>
      <AuthorField />
    </ActionDialog>
  );
}
