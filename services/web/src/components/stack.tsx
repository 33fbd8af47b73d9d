import { plain } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { ComponentChildren, JSX } from 'preact';
import { useCostlyQuery, type Query } from '../query.ts';
import { linkHere, linkTo, param } from '../router.ts';
import { useAtParam } from '../time.ts';
import { AlertBadge, Status, thousands, Time } from './badges.tsx';
import { Loaded } from './states.tsx';
import { Tree } from './tree.tsx';

const showsAll = (): boolean => param('stack') === 'all';

export const useStack = (incident: string): Query<Output<'stack'>> =>
  useCostlyQuery<'stack'>(`/v1/incidents/${incident}/stack`, {
    all: showsAll() ? 'true' : undefined,
    at: useAtParam(),
  });

/** A picture of what an incident's subjects stand on, and of what stands on them. */
export function Stack({
  query,
  site,
  hasEnded,
}: {
  query: Query<Output<'stack'>>;
  site: string;
  hasEnded: boolean;
}): JSX.Element {
  const all = showsAll();
  const andMore = (more: number): ComponentChildren[] => {
    const text = `and ${thousands(more)} more`;
    return more === 0 ? [] : [all ? text : <a href={linkHere({ stack: 'all' })}>{text}</a>];
  };
  return (
    <section class="panel padded" aria-label="What stands on what">
      <h2>
        What stands on what{' '}
        {hasEnded && query.data && (
          <span>
            as at <Time at={query.data.at} />
          </span>
        )}
      </h2>
      <Loaded query={query}>
        {({ boxes, more }) => (
          <div class="picture">
            <Tree
              nodes={boxes}
              draw={(box) => <Box box={box} site={hasEnded ? undefined : site} />}
              leftOut={(box) => andMore(box.more)}
              rest={andMore(more)}
            />
          </div>
        )}
      </Loaded>
    </section>
  );
}

function Box({
  box,
  site,
}: {
  box: Output<'stack'>['boxes'][number];
  site: string | undefined;
}): JSX.Element {
  const { id, kind, name, phase, health, status, alert, waits, source, scope } = box;
  return (
    <div class={`box ${alert?.severity ?? ''}`}>
      <div>
        <small>{waits ? 'waits on it' : kind}</small>{' '}
        {(id ?? waits) ? (
          <a href={linkTo('/timeline', { name: id ?? name })}>{plain(name)}</a>
        ) : (
          <b>{plain(name)}</b>
        )}
      </div>
      {phase && health && !(alert && phase === 'running') && (
        <Status
          phase={phase}
          health={health}
          text={status}
          origin={site ? { site, source, scope } : undefined}
        />
      )}{' '}
      {alert && <AlertBadge {...alert} />}
    </div>
  );
}
