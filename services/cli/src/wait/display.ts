import { formatDuration, plain, SECOND, truncate } from '@stallwatch/core';
import type { Progress, Until } from '@stallwatch/review/gate';
import { monotonic } from '@stallwatch/runtime';
import { printNote } from '../terminal.ts';
import { labelOf, standingOf } from './outcome.ts';

/** For a terminal: one line that is drawn again and again. */
export class StatusLine {
  readonly #timer = setInterval(() => this.#draw(), SECOND);
  #text = 'looking';

  constructor(
    private readonly started: number,
    private readonly until: Until | undefined,
  ) {}

  show(progress: Progress): void {
    const [slowest] = progress.outstanding;
    this.#text = `${standingOf(progress, this.until)}; ${slowest ? `slowest: ${labelOf(slowest)}, ${slowest.stage}` : 'seeing that it stays so'}`;
    this.#draw();
  }

  clear(): void {
    process.stderr.write('\r\u001B[K');
  }

  close(): void {
    clearInterval(this.#timer);
    this.clear();
  }

  #draw(): void {
    const line = plain(`${formatDuration(monotonic() - this.started)}  ${this.#text}`);
    process.stderr.write(`\r${truncate(line, (process.stderr.columns || 80) - 1)}\u001B[K`);
  }
}

/** For a log: a line for each change. */
export class ChangeLog {
  #stages: Map<string, { label: string; stage: string }> | undefined;

  constructor(
    private readonly started: number,
    private readonly until: Until | undefined,
  ) {}

  show(progress: Progress): void {
    const { outstanding } = progress;
    const stages = new Map(
      outstanding.map((one) => [one.subject.id, { label: labelOf(one), stage: one.stage }]),
    );
    const changes = [
      ...[...(this.#stages ?? [])].flatMap(([id, { label }]) =>
        stages.has(id) ? [] : `${label}: no longer outstanding`,
      ),
      ...[...stages].flatMap(([id, { label, stage }]) =>
        this.#stages?.get(id)?.stage === stage ? [] : `${label}: ${stage}`,
      ),
    ];
    if (!this.#stages && changes.length === 0) changes.push('seeing that it stays so');
    for (const change of changes)
      printNote(
        plain(
          `[${formatDuration(monotonic() - this.started)}] ${standingOf(progress, this.until)}; ${truncate(change, 300)}`,
        ),
      );
    this.#stages = stages;
  }

  clear(): void {}

  close(): void {}
}
