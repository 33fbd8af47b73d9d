import { plain, unique } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { useGateway } from '../gateway.ts';
import { SHORTCUTS } from '../keys.ts';
import logo from '../logo.svg';
import { useQuery } from '../query.ts';
import { currentUrl, linkTo, navigate } from '../router.ts';
import { proxyUser, session, signOut } from '../session.ts';
import { switchTheme } from '../theme.ts';
import { useAtParam } from '../time.ts';
import { thousands } from './badges.tsx';
import { failingIn } from './caveats.tsx';
import { Dialog, openDialog, readForm } from './dialog.tsx';
import { Icon } from './icon.tsx';

export function Header({
  deliveries,
}: {
  deliveries: Output<'deliveries'> | undefined;
}): JSX.Element {
  const { total = 0, critical = 0 } =
    useQuery<'counts'>('/v1/counts', { at: useAtParam() }).data?.incidents ?? {};
  const unread = unique(
    useGateway().sources?.blindSpots.map(({ site, source }) => `${site} ${source}`) ?? [],
  );
  const faults = unread.length + failingIn(deliveries).length;
  const section = currentUrl.value.pathname.split('/')[1] ?? '';
  const current = (...sections: string[]) => (sections.includes(section) ? 'page' : undefined);

  return (
    <header>
      <a class="brand" href={linkTo('/')}>
        <img src={logo} alt="" width={22} height={22} />
        stallwatch
      </a>
      <nav aria-label="Views">
        <a href={linkTo('/')} data-key="1" aria-current={current('', 'incidents', 'alerts')}>
          Incidents
          {total > 0 && (
            <span
              class={`count ${critical > 0 ? 'critical' : 'warning'}`}
              title={`${total} open, ${critical} of them critical`}
            >
              {thousands(total)}
            </span>
          )}
        </a>
        <a href={linkTo('/fleet')} data-key="2" aria-current={current('fleet', 'timeline')}>
          Fleet
        </a>
        <a href={linkTo('/sources')} data-key="3" aria-current={current('sources')}>
          Sources
          {faults > 0 && (
            <span
              class="count critical"
              title="Sources that are not being read, and receivers that fail"
            >
              {faults}
            </span>
          )}
        </a>
        <a href={linkTo('/silences')} data-key="4" aria-current={current('silences')}>
          Silences
        </a>
        <a href={linkTo('/stats')} data-key="5" aria-current={current('stats')}>
          Stats
        </a>
        <a href={linkTo('/check')} data-key="6" aria-current={current('check')}>
          Check
        </a>
      </nav>
      <form class="searchbox" role="search" onSubmit={find}>
        <Icon name="search" />
        <input
          name="text"
          data-key="/"
          aria-label="Find"
          placeholder="Find a name or an id"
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
        {proxyUser.value && (
          <span class="user" title="Signed in by the proxy">
            {plain(proxyUser.value.name)}
            {!proxyUser.value.isAdmin && ' (read only)'}
          </span>
        )}
        {session.value.token && !proxyUser.value && (
          <button class="bare" title="Sign out" onClick={signOut}>
            <Icon name="leave" />
          </button>
        )}
      </div>
    </header>
  );
}

function find(event: SubmitEvent): void {
  navigate(linkTo('/find', { text: readForm(event).text }));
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
