import { count, describeSchedule, plain } from '@stallwatch/core';
import type { JSX } from 'preact';
import { useCanAct } from '../actions/buttons.tsx';
import { EndSilence, Silence, targetOf, type ListedSilence } from '../actions/silence.tsx';
import { Time } from '../components/badges.tsx';
import { openDialog } from '../components/dialog.tsx';
import { Empty, Loaded, Tabs, useTitle } from '../components/states.tsx';
import { useQuery } from '../query.ts';
import { alertLink, param } from '../router.ts';
import { useAtParam } from '../time.ts';

export function SilencesView(): JSX.Element {
  useTitle('Silences');
  const haveEnded = param('state') === 'ended';
  const query = useQuery<'silences'>('/v1/silences', {
    state: haveEnded ? 'ended' : undefined,
    at: useAtParam(),
  });
  return (
    <>
      <div class="heading">
        <h1>Silences</h1>
        <div class="actions">
          <Tabs
            label="State"
            name="state"
            choices={[
              [undefined, 'Current'],
              ['ended', 'Ended'],
            ]}
          />
          {useCanAct() && (
            <button class="primary" data-key="s" onClick={() => openDialog(<Silence />)}>
              New silence
            </button>
          )}
        </div>
      </div>
      <Loaded query={query}>
        {({ items }) => {
          const upcoming = items.filter(({ state }) => state === 'upcoming');
          const begun = items.filter(({ state }) => state !== 'upcoming');
          return (
            <>
              {begun.length === 0 ? (
                <Empty
                  icon="silence"
                  title={haveEnded ? 'No silence has ended' : 'Nothing is silenced'}
                >
                  Before planned work, add a silence for the machines that it will touch.
                </Empty>
              ) : (
                <Table label={haveEnded ? 'Ended' : 'Current'} silences={begun} />
              )}
              {upcoming.length > 0 && (
                <>
                  <h2>
                    Upcoming <span>these hold nothing back yet</span>
                  </h2>
                  <Table label="Upcoming" silences={upcoming} />
                </>
              )}
            </>
          );
        }}
      </Loaded>
    </>
  );
}

const Table = ({ label, silences }: { label: string; silences: ListedSilence[] }): JSX.Element => (
  <table class="panel" aria-label={label}>
    <thead>
      <tr>
        <th>Covers</th>
        <th>By</th>
        <th>From</th>
        <th>Until</th>
        <td />
      </tr>
    </thead>
    <tbody>
      {silences.map((silence) => (
        <Row key={silence.id} silence={silence} />
      ))}
    </tbody>
  </table>
);

function Row({ silence }: { silence: ListedSilence }): JSX.Element {
  const { match, madeFor, author, comment, startsAt, endsAt, endedBy, openAlerts, examples } =
    silence;
  const canAct = useCanAct();
  const hasEnded = silence.state === 'ended';
  return (
    <tr data-row>
      <th scope="row" class="wraps">
        {match ? (
          <code>{targetOf(silence)}</code>
        ) : (
          <a href={madeFor ? alertLink(madeFor.id) : undefined}>{targetOf(silence)}</a>
        )}
        {!hasEnded && (
          <p class="names">
            <span>
              {silence.state === 'upcoming' && 'would cover '}
              {count(openAlerts, 'open alert')}
            </span>
            {examples.map(({ id, subject }) => (
              <a href={alertLink(id)}>{plain(subject.name)}</a>
            ))}
            {openAlerts > examples.length && '…'}
          </p>
        )}
      </th>
      <td data-label="By">
        {plain(author)}
        <p>{plain(comment)}</p>
      </td>
      <td data-label="From">
        <Time at={startsAt} />
      </td>
      <td data-label="Until">
        <Time at={endsAt} />
        {endedBy && <p>ended by {plain(endedBy)}</p>}
      </td>
      <td class="number">
        {silence.maintenance && <p>recurs: {plain(describeSchedule(silence.maintenance))}</p>}
        {canAct && !hasEnded && !silence.maintenance && (
          <button onClick={() => openDialog(<EndSilence silence={silence} />)}>End</button>
        )}
      </td>
    </tr>
  );
}
