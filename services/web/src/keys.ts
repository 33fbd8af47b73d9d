export const SHORTCUTS = [
  ['1 2 3 4 5 6', 'Incidents, fleet, sources, silences, stats, check'],
  ['/', 'Find an alert, model, machine, unit or job'],
  ['f', 'Filter the list'],
  ['j k', 'Next and previous row'],
  ['o', 'Open or close the row'],
  ['a s', 'Acknowledge or silence'],
  ['t', 'Type a time'],
  ['[ ]', 'Five minutes back or forward'],
  [', .', 'Previous and next change on a timeline'],
  ['l', 'Back to live'],
  ['?', 'This list'],
] as const;

/** A key activates the last control with that `data-key`, ignoring those in unfocused rows. */
export function listenForKeys(): void {
  addEventListener('keydown', (event) => {
    const { key, target } = event;
    if (event.metaKey || event.ctrlKey || event.altKey || !(target instanceof HTMLElement)) return;
    if (target.closest('dialog')) return;
    if (target.matches('input:not([type=range], [type=checkbox]), select, textarea')) {
      if (key === 'Escape') target.blur();
      return;
    }
    const row = target.closest('[data-row]');
    if (key === 'j' || key === 'k') return moveFrom(row, key === 'j' ? 1 : -1);

    const control = [...document.querySelectorAll<HTMLElement>('[data-key]')].findLast(
      (one) => one.dataset.key === key && [null, row].includes(one.closest('[data-row]')),
    );
    if (!control) return;
    event.preventDefault();
    control.focus();
    if (control instanceof HTMLInputElement) control.select();
    else control.click();
  });
}

function moveFrom(row: Element | null, step: number): void {
  const rows = [...document.querySelectorAll('[data-row]')];
  const next = rows[row ? rows.indexOf(row) + step : 0];
  (next?.querySelector('a') ?? next?.querySelector('button'))?.focus();
  next?.scrollIntoView({ block: 'nearest' });
}
