// The browser would restore the scroll at once, while the view is still empty. This waits for the view.

const positions = new Map<number, number>();
let entry = 0;
let restoring: ResizeObserver | undefined;

/** The state for a new entry in the browser's history, which becomes the current one. */
export const newEntry = (): number => (entry = Math.random());

function stopRestoring(): void {
  restoring?.disconnect();
  restoring = undefined;
}

/** Call before leaving the current entry. */
export function noteScroll(): void {
  if (!restoring) positions.set(entry, scrollY);
  stopRestoring();
}

export function keepScroll(): void {
  history.scrollRestoration = 'manual';
  history.replaceState(newEntry(), '');
  for (const type of ['wheel', 'pointerdown', 'keydown'])
    addEventListener(type, stopRestoring, { passive: true });
  addEventListener('popstate', ({ state }) => {
    noteScroll();
    entry = Number(state);
    const top = positions.get(entry) ?? 0;
    restoring = new ResizeObserver(() => scrollTo(0, top));
    restoring.observe(document.body);
  });
}
