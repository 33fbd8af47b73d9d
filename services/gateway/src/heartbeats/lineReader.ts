import { SECOND } from '@stallwatch/core';
import { monotonic } from '@stallwatch/runtime';
import { checkDepth, parseJson } from '../body.ts';
import { HttpError } from '../httpError.ts';
import { MAX_PER_REQUEST, tooManyHeartbeats, type Receipt } from './body.ts';
import type { Ingest } from './ingest.ts';

/** The largest valid heartbeat has about 11,000 characters, before any are escaped. */
const MAX_LINE = 2 ** 16;
/** The agent pauses for a second or more between its last line and the end of its stream. */
const LEAST_PAUSE = SECOND / 2;

/** The body of one stream. Each line is a heartbeat, and an empty line repeats the one before. */
export class LineReader {
  #unfinished = '';
  #beat: unknown;
  #lines = 0;
  #lastLineAt = Infinity;
  /** Settles once the log has all that the lines so far have changed. */
  #taken: Promise<unknown> | undefined;

  constructor(private readonly onFailure: (error: Error) => void) {}

  read(text: string, ingest: Ingest): void {
    const lines = (this.#unfinished + text).split('\n');
    if (lines.some(({ length }) => length > MAX_LINE))
      throw new HttpError(413, `A line is over ${MAX_LINE} characters. Send one heartbeat a line.`);
    this.#unfinished = lines.pop() ?? '';
    for (const line of lines) this.#take(line, ingest);
  }

  async end(ingestFor: () => Ingest): Promise<Receipt> {
    if (this.#unfinished) this.#take(this.#unfinished, ingestFor());
    const streamed = monotonic() - this.#lastLineAt >= LEAST_PAUSE;
    await this.#taken;
    return { accepted: this.#lines, rejected: 0, errors: [], streamed };
  }

  #take(line: string, ingest: Ingest): void {
    if (++this.#lines > MAX_PER_REQUEST) throw tooManyHeartbeats();
    if (line.trim()) {
      this.#beat = parseJson(line);
      checkDepth(this.#beat);
    }
    this.#lastLineAt = monotonic();
    const before = this.#taken;
    // In a list of one, a line that is itself a list is rejected.
    this.#taken = ingest
      .take([this.#beat])
      .then(() => before)
      .catch(this.onFailure);
  }
}
