import { signal } from '@preact/signals';
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { refresh, toApiError } from '../api.ts';
import { session, signIn } from '../session.ts';
import { TextWithCode } from './states.tsx';

const TOAST_MS = 6000;

// Held outside the views, so that a live update cannot unmount a form that is being filled in.
const currentDialog = signal<JSX.Element | null>(null);
const toast = signal('');

export function openDialog(dialog: JSX.Element): void {
  currentDialog.value = dialog;
}

export function showToast(text: string): void {
  toast.value = text;
}

export function Dialogs(): JSX.Element {
  const text = toast.value;
  useEffect(() => {
    const timer = setTimeout(() => (toast.value = ''), TOAST_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <>
      {currentDialog.value}
      <div class="toast" role="status">
        {text}
      </div>
    </>
  );
}

export function Dialog(props: { title: string; children: ComponentChildren }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={props.title} onClose={() => (currentDialog.value = null)}>
      <h2>{props.title}</h2>
      {props.children}
      <button class="bare close" title="Close" onClick={() => dialog.current?.close()}>
        ×
      </button>
    </dialog>
  );
}

export type Fields = Partial<Record<string, string>>;

/** Prevents the browser's own submit, and returns the fields that were filled in. */
export function readForm(event: SubmitEvent): Fields {
  event.preventDefault();
  const entries = [...new FormData(event.target as HTMLFormElement)];
  return Object.fromEntries(
    entries.flatMap(([name, value]) =>
      typeof value === 'string' && value.trim() ? [[name, value.trim()]] : [],
    ),
  );
}

export const TokenField = ({ label }: { label: string }): JSX.Element => (
  <label>
    {label}
    <input
      name="token"
      type="password"
      autocomplete="current-password"
      pattern="\s*[!-~]+\s*"
      required
      autofocus
    />
  </label>
);

interface Action {
  title: string;
  verb: string;
  /** Makes the change, and gives what to tell the user. */
  perform: (fields: Fields) => Promise<string>;
  children: ComponentChildren;
}

/** A form that changes something. It asks for the admin token if the current one is read-only. */
export function ActionDialog({ title, verb, perform, children }: Action): JSX.Element {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState('');
  const [needsToken, setNeedsToken] = useState(false);

  async function submit(event: SubmitEvent): Promise<void> {
    const fields = readForm(event);
    setBusy(true);
    try {
      showToast(await perform(fields));
      if (fields.token) signIn(fields.token, { remember: false });
      (event.target as Element).closest('dialog')?.close();
      refresh();
    } catch (error) {
      const { needsToken: denied, message } = toApiError(error);
      if (denied && session.value.token) setNeedsToken(true);
      setProblem(denied ? 'This needs the token that is set as `tokens.admin`.' : message);
      setBusy(false);
    }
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
