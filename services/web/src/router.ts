// The URL holds the whole state of a view, so that any view can be linked to.
import { signal } from '@preact/signals';
import { iso } from '@stallwatch/core';
import { keepScroll, newEntry, noteScroll } from './scroll.ts';

export type Params = Record<string, string | number | null | undefined>;

export const currentUrl = signal(new URL(location.href));

export const param = (name: string): string | undefined =>
  currentUrl.value.searchParams.get(name) || undefined;

export function withParams(path: string, params: Params): string {
  const pairs = Object.entries(params).flatMap(([name, value]) =>
    value === undefined || value === null || value === '' ? [] : [[name, String(value)]],
  );
  // `:` and `/` need no escaping in a query, and times and names read better without it.
  const query = new URLSearchParams(pairs).toString().replace(/%3A|%2F/g, decodeURIComponent);
  return query ? `${path}?${query}` : path;
}

/** A link to another view, which stays rewound to the same instant. */
export const linkTo = (path: string, params: Params = {}): string =>
  withParams(path, { at: param('at'), ...params });

/** This view, with some parameters changed. */
export const linkHere = (params: Params): string =>
  withParams(currentUrl.value.pathname, {
    ...Object.fromEntries(currentUrl.value.searchParams),
    ...params,
  });

export const instantParam = (at: number): string => iso(Math.round(at)).replace('.000Z', 'Z');

/** A change of what a list holds leads back to its first page. */
export const FIRST_PAGE = { page: null, orderAt: null };

/** This view at another instant, or live. */
export const linkAt = (at: number | undefined): string =>
  linkHere({ at: at === undefined ? undefined : instantParam(at), ...FIRST_PAGE });

export const timelineLink = (site: string, id: string): string =>
  linkTo('/timeline', { name: `${site}:${id}` });

/** The machine or hypervisor that a record of this source names as its host. */
export const hostLink = (site: string, source: string, host: string): string =>
  timelineLink(site, `${source}:${host}`);

export const alertLink = (id: string): string => linkTo(`/alerts/${encodeURIComponent(id)}`);

export const incidentLink = (id: string): string => linkTo(`/incidents/${encodeURIComponent(id)}`);

/** Identifies a view and its subject. It stays the same when only the instant or the filters change. */
export const screenOf = ({ pathname, searchParams }: URL): string =>
  [pathname, ...['name', 'text'].map((name) => searchParams.get(name))].join(' ');

export function navigate(href: string, { replace = false } = {}): void {
  const [from, to] = [currentUrl.value, new URL(href, location.href)];
  const changes = (name: string): boolean =>
    from.searchParams.get(name) !== to.searchParams.get(name);
  noteScroll();
  if (replace) history.replaceState(history.state, '', href);
  else history.pushState(newEntry(), '', href);
  if (screenOf(to) !== screenOf(from) || (changes('page') && !changes('at'))) scrollTo(0, 0);
  currentUrl.value = to;
}

/** Handles internal links and the back button without reloading the document. */
export function interceptLinks(): void {
  keepScroll();
  addEventListener('popstate', () => (currentUrl.value = new URL(location.href)));
  addEventListener('click', (event) => {
    const href = event.target instanceof Element && event.target.closest('a')?.getAttribute('href');
    if (!href || !href.startsWith('/') || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    navigate(href);
  });
}
