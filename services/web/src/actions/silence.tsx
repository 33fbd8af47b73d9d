import { count, describeMatch, listOf, matchOfFilters, MINUTE, plain } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { ApiError, request } from '../api.ts';
import { Time } from '../components/badges.tsx';
import type { Fields } from '../components/dialog.tsx';
import { withParams } from '../router.ts';
import { fullTime } from '../time.ts';
import type { Target } from './ack.tsx';
import { ActionDialog, AuthorField, authorIn, CommentField } from './form.tsx';

const DURATIONS = ['30m', '2h', '8h', '1d', '1w'];
const MATCH_FIELDS = {
  name: 'Name',
  host: 'Host, and all on it',
  model: 'Model or namespace',
  zone: 'Zone',
  rule: 'Rule',
  source: 'Source',
  id: 'Id, such as a UUID',
  label: 'Label, as team=ci',
};

type Covers = Output<'silence'>['covers'];
export type ListedSilence = Output<'silences'>['items'][number];

const RETRY_WITHIN_MS = 10 * MINUTE;

/**
 * The idempotency key of each request that got no answer, by its body. A retry with the same key
 * makes no second silence, even from a dialog that was closed and opened again.
 */
const unanswered = new Map<string, string>();

/** Silences `target` or, without one, every alert that matches the fields filled in. It shows what that covers first. */
export function Silence({ target }: { target?: Target }): JSX.Element {
  const key = useRef<string>(undefined);
  const [edits, setEdits] = useState(0);
  const [answer, setAnswer] = useState<{ covers: Covers; edits: number }>();
  // The matchers can be edited while a preview loads, and it is then of another silence.
  const preview = answer?.edits === edits ? answer : undefined;

  async function perform(fields: Fields): Promise<string | undefined> {
    const match = Object.entries(fields).filter(([name]) => name in MATCH_FIELDS);
    if (!target && match.length === 0)
      throw new ApiError(400, 'Fill in at least one field that says what to silence.');
    const what = target
      ? { alert: target.id, alone: !target.isIncident }
      : {
          match: {
            ...Object.fromEntries(match.filter(([name]) => name !== 'label')),
            ...matchOfFilters({ label: fields.label }),
          },
        };
    const body = {
      ...what,
      duration: fields.duration,
      author: authorIn(fields),
      comment: fields.comment,
    };
    const post = (more: object) =>
      request<'silence'>('/v1/silences', {
        method: 'POST',
        body: { ...body, ...more },
        token: fields.token,
      });
    if (!preview) {
      const { covers } = await post({ dryRun: true }).catch((error: unknown) => {
        // A silence can still be made while the database is down.
        if (error instanceof ApiError && error.status >= 500) return { covers: null };
        throw error;
      });
      setAnswer({ covers, edits });
      return undefined;
    }
    const topic = JSON.stringify(body);
    key.current ??= unanswered.get(topic) ?? crypto.getRandomValues(new Uint32Array(4)).join('');
    unanswered.set(topic, key.current);
    setTimeout(() => unanswered.delete(topic), RETRY_WITHIN_MS);
    const { endsAt, openAlerts } = await post({ key: key.current });
    unanswered.delete(topic);
    return `Silenced until ${fullTime(Date.parse(endsAt))}. That covers ${count(openAlerts, 'open alert')}.`;
  }

  return (
    <ActionDialog
      title={target ? `Silence ${target.name}` : 'New silence'}
      verb={preview ? 'Silence' : 'Preview'}
      perform={perform}
    >
      <p>
        {!target
          ? 'Alerts that match every field you fill in stay'
          : target.isIncident
            ? 'Its alerts, and those that join it later, stay'
            : 'This alert stays'}{' '}
        on the page, and nobody is notified.
      </p>
      {!target && (
        <div class="pair" onInput={() => setEdits((before) => before + 1)}>
          {Object.entries(MATCH_FIELDS).map(([name, label]) => (
            <label>
              {label}
              <input name={name} placeholder={name === 'name' ? 'rack-7-*' : ''} />
            </label>
          ))}
        </div>
      )}
      <label>
        For how long
        <input name="duration" defaultValue="2h" list="durations" required />
        <datalist id="durations">
          {DURATIONS.map((duration) => (
            <option value={duration} />
          ))}
        </datalist>
      </label>
      <AuthorField />
      <CommentField />
      {preview && <Preview covers={preview.covers} />}
    </ActionDialog>
  );
}

