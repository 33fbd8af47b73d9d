import { SECOND } from '@stallwatch/core';
import { monotonic } from '@stallwatch/runtime';
import { checkDepth, parseJson } from '../body.ts';
import { HttpError } from '../httpError.ts';
import { MAX_PER_REQUEST, tooManyHeartbeats, type Receipt } from './body.ts';
import type { Ingest } from './ingest.ts';

/** The largest valid heartbeat has about 11,000 characters, before any are escaped. */
const MAX_LINE_BYTES = 2 ** 16;
/** The agent pauses for a second or more between its last line and the end of its stream. */
const LEAST_PAUSE = SECOND / 2;
const NOTHING = Buffer.alloc(0);

/** The other end of a request for heartbeats. Only its first answer counts. */
export interface Sender {
  /** Throws unless the request may send heartbeats now. */
  ingest(): Ingest;
  accept(receipt: Receipt): void;
  refuse(error: unknown): void;
}

/**
 * The body of a request that stays open. Each line is a heartbeat, and an empty line repeats the one before. There is one
 * of these for each machine, so it keeps nothing new from one beat to the next.
 */
export class Stream {
  #unfinished = NOTHING;
  #beat: unknown;
  #lines = 0;
  #lastLineAt = Infinity;
  /** Settles once the log has all that the lines so far have changed. */
  #logged: Promise<void> | undefined;
  #isRefused = false;

  constructor(private readonly sender: Sender) {}

  read(chunk: Buffer): void {
    let rest = Buffer.concat([this.#unfinished, chunk]);
    for (
      let end;
      !this.#isRefused && (end = rest.indexOf('\n')) >= 0;
      rest = rest.subarray(end + 1)
    )
      this.#take(rest.subarray(0, end));
    if (rest.length > MAX_LINE_BYTES) this.#refuse(tooLong());
    this.#unfinished = rest.length > 0 && !this.#isRefused ? rest : NOTHING;
  }

  async end(): Promise<void> {
    if (this.#unfinished.length > 0) this.#take(this.#unfinished);
    const streamed = monotonic() - this.#lastLineAt >= LEAST_PAUSE;
    await this.#logged;
    this.sender.accept({ accepted: this.#lines, rejected: 0, errors: [], streamed });
  }

  #take(line: Buffer): void {
    try {
      if (++this.#lines > MAX_PER_REQUEST) throw tooManyHeartbeats();
      if (line.length > MAX_LINE_BYTES) throw tooLong();
      const text = line.toString().trim();
      if (text) checkDepth((this.#beat = parseJson(text)));
      this.#lastLineAt = monotonic();
      // Asking at each beat ends a stream whose token or site was withdrawn. In a list, a line that is itself one is rejected.
      const { logged } = this.sender.ingest().take([this.#beat]);
      if (logged) this.#logged = logged.catch((error: unknown) => this.#refuse(error));
    } catch (error) {
      this.#refuse(error);
    }
  }

  #refuse(error: unknown): void {
    this.#isRefused = true;
    this.sender.refuse(error);
  }
}

const tooLong = (): HttpError =>
  new HttpError(413, `A line is over ${MAX_LINE_BYTES} bytes. Send one heartbeat a line.`);
