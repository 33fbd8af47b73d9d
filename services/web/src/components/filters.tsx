import { MINUTE, plain, unique } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { useQuery } from '../query.ts';
import { FIRST_PAGE, linkHere, navigate, param, type Params } from '../router.ts';
import { useAtParam } from '../time.ts';
import { Icon } from './icon.tsx';

const DEBOUNCE_MS = 200;
const FACETS = [
  ['scope', 'Model or namespace'],
  ['source', 'Source'],
  ['zone', 'Zone'],
  ['rule', 'Rule'],
] as const;
const NAMES = [...FACETS.map(([name]) => name), 'search', 'label', 'id', 'unclaimed'];

/** The filters in the address, which has the API's names for them. */
export const filterParams = (): Params =>
  Object.fromEntries(NAMES.map((name) => [name, param(name)?.trim() || undefined]));

export const isFiltered = (): boolean => Object.values(filterParams()).some(Boolean);

export const linkUnfiltered = (...more: string[]): string =>
  linkHere({
    ...FIRST_PAGE,
    ...Object.fromEntries([...NAMES, ...more].map((name) => [name, null])),
  });

const setFilter = (name: string, value: string, replace = false): void =>
  navigate(linkHere({ ...FIRST_PAGE, [name]: value }), { replace });

export const useFacets = (): Output<'facets'> | undefined =>
  useQuery<'facets'>('/v1/facets', { at: useAtParam() }, { everyMs: MINUTE / 2 }).data;

export function Filters(): JSX.Element {
  const facets = useFacets();
  return (
    <div class="filters" role="group" aria-label="Filters">
      <TextFilter name="search" label="Filter by text" shortcut="f" />
      <TextFilter name="label" label="Label, as team=ci" />
      {FACETS.map(([name, label]) => {
        const chosen = param(name) ?? '';
        return (
          <select
            aria-label={label}
            class={chosen && 'chosen'}
            value={chosen}
            onChange={({ currentTarget }) => setFilter(name, currentTarget.value)}
          >
            <option value="">{label}: any</option>
            {unique([...(facets?.[name] ?? []), chosen])
              .filter(Boolean)
              .map((value) => (
                <option key={value} value={value}>
                  {plain(value)}
                </option>
              ))}
          </select>
        );
      })}
      <label class="check" title="It has an open alert that is neither acknowledged nor silenced">
        <input
          type="checkbox"
          checked={param('unclaimed') === 'true'}
          onChange={({ currentTarget }) =>
            setFilter('unclaimed', currentTarget.checked ? 'true' : '')
          }
        />
        Nobody has it
      </label>
      {isFiltered() && <a href={linkUnfiltered()}>Clear</a>}
    </div>
  );
}

function TextFilter({
  name,
  label,
  shortcut,
}: {
  name: string;
  label: string;
  shortcut?: string;
}): JSX.Element {
  const [typed, setTyped] = useState<string>();
  useLayoutEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      setFilter(name, typed, true);
      setTyped((latest) => (latest === typed ? undefined : latest));
    }, DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <label class="searchbox">
      <Icon name="search" />
      <input
        aria-label={label}
        placeholder={label}
        data-key={shortcut}
        value={typed ?? param(name) ?? ''}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
    </label>
  );
}
