import type { JSX } from 'preact';
import { FIRST_PAGE, linkHere, param, type Params } from '../router.ts';
import { thousands, Time } from './badges.tsx';

const PAGE_SIZE = 50;

const pageNumber = (): number => Math.max(1, Math.floor(Number(param('page'))) || 1);

/**
 * The paging parameters for the API. The first page is live. Later ones keep the order from the
 * moment the user left it, so that a row which moves meanwhile is neither skipped nor shown twice.
 */
export const pageParams = (): Params => ({
  limit: PAGE_SIZE,
  offset: (pageNumber() - 1) * PAGE_SIZE || undefined,
  orderAt: param('orderAt'),
});

export function Pager({
  of: { items, listed: total, orderAt },
}: {
  of: { items: unknown[]; listed: number; orderAt: string | null };
}): JSX.Element | null {
  const page = pageNumber();
  if (page === 1 && total <= PAGE_SIZE) return null;
  const skipped = (page - 1) * PAGE_SIZE;
  const step = (label: string, to: number, exists: boolean): JSX.Element =>
    exists ? (
      <a class="button" href={linkHere(to > 1 ? { page: to, orderAt } : FIRST_PAGE)}>
        {label}
      </a>
    ) : (
      <button disabled>{label}</button>
    );
  const pinned = param('orderAt');
  return (
    <nav class="pager" aria-label="Pages">
      {step('Previous', Math.min(page - 1, Math.ceil(total / PAGE_SIZE)), page > 1)}
      <span>
        {items.length > 0
          ? `${thousands(skipped + 1)}–${thousands(skipped + items.length)}`
          : 'Past the last'}{' '}
        of {thousands(total)}
      </span>
      {step('Next', page + 1, skipped + PAGE_SIZE < total)}
      {pinned && !param('at') && !isNaN(Date.parse(pinned)) && (
        <small>
          In the order of <Time at={pinned} />, so that none is skipped. What is new is on the{' '}
          <a href={linkHere(FIRST_PAGE)}>first page</a>.
        </small>
      )}
    </nav>
  );
}
