import { compareNames, type Alert } from '@stallwatch/core';
import type { JSX } from 'preact';
import { linkTo } from '../router.ts';
import { Labels, Names } from './names.tsx';

/** For a list of facts: what an alert affects, and its labels, which filter the `list`. */
export const Reach = ({
  alert: { affected, labels },
  list = '/alerts',
}: {
  alert: Alert;
  list?: string;
}): JSX.Element => (
  <>
    {affected.length > 0 && (
      <>
        <dt>Affects</dt>
        <dd>
          <Names
            all={affected.toSorted(compareNames)}
            linkOf={(name) => linkTo('/timeline', { name })}
          />
        </dd>
      </>
    )}
    {Object.keys(labels).length > 0 && (
      <>
        <dt>Labels</dt>
        <dd>
          <Labels labels={labels} linkOf={(label) => linkTo(list, { label })} />
        </dd>
      </>
    )}
  </>
);
