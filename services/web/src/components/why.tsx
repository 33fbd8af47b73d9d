import { count, endingOf, listOf, plain } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { ComponentChildren, JSX } from 'preact';
import { useCostlyQuery, type Query } from '../query.ts';
import { alertLink, linkTo, timelineLink } from '../router.ts';
import { age, useAtParam } from '../time.ts';
import { AlertBadge, Status, Time } from './badges.tsx';
import { Commands } from './commands.tsx';
import { dueIn } from './pending.tsx';
import { Loaded } from './states.tsx';
import { Tree } from './tree.tsx';

type Why = Output<'why'>;
type Node = Why['nodes'][number];

const NOTES: Partial<Record<Node['state'], string>> = {
  unread: 'cannot be read, so this may be out of date',
  ignored: 'in trouble that the configuration ignores',
};

/** Those that are not well lead to the fleet, which lists them first. */
const foldedIn = ({ folded, subject: { scope } }: Node): ComponentChildren[] =>
  folded.map(({ kind, well, count: size, names }) => {
    const text = plain(
      `${well ? count(size, kind) : `${size} more`} ${size === 1 ? 'is' : 'are'} ${well ? 'well' : 'not well'}: ${size > names.length ? `${names.join(', ')}…` : listOf(names)}`,
    );
    return well ? text : <a href={linkTo('/fleet', { kind, scope })}>{text}</a>;
  });

export const useWhy = (name: string | undefined): Query<Why> =>
  useCostlyQuery<'why'>(name && '/v1/why', { name, at: useAtParam() });

/** What a model, job, unit or machine waits on, as `stallwatch why` tells it. The page has `told` one alert already. */
export function WhyPanel({ query, told }: { query: Query<Why>; told?: string }): JSX.Element {
  return (
    <section class="panel padded" aria-label="Why">
      <h2>
        Why <span>what it waits on</span>
      </h2>
      {query.failure?.status === 404 ? (
        <p class="muted">No source lists it at this time.</p>
      ) : (
        <Loaded query={query}>{(why) => <Answer why={why} told={told} />}</Loaded>
      )}
    </section>
  );
}

function Answer({ why, told }: { why: Why; told?: string }): JSX.Element {
  const { well, idle, nodes, changes, episodes, at } = why;
  const isWell = nodes[0]?.state === 'well';
  return (
    <>
      {well && idle && (
        <Status
          phase="stopped"
          text={`It is not running: it is ${idle}. No rule takes that for trouble.`}
        />
      )}
      {well && !idle && (
        <Status phase="running" text="All is well with it, and with all that it needs." />
      )}
      {!well && isWell && (
        <p>
          Nothing was wrong at <Time at={at} />, and nothing later is known.
        </p>
      )}
      {!isWell && (
        <div class="outline">
          <Tree
            nodes={nodes}
            draw={(node) => <Branch node={node} why={why} told={told} />}
            leftOut={foldedIn}
          />
        </div>
      )}
      {!isWell && changes.length > 0 && (
        <>
          <h3>Changes just before</h3>
          <ul>
            {changes.map((change) => (
              <li>
                <Time at={change.at} /> <b>{plain(change.name)}</b>{' '}
                <span class="muted">{plain(change.text)}</span>
              </li>
            ))}
          </ul>
        </>
      )}
      {episodes.length > 0 && (
        <>
          <h3>Earlier episodes</h3>
          <ul>
            {episodes.map(({ id, rule, subject, openedAt, resolvedAt, ...rest }) => (
              <li>
                <Time at={openedAt} />{' '}
                <a href={alertLink(id)}>{plain(`${rule} on ${subject.name}`)}</a>{' '}
                <span class="muted">
                  {endingOf(rest)} after {age(openedAt, Date.parse(resolvedAt ?? openedAt))}
                </span>
              </li>
            ))}
          </ul>
        </>
      )}
    </>
  );
}

function Branch({
  node,
  why: { site, at },
  told,
}: {
  node: Node;
  why: Why;
  told?: string;
}): JSX.Element {
  const { relation, subject, state, repeated, witnesses, alerts, pending, depth } = node;
  const note = repeated ? 'see above' : NOTES[state];
  // The root's witnesses are at the top of the page, and what only holds the trouble would just repeat it.
  const said = depth === 0 || state === 'holds trouble' ? [] : witnesses;
  const advice = (text: string | null): JSX.Element | null =>
    text ? (
      <details>
        <summary>What to run</summary>
        <Commands text={text} />
      </details>
    ) : null;
  return (
    <div class="branch">
      <p>
        <span class="muted">
          {relation === 'root' || relation === 'has' ? '' : relation} {subject.kind}
        </span>{' '}
        <a href={timelineLink(site, subject.id)}>{plain(subject.name)}</a>{' '}
        {note && <span class="muted">({note})</span>}
      </p>
      {said.map(({ source, name, phase, health, status, message, current }) => (
        <p>
          <small>
            {source} {plain(name)}
          </small>{' '}
          <Status
            phase={phase}
            health={current ? health : 'unknown'}
            text={current ? status : `was ${status}`}
            alerted={alerts.length > 0}
          />{' '}
          {message !== status && <small>{plain(message)}</small>}
        </p>
      ))}
      {alerts.map((alert) => (
        <div>
          <AlertBadge {...alert} />{' '}
          {alert.id !== told && (
            <>
              {plain([alert.summary, alert.cause].join(' '))} {advice(alert.suggestion)}
            </>
          )}
        </div>
      ))}
      {pending.map((one) => (
        <div>
          <span class="badge held">
            {one.rule}: {one.severity} {dueIn(one, at)}
          </span>{' '}
          {plain([one.summary, one.cause].join(' '))} {advice(one.suggestion)}
        </div>
      ))}
    </div>
  );
}
