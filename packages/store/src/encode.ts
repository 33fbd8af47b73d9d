/** Rows as an insert takes them. */
export interface Encoded {
  format: 'JSONEachRow' | 'TabSeparatedWithNames';
  buffers: Buffer[];
}

const SPECIAL = /[\\\t\n\r']/g;
const ESCAPES: Record<string, string> = { '\t': '\\t', '\n': '\\n', '\r': '\\r' };

const CHUNK_BYTES = 2 ** 16;
const NEWLINE = 10;
const utf8 = new TextEncoder();

/** A value as TSV has it, and so as ClickHouse reads a query's parameter. */
export function cell(value: unknown): string {
  if (typeof value === 'string')
    return value.replace(SPECIAL, (special) => ESCAPES[special] ?? `\\${special}`);
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  return Array.isArray(value) ? `[${value.map(quoted).join()}]` : '\\N';
}

export const quoted = (value: unknown): string => `'${cell(value)}'`;

/**
 * Buffers one table's rows as TSV, which is much cheaper than JSON to write and parse, and is kept
 * off the JavaScript heap.
 *
 * Every row must have the same keys in the same order. Unless the rows have an array column, only
 * text columns may be undefined, since the fast path writes that as an empty cell.
 */
export class RowBuffer {
  /**
   * The fast path: matches a line that needs no escaping. Unset if the rows have an array column.
   */
  readonly #plain: RegExp | undefined;
  /** The filled part of each chunk before the present one. */
  readonly #full: Buffer[] = [];
  #chunk: Buffer;
  #used = 0;

  /** It takes its chunks from `spare` while that has any, and `release` puts them there. */
  constructor(
    example: object,
    private readonly spare: Buffer[] = [],
  ) {
    const columns = Object.keys(example);
    const text = String.raw`[^\\\t\n\r]*`;
    this.#plain = Object.values(example).some(Array.isArray)
      ? undefined
      : new RegExp(`^${columns.map(() => text).join('\t')}$`);
    this.#chunk = this.#takeChunk();
    this.#writeLine(columns.join('\t'));
  }

  /** Returns the row's approximate size. */
  add(row: object): number {
    const values = Object.values(row);
    const line = values.join('\t');
    this.#writeLine(this.#plain?.test(line) ? line : values.map(cell).join('\t'));
    return line.length;
  }

  encode(): Encoded {
    const buffers = [...this.#full, this.#chunk.subarray(0, this.#used)];
    return { format: 'TabSeparatedWithNames', buffers };
  }

  /** Call once its rows are stored. Neither it nor what `encode` gave may be used afterwards. */
  release(): void {
    for (const { buffer } of this.#full) this.spare.push(Buffer.from(buffer));
    this.spare.push(this.#chunk);
  }

  #writeLine(line: string): void {
    let rest = line;
    // A character takes up to three bytes, and the newline one.
    while (3 * rest.length >= CHUNK_BYTES - this.#used) {
      const { read, written } = utf8.encodeInto(rest, this.#chunk.subarray(this.#used));
      this.#used += written;
      rest = rest.slice(read);
      if (rest === '' && this.#used < CHUNK_BYTES) break;
      this.#full.push(this.#chunk.subarray(0, this.#used));
      this.#chunk = this.#takeChunk();
      this.#used = 0;
    }
    this.#used += this.#chunk.write(rest, this.#used);
    this.#chunk[this.#used++] = NEWLINE;
  }

  #takeChunk(): Buffer {
    return this.spare.pop() ?? Buffer.allocUnsafeSlow(CHUNK_BYTES);
  }
}

export function encodeRows(rows: object[] | Encoded): Encoded {
  if (!Array.isArray(rows)) return rows;
  const buffer = new RowBuffer(rows[0] ?? {});
  for (const row of rows) buffer.add(row);
  return buffer.encode();
}