/** On a phone the preview is below the fold, and it is what the button then confirms. */
const reveal = (list: Element | null): void => list?.scrollIntoView({ block: 'center' });

function Preview({ covers }: { covers: Covers }): JSX.Element {
  if (!covers)
    return <p class="problem">What it covers cannot be told just now. You can still make it.</p>;
  const { alerts, pending, things, overlaps, warnings } = covers;
  const some = (names: string[], total: number): string =>
    total === 0
      ? ''
      : plain(`: ${names.slice(0, 5).join(', ')}${total > 5 ? ` and ${total - 5} more` : ''}`);
  const troubles = ({ items, count: total }: typeof pending): string =>
    some(
      items.map(({ rule, subject }) => `${rule} on ${subject.name}`),
      total,
    );
  return (
    <ul class="preview" role="status" aria-label="Preview" ref={reveal}>
      <li>
        Covers <b>{count(alerts.count, 'open alert')}</b>
        {troubles(alerts)}.
      </li>
      {pending.count > 0 && (
        <li>
          And {pending.count} pending{troubles(pending)}.
        </li>
      )}
      {things.count > 0 && (
        <li>
          It matches {count(things.count, 'thing')}
          {some(
            things.items.map(({ name }) => name),
            things.count,
          )}
          .
        </li>
      )}
      {overlaps.map((other) => (
        <li>
          It overlaps {plain(other.author)}’s silence on {plain(other.covers)}, which ends at{' '}
          <Time at={other.endsAt} />.
        </li>
      ))}
      {warnings.map((warning) => (
        <li class="problem">{plain(warning)}</li>
      ))}
    </ul>
  );
}

/** What a silence was made for, in words. */
export function targetOf({ match, madeFor, incident, alerts }: ListedSilence): string {
  if (match) return plain(describeMatch(match));
  const alert = madeFor
    ? plain(`${madeFor.rule} on ${madeFor.subject.name}`)
    : `alert ${listOf(alerts.map((id) => id.slice(0, 8)))}`;
  return incident ? `${alert}, and its incident` : alert;
}

export function EndSilence({ silence }: { silence: ListedSilence }): JSX.Element {
  async function perform(fields: Fields): Promise<string> {
    const url = withParams(`/v1/silences/${silence.id}`, { author: authorIn(fields) });
    return request(url, { method: 'DELETE', token: fields.token }).then(
      () => 'The silence has ended.',
      (error: unknown) => {
        if (error instanceof ApiError && error.status === 404)
          return 'The silence had ended already.';
        throw error;
      },
    );
  }
  return (
    <ActionDialog title="End this silence" verb="End silence" perform={perform}>
      <p>{effectOfEnding(silence)}</p>
      <AuthorField />
    </ActionDialog>
  );
}

function effectOfEnding(silence: ListedSilence): string {
  const { state, openAlerts, heldByOthers } = silence;
  if (state === 'upcoming')
    return `The silence of ${targetOf(silence)} has not begun, and never will.`;
  const ending = `This ends the silence of ${targetOf(silence)}.`;
  if (openAlerts === 0) return `${ending} It covers no open alert.`;
  const [freed, held] = [openAlerts - heldByOthers, heldByOthers].map((n) =>
    count(n, 'open alert'),
  );
  return [
    ending,
    ...(openAlerts > heldByOthers ? [`Notifications for ${freed} will be sent again.`] : []),
    ...(heldByOthers > 0 ? [`Another silence will still hold back ${held}.`] : []),
  ].join(' ');
}
