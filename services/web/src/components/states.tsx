import type { ComponentChildren, JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { refresh, type Query } from '../query.ts';
import { FIRST_PAGE, linkHere, param } from '../router.ts';
import { timeOfDay } from '../time.ts';
import { Icon, type IconName } from './icon.tsx';

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · stallwatch`;
  }, [title]);
}

/** The gateway's messages put commands between backticks. */
export const TextWithCode = ({ text }: { text: string }): JSX.Element => (
  <>{text.split('`').map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>
);

export const Notice = ({ children }: { children: ComponentChildren }): JSX.Element => (
  <div class="notice" role="status">
    <Icon name="warning" />
    <p>{children}</p>
  </div>
);

export function Empty(props: {
  icon: IconName;
  title: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class={`empty panel ${props.icon}`}>
      <Icon name={props.icon} />
      <h2>{props.title}</h2>
      <div>{props.children}</div>
    </div>
  );
}

/** Renders a query's data, or else its loading or error state. */
export function Loaded<T>({
  query: { data, failure, loading, oldSince },
  children,
}: {
  query: Query<T>;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  if (data !== undefined) {
    return (
      <div class="stack" aria-busy={loading}>
        {failure && (
          <Notice>
            This may be out of date. <TextWithCode text={failure.message} />
          </Notice>
        )}
        {!failure && oldSince && (
          <Notice>
            This is from {timeOfDay(oldSince)}, and the gateway has not answered since. If that
            lasts, run <code>stallwatch doctor</code>.
          </Notice>
        )}
        {children(data)}
      </div>
    );
  }
  if (!failure) {
    return (
      <div class="loading panel" role="status">
        Loading…{' '}
        <span>
          If this lasts, check the gateway with <code>stallwatch doctor</code>.
        </span>
      </div>
    );
  }
  const missing = failure.status === 404;
  return (
    <Empty icon={missing ? 'search' : 'bad'} title={missing ? 'Not found' : 'Could not load this'}>
      <p role="alert">
        <TextWithCode text={failure.message} />
      </p>
      {!missing && <button onClick={refresh}>Try again</button>}
    </Empty>
  );
}

/** Links that set one parameter of this view. The choice without a value is the default. */
export function Tabs(props: {
  label: string;
  name: string;
  choices: [value: string | undefined, label: string][];
  resets?: string[];
}): JSX.Element {
  const cleared = Object.fromEntries((props.resets ?? []).map((key) => [key, null]));
  return (
    <nav class="tabs" aria-label={props.label}>
      {props.choices.map(([value, label]) => (
        <a
          href={linkHere({ ...FIRST_PAGE, ...cleared, [props.name]: value })}
          aria-current={param(props.name) === value}
        >
          {label}
        </a>
      ))}
    </nav>
  );
}
