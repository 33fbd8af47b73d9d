/** Cuts `text` to `limit` characters, never through a surrogate pair. */
export function truncate(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return `${text.slice(0, limit - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

/** One line, without the characters that steer a terminal or reverse the reading order. */
export function plain(text: string): string {
  return text
    .replace(/\s+/g, ' ')
    .replace(/[\p{Cc}\p{Cs}\u202A-\u202E\u2066-\u2069]/gu, '\uFFFD')
    .trim();
}

const IDS = new RegExp(
  [
    // A UUID, or a long run of hexadecimal digits.
    String.raw`\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b(?=[a-f]*\d)[\da-f]{7,}\b`,
    // The random ending of a pod's name, which has no vowels.
    String.raw`(?<=\w-)(?:[bcdfghj-np-tv-xz2-9]{8,10}-)?[bcdfghj-np-tv-xz2-9]{5}(?![\w-])`,
  ].join('|'),
  'gi',
);

/** A vendor's message without the ids that are new at each attempt. */
export const withoutIds = (text: string): string => text.replace(IDS, '#');

/** The start of the vendor's id in a record's, which is how its own tools show an allocation or a server. */
export const shortId = (id: string): string => id.slice(id.lastIndexOf('/') + 1).slice(0, 8);

export const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? '' : 's'}`;

/** A share from 0 to 1, rounded down so that 100% means all. */
export const percent = (share: number): string => `${Math.floor(share * 1000 + 1e-9) / 10}%`;

/** `a, b and 3 more` */
export function listOf(items: readonly string[], limit = 5): string {
  const shown = items.slice(0, limit);
  if (items.length > limit) shown.push(`${items.length - limit} more`);
  return shown.length < 2
    ? shown.join('')
    : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1) ?? ''}`;
}

/** Orders by code unit, so that no result depends on the machine's locale. */
export const compareText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

let collator: Intl.Collator | undefined;

/** Puts machine 2 before machine 10. `localeCompare` with options would make a collator for each pair. */
export const compareNames = (a: string, b: string): number =>
  (collator ??= new Intl.Collator('en', { numeric: true })).compare(a, b);

/** A shell command in which every interpolated value stays one literal word. */
export function shell(parts: TemplateStringsArray, ...values: string[]): string {
  const words = values.map((value) =>
    /^[\w@%+=:,./-]+$/.test(value) ? value : `'${plain(value).replaceAll("'", `'\\''`)}'`,
  );
  return parts.map((part, index) => part + (words[index] ?? '')).join('');
}

/** Whether the whole of `text` fits `pattern`, in which `*` is any run of characters. Ignores case. */
export const matchesGlob = (pattern: string, text: string): boolean =>
  compileGlob(pattern)(text.toLowerCase());

/** As `matchesGlob`, for many texts, which must be in lower case. */
export function compileGlob(pattern: string): (subject: string) => boolean {
  // A run of wildcards counts as one, so each piece uses up some of the text.
  const [head = '', ...rest] = pattern.toLowerCase().split(/\*+/);
  const tail = rest.pop();
  if (tail === undefined) return (subject) => subject === head;
  return (subject) => {
    if (!subject.startsWith(head)) return false;
    let from = head.length;
    for (const piece of rest) {
      const found = subject.indexOf(piece, from);
      if (found < 0) return false;
      from = found + piece.length;
    }
    return subject.length - tail.length >= from && subject.endsWith(tail);
  };
}

/** As `compileGlob`, for whether any of `patterns` fits. Those with no wildcard cost one look-up together. */
export function compileGlobs(patterns: readonly string[]): (subject: string) => boolean {
  const distinct = new Set(patterns.map((pattern) => pattern.toLowerCase()));
  const globs = [...distinct].filter((pattern) => pattern.includes('*')).map(compileGlob);
  return (subject) => distinct.has(subject) || globs.some((fits) => fits(subject));
}
