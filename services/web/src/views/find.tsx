import { plain } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { Candidate } from '@stallwatch/review';
import type { JSX } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { AlertRow } from '../components/alertRow.tsx';
import { Empty, Loaded, useTitle } from '../components/states.tsx';
import { useQuery } from '../query.ts';
import { alertLink, linkTo, navigate, param } from '../router.ts';
import { useAtParam } from '../time.ts';

const linkOf = ({ id }: Candidate): string => linkTo('/timeline', { name: id });

export function FindView(): JSX.Element {
  const text = param('text') ?? '';
  const query = useQuery<'find'>(
    text.trim() ? '/v1/find' : undefined,
    { text, at: useAtParam() },
    { everyMs: 60_000 },
  );
  useTitle(`Find ${plain(text)}`);
  if (!text.trim()) {
    return (
      <Empty icon="search" title="Find what?">
        Type a name or an id in the box above.
      </Empty>
    );
  }
  return <Loaded query={query}>{(found) => <Results text={plain(text)} found={found} />}</Loaded>;
}

function Results({
  text,
  found: { alerts, exact, similar, more },
}: {
  text: string;
  found: Output<'find'>;
}): JSX.Element {
  const [only, ...others] = [...alerts.map(({ id }) => alertLink(id)), ...exact.map(linkOf)];
  useLayoutEffect(() => {
    if (only && others.length === 0) navigate(only, { replace: true });
  }, [only]);
  if (!only && similar.length === 0) {
    return (
      <Empty
        icon="search"
        title={`Nothing ${param('at') ? 'was' : 'is'} called “${text}”${param('at') ? ' by then' : ''}`}
      >
        Give an alert’s id, or all or part of the name or id of a model, machine, unit or job. Or{' '}
        <a href={linkTo('/alerts', { search: text })}>search what the alerts say</a>.
      </Empty>
    );
  }
  return (
    <>
      <h1>Which “{text}”?</h1>
      <ul class="panel rows" aria-label="Alerts">
        {alerts.map((alert) => (
          <AlertRow key={alert.id} alert={alert} />
        ))}
      </ul>
      <Candidates label="Exact matches" all={exact} />
      {similar.length > 0 && <h2>With that in a name or an id</h2>}
      <Candidates label="Similar" all={similar} />
      {more && <a href={linkTo('/fleet', { search: text })}>There are more. Search the fleet</a>}
    </>
  );
}

export const Candidates = ({ label, all }: { label: string; all: Candidate[] }): JSX.Element => (
  <ul class="panel rows" aria-label={label}>
    {all.map((one) => (
      <li class="row" data-row>
        <div class="what">
          <a href={linkOf(one)}>{plain(one.name)}</a>{' '}
          <span class="muted">
            {plain(
              [one.kind, one.scope !== one.name && one.scope, one.source, one.id]
                .filter(Boolean)
                .join(' · '),
            )}
          </span>
        </div>
      </li>
    ))}
  </ul>
);
