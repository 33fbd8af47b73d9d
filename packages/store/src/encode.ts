/** Rows as an insert takes them. */
export interface Encoded {
  format: 'JSONEachRow' | 'TabSeparatedWithNames';
  buffers: Buffer[];
}

const SPECIAL = /[\\\t\n\r']/g;
const ESCAPES: Record<string, string> = { '\t': '\\t', '\n': '\\n', '\r': '\\r' };

function cell(value: unknown): string {
  if (typeof value === 'string')
    return value.replace(SPECIAL, (special) => ESCAPES[special] ?? `\\${special}`);
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  return Array.isArray(value) ? `[${value.map((item) => `'${cell(item)}'`).join()}]` : '\\N';
}

/**
 * Buffers one table's rows as TSV, which is much cheaper than JSON to write and parse, and is kept
 * off the JavaScript heap.
 *
 * Every row must have the same keys in the same order. Unless the rows have an array column, only
 * text columns may be undefined, since the fast path writes that as an empty cell.
 */
export class RowBuffer {
  readonly #header: Buffer;
  /**
   * The fast path: matches a line that needs no escaping. Unset if the rows have an array column.
   */
  readonly #plain: RegExp | undefined;
  readonly #buffers: Buffer[] = [];
  #lines: string[] = [];

  constructor(example: object) {
    const columns = Object.keys(example);
    const text = String.raw`[^\\\t\n\r]*`;
    this.#header = Buffer.from(`${columns.join('\t')}\n`);
    this.#plain = Object.values(example).some(Array.isArray)
      ? undefined
      : new RegExp(`^${columns.map(() => text).join('\t')}$`);
  }

  /** Returns the row's approximate size. */
  add(row: object): number {
    const values = Object.values(row);
    const line = values.join('\t');
    this.#lines.push(this.#plain?.test(line) ? line : values.map(cell).join('\t'));
    if (this.#lines.length >= 100) this.#flushLines();
    return line.length;
  }

  encode(): Encoded {
    this.#flushLines();
    return {
      format: 'TabSeparatedWithNames',
      buffers: [this.#header, ...this.#buffers],
    };
  }

  #flushLines(): void {
    if (this.#lines.length > 0) this.#buffers.push(Buffer.from(`${this.#lines.join('\n')}\n`));
    this.#lines = [];
  }
}

export function encodeRows(rows: object[] | Encoded): Encoded {
  if (!Array.isArray(rows)) return rows;
  const buffer = new RowBuffer(rows[0] ?? {});
  for (const row of rows) buffer.add(row);
  return buffer.encode();
}
