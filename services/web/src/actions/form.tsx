import { plain } from '@stallwatch/core';
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ApiError, toApiError } from '../api.ts';
import {
  Dialog,
  readForm,
  showFailure,
  showToast,
  TokenField,
  type Fields,
} from '../components/dialog.tsx';
import { TextWithCode } from '../components/states.tsx';
import { refreshAfterChange } from '../query.ts';
import { proxyUser, session, signIn } from '../session.ts';

const AUTHOR_KEY = 'stallwatch.author';

const lastAuthor = (): string => localStorage.getItem(AUTHOR_KEY) ?? '';

export function AuthorField({ label = 'Your name' }: { label?: string }): JSX.Element {
  const user = proxyUser.value;
  if (user)
    return (
      <p>
        You are signed in as <b>{plain(user.name)}</b>.
      </p>
    );
  return (
    <label>
      {label}
      <input name="author" defaultValue={lastAuthor()} maxLength={200} autofocus={!lastAuthor()} />
    </label>
  );
}

export const CommentField = (): JSX.Element => (
  <label>
    Comment (optional)
    <input name="comment" maxLength={2000} />
  </label>
);

/** The name in a form. Unless it is somebody else's, it is saved to prefill the next one. */
export function authorIn({ author }: Fields, { remember = true } = {}): string {
  if (proxyUser.value) return proxyUser.value.name;
  if (!author) throw new ApiError(400, 'Write a name, so that others know whom to ask.');
  if (remember) localStorage.setItem(AUTHOR_KEY, author);
  return author;
}

function problemOf({ status, message, details }: ApiError, typedToken: boolean): string {
  if (status === 0)
    return `It is not known whether that was done. ${message} It is safe to try again.`;
  if (!details.needsToken) return message;
  if (!typedToken) return 'This needs the token that is set as `tokens.admin`.';
  return status === 403
    ? 'That token can only read. Enter the one that is set as `tokens.admin`.'
    : 'That token is wrong. Check it against `tokens.admin` in the configuration.';
}

interface Action {
  title: string;
  verb: string;
  /** Makes the change, and gives what to tell the user. If it gives nothing, the form has another step. */
  perform: (fields: Fields) => Promise<string | undefined>;
  children: ComponentChildren;
}

/** A form that changes something. It asks for the admin token if the current one is read-only. */
export function ActionDialog({ title, verb, perform, children }: Action): JSX.Element {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState('');
  const [needsToken, setNeedsToken] = useState(false);

  async function submit(event: SubmitEvent): Promise<void> {
    const fields = readForm(event);
    const dialog = (event.target as Element).closest('dialog');
    setBusy(true);
    setProblem('');
    try {
      const done = await perform(fields);
      if (fields.token) signIn(fields.token, { remember: false });
      setNeedsToken(false);
      if (done) {
        showToast(done);
        dialog?.close();
        refreshAfterChange();
      }
    } catch (thrown) {
      const error = toApiError(thrown);
      const text = problemOf(error, fields.token !== undefined);
      if (error.details.needsToken && session.value.token) setNeedsToken(true);
      if (dialog?.open && dialog.isConnected) setProblem(text);
      else showFailure(`“${title}” failed. ${text}`);
    }
    setBusy(false);
  }

  return (
    <Dialog title={title}>
      <form onSubmit={(event) => void submit(event)}>
        {children}
        {problem && (
          <p class="problem" role="alert">
            <TextWithCode text={problem} />
          </p>
        )}
        {needsToken && <TokenField label="Admin token" />}
        <button class="primary" disabled={busy}>
          {verb}
        </button>
      </form>
    </Dialog>
  );
}
