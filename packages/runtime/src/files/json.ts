/** Deeper than any vendor nests, and far from what overflows the stack of code that walks a value. */
const MAX_DEPTH = 64;

// Size alone does not bound memory: the three bytes of `{},` take about sixty once parsed.
const MAX_VALUES = 20_000_000;
const MAX_COLLECTIONS = 4_000_000;
const MAX_ENTRIES = 1_000_000;

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_LIST = 0x5b;
const opens = (code: number): boolean => code === OPEN_LIST || code === 0x7b;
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
export function exceededJsonLimit(text: string, tally?: Tally): string | undefined {
  return new JsonScanner(tally).scan(text).excess;
}

interface Tally {
  values: number;
  collections: number;
}

/** Follows the structure of a JSON text that comes in pieces, and holds it to the limits. */
export class JsonScanner {
  readonly #outerEntries: number[] = [];
  #entries = 1;
  #isList = false;
  /** Where in the next piece to go on, if the last one ended inside a string. */
  #stringGoesOnAt: number | undefined;

  constructor(private readonly tally: Tally = { values: 0, collections: 0 }) {}

  /** `cut` is the index of the piece's last comma that parts two items of the outermost list. */
  scan(piece: string): { cut?: number; excess?: string } {
    const { tally } = this;
    const outer = this.#outerEntries;
    let cut;
    let at =
      this.#stringGoesOnAt === undefined ? 0 : this.#skipString(piece, this.#stringGoesOnAt) + 1;
    for (; at < piece.length; at++) {
      const code = piece.charCodeAt(at);
      if (code === QUOTE) at = this.#skipString(piece, at + 1);
      else if (closes(code)) this.#entries = outer.pop() ?? 1;
      else if (code === COMMA) {
        if (++tally.values > MAX_VALUES) return { excess: hasOver(MAX_VALUES, 'values') };
        if (++this.#entries > MAX_ENTRIES)
          return { excess: hasOver(MAX_ENTRIES, 'entries in one list or object') };
        if (outer.length === 1 && this.#isList) cut = at;
      } else if (opens(code)) {
        if (++tally.collections > MAX_COLLECTIONS)
          return { excess: hasOver(MAX_COLLECTIONS, 'lists and objects') };
        if (outer.length === 0) this.#isList = code === OPEN_LIST;
        if (outer.push(this.#entries) > MAX_DEPTH)
          return { excess: `nests over ${MAX_DEPTH} levels deep` };
        tally.values++;
        this.#entries = 1;
      }
    }
    return { cut };
  }

  #skipString(piece: string, from: number): number {
    const end = endOfString(piece, from);
    this.#stringGoesOnAt = end < piece.length ? undefined : end - piece.length;
    return end;
  }
}

const hasOver = (limit: number, what: string): string =>
  `has over ${limit.toLocaleString('en')} ${what}`;

/** The index after the bracket that closes the list or object at `start`, or the end of `text`. */
export function endOfJson(text: string, start: number): number {
  for (let at = start, depth = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at + 1);
    else if (opens(code)) depth++;
    else if (closes(code) && --depth === 0) return at + 1;
  }
  return text.length;
}

/** The index of the closing quote. Without one it is the text's length, or one more after a last backslash. */
function endOfString(text: string, from: number): number {
  let at = from;
  for (let code; at < text.length && (code = text.charCodeAt(at)) !== QUOTE;)
    at += code === BACKSLASH ? 2 : 1;
  return at;
}
