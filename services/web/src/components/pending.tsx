import { plain, type Pending } from '@stallwatch/core';
import type { JSX } from 'preact';
import { useCostlyQuery } from '../query.ts';
import { linkHere, param, timelineLink } from '../router.ts';
import { age, useAtParam } from '../time.ts';
import { Scope } from './alertRow.tsx';
import { thousands } from './badges.tsx';
import { filterParams } from './filters.tsx';
import { Icon } from './icon.tsx';
import { Loaded } from './states.tsx';

const [SHOWN, MOST_SHOWN] = [10, 200];

export function dueIn({ dueAt, waitsFor }: Pending, now: string): string {
  if (waitsFor === 'source') return 'once its source can be read';
  return dueAt > now ? `in ${age(now, Date.parse(dueAt))}` : 'if the next poll confirms it';
}

/** Trouble that has not reached its deadline. For a past instant that is costly, so it loads only on a click. */
export function PendingList(): JSX.Element {
  const at = useAtParam();
  const isAsked = param('pending') !== undefined;
  const query = useCostlyQuery<'pending'>(at && !isAsked ? undefined : '/v1/pending', {
    ...filterParams(),
    unclaimed: undefined,
    severity: param('severity'),
    limit: isAsked ? MOST_SHOWN : SHOWN,
    at,
  });
  return (
    <section class="stack" aria-label="Pending">
      <h2>
        Pending {query.data && thousands(query.data.total)}{' '}
        <span>trouble that has no alert yet</span>
      </h2>
      {at && !isAsked ? (
        <a href={linkHere({ pending: 'all' })}>Work out what was pending then</a>
      ) : (
        <Loaded query={query}>
          {({ items, total, at: now }) => (
            <>
              {total === 0 && <p class="muted">None is known.</p>}
              <ul class="panel rows">
                {items.map((one) => (
                  <li class="row" data-row key={`${one.site} ${one.subject.id} ${one.rule}`}>
                    <span class="badge idle">
                      <Icon name="past" />
                      pending
                    </span>
                    <div class="what" title={plain(one.cause ?? one.summary)}>
                      <a href={timelineLink(one.site, one.subject.id)}>{plain(one.subject.name)}</a>{' '}
                      <Scope {...one.subject} /> <span class="rule">{one.rule}</span>{' '}
                      <span class="muted">{plain(one.cause ?? one.summary)}</span>
                    </div>
                    <span class="when">
                      {one.severity} {dueIn(one, now)}
                    </span>
                  </li>
                ))}
              </ul>
              {total > items.length &&
                (isAsked ? (
                  <p class="muted">
                    These are the {items.length} that are due first. Filter for others, or run{' '}
                    <code>stallwatch alerts --pending</code>.
                  </p>
                ) : (
                  <a href={linkHere({ pending: 'all' })}>Show more</a>
                ))}
            </>
          )}
        </Loaded>
      )}
    </section>
  );
}
