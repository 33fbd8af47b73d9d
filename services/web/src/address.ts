// The address holds the whole state of a view, so that any view can be linked to.
import { signal } from '@preact/signals';
import { iso } from '@stallwatch/core';

export type Params = Record<string, string | number | null | undefined>;

export const address = signal(new URL(location.href));

export const param = (name: string): string | undefined =>
  address.value.searchParams.get(name) || undefined;

export function withParams(path: string, params: Params): string {
  const pairs = Object.entries(params).flatMap(([name, value]) =>
    value === undefined || value === null || value === '' ? [] : [[name, String(value)]],
  );
  // Both are allowed in a query, and times and names are easier to read with them.
  const query = new URLSearchParams(pairs).toString().replace(/%3A|%2F/g, decodeURIComponent);
  return query ? `${path}?${query}` : path;
}

/** Another view, at the same instant. */
export const linkTo = (path: string, params: Params = {}): string =>
  withParams(path, { at: param('at'), ...params });

/** This view, with some parameters changed. */
export const linkHere = (params: Params): string =>
  withParams(address.value.pathname, {
    ...Object.fromEntries(address.value.searchParams),
    ...params,
  });

export const instantParam = (at: number): string => iso(Math.round(at)).replace('.000Z', 'Z');

/** This view at another instant, or live. */
export const linkAt = (at: number | undefined): string =>
  linkHere({ at: at === undefined ? undefined : instantParam(at), cursor: undefined });

export const timelineLink = (site: string, id: string): string =>
  linkTo('/timeline', { name: `${site}:${id}` });

export const alertLink = (id: string): string => linkTo(`/alerts/${encodeURIComponent(id)}`);

export function go(href: string, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', href);
  address.value = new URL(location.href);
}

/** Follows the page's own links, and the back button, without loading the document again. */
export function followLinks(): void {
  addEventListener('popstate', () => (address.value = new URL(location.href)));
  addEventListener('click', (event) => {
    const href = event.target instanceof Element && event.target.closest('a')?.getAttribute('href');
    if (!href || !href.startsWith('/') || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    go(href);
  });
}
