import { compareNames, groupBy, plain, rankOf } from '@stallwatch/core';
import type { Timeline } from '@stallwatch/review';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Scope } from '../components/alertRow.tsx';
import { Status, thousands, Time } from '../components/badges.tsx';
import { OnHost, ReplicaId } from '../components/names.tsx';
import { timelineLink } from '../router.ts';
import { contains } from './rows.ts';

const SHOWN = 10;

/** What had run on a machine by `time`, or the replicas that a job had had: those still there first, and the worst of them. */
export function Members({
  title,
  lanes,
  time,
}: {
  title: string;
  lanes: Timeline['lanes'];
  time: number;
}): JSX.Element | null {
  const [expanded, setExpanded] = useState(false);
  const all = lanes
    .flatMap((lane) => {
      const begun = lane.spans.filter(({ from }) => Date.parse(from) <= time);
      const [first, last] = [begun[0], begun.at(-1)];
      return first && last
        ? { ...lane, ...last, from: first.from, isThere: contains(last, time) }
        : [];
    })
    .sort(
      (a, b) =>
        Number(b.isThere) - Number(a.isThere) ||
        rankOf(a) - rankOf(b) ||
        compareNames(a.name, b.name),
    );
  // A guest has a record from each witness, and the worst speaks for it.
  const things = groupBy(all, ({ role, subject, id }) => (role === 'machine' ? subject : id));
  const rows = [...things.values()].flatMap((records) => records.slice(0, 1));
  if (rows.length === 0) return null;
  return (
    <section class="panel" aria-label={title}>
      <div class="heading">
        <h2>{title}</h2>
        <span class="muted">{thousands(rows.length)}</span>
      </div>
      <table>
        <tbody>
          {rows.slice(0, expanded ? undefined : SHOWN).map((row) => (
            <tr key={row.id} data-row>
              <th scope="row">
                <a href={timelineLink(row.site, row.id)}>{plain(row.name)}</a>{' '}
                <ReplicaId {...row} /> <Scope {...row} />
              </th>
              <td>
                {row.isThere ? (
                  <Status {...row} text={row.status} origin={row} />
                ) : (
                  <span class="muted">was {plain(row.status)}</span>
                )}{' '}
                <OnHost {...row} />
              </td>
              <td class="muted">
                from <Time at={row.from} />
                {!row.isThere && row.to && (
                  <>
                    {' '}
                    until <Time at={row.to} />
                  </>
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > SHOWN && !expanded && (
        <button class="more" onClick={() => setExpanded(true)}>
          Show {thousands(rows.length - SHOWN)} more
        </button>
      )}
    </section>
  );
}
