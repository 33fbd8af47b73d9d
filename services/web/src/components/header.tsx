import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { useQuery } from '../api.ts';
import { SHORTCUTS } from '../keys.ts';
import logo from '../logo.svg';
import { currentUrl, linkTo, navigate } from '../router.ts';
import { session, signOut } from '../session.ts';
import { switchTheme } from '../theme.ts';
import { useAtParam } from '../time.ts';
import { Dialog, openDialog, readForm } from './dialog.tsx';
import { Icon } from './icon.tsx';

export function Header({ sources }: { sources: Output<'sources'>['items'] }): JSX.Element {
  const open = useQuery<'alerts'>('/v1/alerts', {
    state: 'open',
    limit: 99,
    at: useAtParam(),
  }).data;
  const critical = open?.items.some(({ severity }) => severity === 'critical');
  const unreadable = sources.filter(({ phase }) => phase !== 'running').length;
  const section = currentUrl.value.pathname.split('/')[1] ?? '';
  const current = (...sections: string[]) => (sections.includes(section) ? 'page' : undefined);

  return (
    <header>
      <a class="brand" href={linkTo('/')}>
        <img src={logo} alt="" width={22} height={22} />
        stallwatch
      </a>
      <nav aria-label="Views">
        <a href={linkTo('/')} data-key="1" aria-current={current('', 'alerts')}>
          Alerts
          {!!open?.items.length && (
            <span class={`count ${critical ? 'critical' : 'warning'}`}>
              {open.items.length}
              {open.next && '+'}
            </span>
          )}
        </a>
        <a href={linkTo('/fleet')} data-key="2" aria-current={current('fleet', 'timeline')}>
          Fleet
        </a>
        <a href={linkTo('/sources')} data-key="3" aria-current={current('sources')}>
          Sources
          {unreadable > 0 && (
            <span class="count critical" title="Cannot be read">
              {unreadable}
            </span>
          )}
        </a>
        <a href={linkTo('/silences')} data-key="4" aria-current={current('silences')}>
          Silences
        </a>
      </nav>
      <form class="search" role="search" onSubmit={find}>
        <Icon name="search" />
        <input
          name="name"
          data-key="/"
          aria-label="Go to"
          placeholder="Machine, unit or job"
          required
        />
        <kbd>/</kbd>
      </form>
      <div class="tools">
        <button
          class="bare"
          title="Keyboard shortcuts"
          data-key="?"
          onClick={() => openDialog(<Shortcuts />)}
        >
          <Icon name="keys" />
        </button>
        <button class="bare" title="Switch between light and dark" onClick={switchTheme}>
          <Icon name="theme" />
        </button>
        {session.value.token && (
          <button class="bare" title="Sign out" onClick={signOut}>
            <Icon name="leave" />
          </button>
        )}
      </div>
    </header>
  );
}

function find(event: SubmitEvent): void {
  navigate(linkTo('/timeline', { name: readForm(event).name }));
}

const Shortcuts = (): JSX.Element => (
  <Dialog title="Keyboard shortcuts">
    <dl class="facts">
      {SHORTCUTS.map(([keys, meaning]) => (
        <>
          <dt>
            {keys.split(' ').map((key) => (
              <kbd>{key}</kbd>
            ))}
          </dt>
          <dd>{meaning}</dd>
        </>
      ))}
    </dl>
  </Dialog>
);
