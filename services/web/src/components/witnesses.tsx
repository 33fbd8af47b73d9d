import { plain, type Evidence, type Witness } from '@stallwatch/core';
import type { JSX } from 'preact';
import { age } from '../time.ts';
import { Status } from './badges.tsx';

export type WitnessStatus = Omit<Evidence, 'id'> & {
  /** Why the status may be out of date. */
  caveat?: string;
};

export const roleOf = ({ witness, kind }: { witness: Witness; kind: string }): string =>
  kind === 'machine' || kind === 'container' ? witness : kind;

/** What each witness says, side by side. Ages run up to `until`. */
export function Witnesses({ all, until }: { all: WitnessStatus[]; until: number }): JSX.Element {
  return (
    <ul class="witnesses" aria-label="Witnesses">
      {all.map((one) => (
        <li>
          <div class="who">
            <b>{one.source}</b>
            <span>{plain(one.name)}</span>
            <small>{roleOf(one)}</small>
          </div>
          <div class="says">
            <Status
              phase={one.phase}
              text={one.phase === 'gone' ? 'no longer listed' : one.status}
            />
            {one.since && one.phase !== 'gone' && <small>for {age(one.since, until)}</small>}
          </div>
          {one.message && one.message !== one.status && one.phase !== 'gone' && (
            <p title={one.message}>{plain(one.message)}</p>
          )}
          {one.caveat && <p class="problem">{one.caveat}</p>}
        </li>
      ))}
    </ul>
  );
}
