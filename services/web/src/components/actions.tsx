import { count, plain, type Alert } from '@stallwatch/core';
import type { Suppression } from '@stallwatch/review';
import type { JSX } from 'preact';
import { ApiError, request } from '../api.ts';
import { fullTime, useClock } from '../time.ts';
import { ActionDialog, openDialog, type Fields } from './dialog.tsx';
import { Icon } from './icon.tsx';

const AUTHOR_KEY = 'stallwatch.author';
const DURATIONS = ['30m', '2h', '8h', '1d', '1w'];
const MATCH_FIELDS = { name: 'Name', rule: 'Rule', source: 'Source', model: 'Model or namespace' };

/** The past cannot be changed, so a rewound page has no actions. */
export function AlertActions({
  alert,
  suppression,
}: {
  alert: Alert;
  suppression?: Suppression | null;
}) {
  if (useClock().at !== undefined || alert.resolvedAt) return null;
  return (
    <>
      {!suppression?.acknowledgedBy && (
        <button data-key="a" onClick={() => openDialog(<Acknowledge alert={alert} />)}>
          <Icon name="ack" />
          Acknowledge
        </button>
      )}
      <button data-key="s" onClick={() => openDialog(<Silence alert={alert} />)}>
        <Icon name="silence" />
        Silence
      </button>
    </>
  );
}

const AuthorFields = (): JSX.Element => (
  <>
    <label>
      Your name
      <input
        name="author"
        defaultValue={localStorage.getItem(AUTHOR_KEY) ?? ''}
        maxLength={200}
        required
      />
    </label>
    <label>
      Comment (optional)
      <input name="comment" maxLength={2000} />
    </label>
  </>
);

/** Gives the request's author and comment, and saves the name to prefill the next form. */
function rememberAuthor({ author = '', comment }: Fields): object {
  localStorage.setItem(AUTHOR_KEY, author);
  return { author, comment };
}

function Acknowledge({ alert }: { alert: Alert }): JSX.Element {
  const name = plain(alert.subject.name);
  async function perform(fields: Fields): Promise<string> {
    const body = rememberAuthor(fields);
    await request(`/v1/alerts/${alert.id}/ack`, { method: 'POST', body, token: fields.token });
    return `Acknowledged ${name}.`;
  }
  return (
    <ActionDialog title={`Acknowledge ${name}`} verb="Acknowledge" perform={perform}>
      <p>This says that you are on it, and stops the reminders.</p>
      <AuthorFields />
    </ActionDialog>
  );
}

/** Silences `alert` or, without one, every alert that matches the fields filled in. */
export function Silence({ alert }: { alert?: Alert }): JSX.Element {
  async function perform(fields: Fields): Promise<string> {
    const match = Object.entries(fields).filter(([name]) => name in MATCH_FIELDS);
    if (!alert && match.length === 0)
      throw new ApiError(400, 'Fill in at least one of name, rule, source and model.');
    const target = alert ? { alert: alert.id } : { match: Object.fromEntries(match) };
    const body = { ...target, duration: fields.duration, ...rememberAuthor(fields) };
    const created = await request<'silence'>('/v1/silences', {
      method: 'POST',
      body,
      token: fields.token,
    });
    return `Silenced until ${fullTime(Date.parse(created.endsAt))}. That covers ${count(created.openAlerts, 'open alert')}.`;
  }
  return (
    <ActionDialog
      title={alert ? `Silence ${plain(alert.subject.name)}` : 'New silence'}
      verb="Silence"
      perform={perform}
    >
      <p>
        {alert ? 'This alert stays' : 'Alerts that match every field you fill in stay'} on the page,
        and nobody is notified.
      </p>
      {!alert && (
        <div class="pair">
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
      <AuthorFields />
    </ActionDialog>
  );
}

export function EndSilence({ id, covers }: { id: string; covers: string }): JSX.Element {
  async function perform({ token }: Fields): Promise<string> {
    await request(`/v1/silences/${id}`, { method: 'DELETE', token });
    return 'The silence has ended.';
  }
  return (
    <ActionDialog title="End this silence" verb="End silence" perform={perform}>
      <p>Notifications for {covers} will be sent again.</p>
    </ActionDialog>
  );
}
