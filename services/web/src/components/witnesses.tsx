import { plain, rankOf, type Alert, type Evidence } from '@stallwatch/core';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Origin } from '../gateway.ts';
import { useClock } from '../time.ts';
import { Age, Status } from './badges.tsx';
import { OnHost, ReplicaId } from './names.tsx';

const SHOWN = 6;

export type WitnessStatus = Evidence & { scope?: string };

export const captionOf = ({
  role,
  witness,
  kind,
}: Pick<Evidence, 'role' | 'witness' | 'kind'>): string => (role === 'machine' ? witness : kind);

interface Props {
  all: WitnessStatus[];
  /** Ages run up to this. */
  until: number;
  /**
   * Their site and scope, for marking a status as stale while its source cannot be read. Leave it
   * out for an ended alert, whose statuses are history anyway.
   */
  place?: Omit<Origin, 'source'>;
  /** For links to their hosts. */
  site?: string;
  /** They are of something that has an alert. */
  alerted?: boolean;
}

/** What each witness says, side by side. Of many, the first and the worst are shown. */
export function Witnesses({ all, until, place, site = place?.site, alerted }: Props): JSX.Element {
  const [expanded, setExpanded] = useState(false);
  const ranked =
    all.length > SHOWN
      ? [...all.slice(0, 1), ...all.slice(1).sort((a, b) => rankOf(a) - rankOf(b))]
      : all;
  return (
    <>
      <ul class="witnesses" aria-label="Witnesses">
        {ranked.slice(0, expanded ? undefined : SHOWN).map((one) => {
          const isGone = one.phase === 'gone';
          const origin = place && { ...place, source: one.source, scope: one.scope ?? place.scope };
          return (
            <li>
              <div class="who">
                <b>{one.source}</b>
                <span>{plain(one.name)}</span>
                <small>{captionOf(one)}</small>
              </div>
              <div class="says">
                <Status
                  phase={one.phase}
                  health={one.health}
                  text={isGone ? 'no longer listed' : one.status}
                  origin={isGone ? undefined : origin}
                  alerted={alerted}
                />
                {!isGone && <Age since={one.since} until={until} origin={origin} />}
              </div>
              {one.host && site && (
                <p>
                  <ReplicaId {...one} /> <OnHost {...one} site={site} />
                </p>
              )}
              {one.message && one.message !== one.status && !isGone && (
                <p title={one.message}>{plain(one.message)}</p>
              )}
            </li>
          );
        })}
      </ul>
      {all.length > SHOWN && !expanded && (
        <button class="aside" onClick={() => setExpanded(true)}>
          Show {all.length - SHOWN} more
        </button>
      )}
    </>
  );
}

/** What the witnesses say in an alert, or last said in one that has ended. */
export function AlertWitnesses({ alert }: { alert: Alert }): JSX.Element {
  const { now } = useClock();
  const { site, subject, evidence, resolvedAt } = alert;
  return (
    <Witnesses
      all={evidence}
      until={resolvedAt ? Date.parse(resolvedAt) : now}
      place={resolvedAt ? undefined : { site, scope: subject.scope }}
      site={site}
      alerted
    />
  );
}
