import { describeMatch, plain } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { useQuery } from '../api.ts';
import { EndSilence, Silence } from '../components/actions.tsx';
import { Time } from '../components/badges.tsx';
import { openDialog } from '../components/dialog.tsx';
import { Empty, Loaded, useTitle } from '../components/states.tsx';
import { alertLink } from '../router.ts';
import { useAtParam, useClock } from '../time.ts';

export function SilencesView(): JSX.Element {
  useTitle('Silences');
  const at = useAtParam();
  const query = useQuery<'silences'>('/v1/silences', { at });
  return (
    <>
      <div class="heading">
        <h1>Silences</h1>
        {!at && (
          <div class="actions">
            <button class="primary" data-key="s" onClick={() => openDialog(<Silence />)}>
              New silence
            </button>
          </div>
        )}
      </div>
      <Loaded query={query}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon="silence" title="Nothing is silenced">
              Before planned work, add a silence for the machines that it will touch.
            </Empty>
          ) : (
            <table class="panel">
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
                {items.map((silence) => (
                  <Row key={silence.id} {...silence} />
                ))}
              </tbody>
            </table>
          )
        }
      </Loaded>
    </>
  );
}

function Row(silence: Output<'silences'>['items'][number]): JSX.Element {
  const { id, match, alerts, author, comment, startsAt, endsAt } = silence;
  const covers = match ? plain(describeMatch(match)) : 'this alert';
  return (
    <tr data-row>
      <th scope="row" class="names">
        {match && <code>{covers}</code>}
        {alerts.map((alert) => (
          <a href={alertLink(alert)}>alert {alert.slice(0, 8)}</a>
        ))}
      </th>
      <td class="wraps">
        {plain(author)}
        <p>{plain(comment)}</p>
      </td>
      <td data-label="From">
        <Time at={startsAt} />
      </td>
      <td data-label="Until">
        <Time at={endsAt} />
      </td>
      <td class="number">
        {useClock().at === undefined && (
          <button onClick={() => openDialog(<EndSilence id={id} covers={covers} />)}>End</button>
        )}
      </td>
    </tr>
  );
}
