import { maxBy } from '@stallwatch/core';

/** Edit distance, in which swapping two adjacent letters counts as one edit. */
function distance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  let twoAbove = above;
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const change = (above[j] ?? 0) + Number(a[i] !== b[j]);
      const swap = a[i] === b[j - 1] && a[i - 1] === b[j] ? (twoAbove[j - 1] ?? 0) + 1 : Infinity;
      row.push(Math.min(change, swap, (above[j + 1] ?? 0) + 1, (row[j] ?? 0) + 1));
    }
    [twoAbove, above] = [above, row];
  }
  return above[b.length] ?? 0;
}

/** The option that `typed` was most likely meant to be. */
export function nearest(typed: string, options: readonly string[]): string | undefined {
  return maxBy(options, (option) => -distance(typed.toLowerCase(), option.toLowerCase()));
}
