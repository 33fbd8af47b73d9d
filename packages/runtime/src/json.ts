/** Deeper than any vendor nests, and far from what overflows the stack of code that walks a value. */
export const MAX_DEPTH = 64;

// Size alone does not bound memory: the three bytes of `{},` take about sixty once parsed.
const MAX_VALUES = 20_000_000;
const MAX_COLLECTIONS = 4_000_000;
const MAX_ENTRIES = 1_000_000;

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const opens = (code: number): boolean => code === 0x5b || code === 0x7b;
const closes = (code: number): boolean => code === 0x5d || code === 0x7d;

/** Parses untrusted JSON. Returns undefined if it is invalid, or over a limit of size or depth. */
export function tryParseJson(text: string): unknown {
  return exceededJsonLimit(text) ? undefined : tryParseTrustedJson(text);
}

/** As `tryParseJson` without the limits, for JSON that stallwatch itself wrote. */
export function tryParseTrustedJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Describes the first limit that `text` exceeds, if any, without parsing it. Texts that share a `tally` count together. */
export function exceededJsonLimit(
  text: string,
  tally = { values: 0, collections: 0 },
): string | undefined {
  const outerEntries: number[] = [];
  let entries = 1;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (closes(code)) entries = outerEntries.pop() ?? 1;
    else if (code === COMMA) {
      if (++tally.values > MAX_VALUES) return hasOver(MAX_VALUES, 'values');
      if (++entries > MAX_ENTRIES) return hasOver(MAX_ENTRIES, 'entries in one list or object');
    } else if (opens(code)) {
      if (++tally.collections > MAX_COLLECTIONS)
        return hasOver(MAX_COLLECTIONS, 'lists and objects');
      if (outerEntries.push(entries) > MAX_DEPTH) return `nests over ${MAX_DEPTH} levels deep`;
      tally.values++;
      entries = 1;
    }
  }
  return undefined;
}

export const hasOver = (limit: number, what: string): string =>
  `has over ${limit.toLocaleString('en')} ${what}`;

/** The index after the bracket that closes the list or object at `start`, or the end of `text`. */
export function endOfJson(text: string, start: number): number {
  for (let at = start, depth = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (opens(code)) depth++;
    else if (closes(code) && --depth === 0) return at + 1;
  }
  return text.length;
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  for (let code; at < text.length && (code = text.charCodeAt(at)) !== QUOTE;)
    at += code === BACKSLASH ? 2 : 1;
  return at;
}
