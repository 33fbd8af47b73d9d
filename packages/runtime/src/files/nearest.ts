import { distance } from 'fastest-levenshtein';

const MAX_EDITS = 4;

/**
 * The option that `typed` is most likely a misspelling of. There is none if over a third of the
 * letters would have to change: `oidc` is no attempt at `tls`.
 */
export function nearest(typed: string, options: Iterable<string>): string | undefined {
  const wanted = typed.toLowerCase();
  let best: string | undefined;
  let fewest = MAX_EDITS + 1;
  for (const option of options) {
    const longer = Math.max(wanted.length, option.length);
    const allowed = Math.min(fewest - 1, Math.round(longer / 3));
    // Comparing lengths first spares the distance, which takes long for a long text.
    if (Math.abs(wanted.length - option.length) > allowed) continue;
    const edits = editsBetween(wanted, option.toLowerCase());
    if (edits <= allowed) [best, fewest] = [option, edits];
  }
  return best;
}

const lettersOf = (text: string): string => text.split('').sort().join('');

/** Two letters that have changed places, as in `ulr` for `url`, are one slip and not two. */
function editsBetween(a: string, b: string): number {
  const edits = distance(a, b);
  return edits === 2 && lettersOf(a) === lettersOf(b) ? 1 : edits;
}
