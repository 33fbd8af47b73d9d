import { signal } from '@preact/signals';
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { TextWithCode } from './states.tsx';

const TOAST_MS = 6000;

// Held outside the views, so that a live update cannot unmount a form that is being filled in.
const currentDialog = signal<JSX.Element | null>(null);
const toast = signal('');
const failures = signal<string[]>([]);

export function openDialog(dialog: JSX.Element): void {
  currentDialog.value = dialog;
}

export function showToast(text: string): void {
  toast.value = text;
}

/** It stays until it is dismissed. */
export function showFailure(text: string): void {
  failures.value = [...failures.value, text];
}

export function Dialogs(): JSX.Element {
  const text = toast.value;
  useEffect(() => {
    const timer = setTimeout(() => (toast.value = ''), TOAST_MS);
    return () => clearTimeout(timer);
  }, [text]);
  useLayoutEffect(() => () => void (currentDialog.value = null), []);
  return (
    <>
      {currentDialog.value}
      <div class="toasts">
        {failures.value.map((failure, index) => (
          <div class="toast failure" role="alert">
            <p>
              <TextWithCode text={failure} />
            </p>
            <button onClick={() => (failures.value = failures.value.toSpliced(index, 1))}>
              Dismiss
            </button>
          </div>
        ))}
        <div class="toast" role="status">
          {text}
        </div>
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
    <input name="token" type="password" autocomplete="current-password" required autofocus />
  </label>
);
