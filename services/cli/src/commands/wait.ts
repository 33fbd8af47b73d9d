import { loadConfig, sourcesOf, tuningOf, type ConfigFlags } from '@stallwatch/app/config';
import { pushReaderOf, waitFor } from '@stallwatch/app/wait';
import {
  describeMatch,
  formatDuration,
  listOf,
  localTime,
  plain,
  SECOND,
  truncate,
  UserError,
} from '@stallwatch/core';
import { THING_KEYS, thingKeysOf, type Outstanding, type Progress } from '@stallwatch/review/gate';
import { monotonic, shutdownSignal } from '@stallwatch/runtime';
import { describeAlert, wrap } from '../alertText.ts';
import { matchIn } from '../matchers.ts';
import { durationFlag, paint, print, printJson, printNote } from '../terminal.ts';

type Flags = ConfigFlags & { timeout: string; patience?: string; json?: boolean };

const STATUSES = { up: 0, failed: 1, timeout: 124, interrupted: 130 };
const USAGE = `Say what to wait for, such as model=prod or name=web. The keys are ${listOf(THING_KEYS, Infinity)}.`;
const MOST_SHOWN = 20;

export async function wait(matchers: string[], flags: Flags): Promise<number> {
  const started = monotonic();
  const match = matchIn(matchers, USAGE);
  if (thingKeysOf(match).length < Object.keys(match).length) throw new UserError(USAGE);
  const timeout = durationFlag('--timeout', flags.timeout);
  const patience =
    flags.patience === undefined ? undefined : durationFlag('--patience', flags.patience);
  const config = await loadConfig(flags, { unneeded: ['receivers', 'tokens', 'watchdog'] });
  // What pages nobody must still fail the deployment that broke it.
  const policy = { ...tuningOf(config), ignore: undefined };

  const [interrupted, timeUp] = [shutdownSignal(), new AbortController()];
  const timer = setTimeout(() => timeUp.abort(), Math.min(timeout, 2 ** 31 - 1));
  const display = process.stderr.isTTY ? new StatusLine(started) : new ChangeLog(started);
  const progress = await waitFor(
    {
      ...{ match, policy, patience, sources: sourcesOf(config, process.env), env: process.env },
      readPush: pushReaderOf(config),
      onProgress: (now) => display.show(now),
      onNote(text) {
        display.clear();
        printNote(text);
      },
    },
    AbortSignal.any([interrupted, timeUp.signal]),
  ).finally(() => {
    clearTimeout(timer);
    display.close();
  });

  const { up = 0, total = 0, outstanding = [], alerts = [], settled = false } = progress ?? {};
  const result =
    alerts.length > 0 ? 'failed' : settled ? 'up' : interrupted.aborted ? 'interrupted' : 'timeout';
  const took = monotonic() - started;
  if (flags.json) {
    printJson({ result, seconds: Math.round(took / SECOND), up, total, alerts, outstanding });
    return STATUSES[result];
  }
  for (const alert of alerts.slice(0, MOST_SHOWN))
    print(`${describeAlert(alert, { times: false })}\n`);
  if (result === 'timeout')
    for (const one of outstanding.slice(0, MOST_SHOWN)) print(describeOutstanding(one));
  const left = (result === 'timeout' ? outstanding : alerts).length - MOST_SHOWN;
  if (left > 0) print(`And ${left} more. Use --json for all.`);
  const verdict = {
    up: 'is up',
    failed: 'failed',
    timeout: 'timed out',
    interrupted: 'was interrupted',
  }[result];
  const standing = progress
    ? `${up} of ${total} up${result === 'timeout' && outstanding.length === 0 ? ', but not yet for long enough' : ''}`
    : 'the first poll had not ended';
  print(
    paint(
      result === 'up' ? 'green' : 'red',
      plain(`${describeMatch(match)} ${verdict} after ${formatDuration(took)}: ${standing}.`),
    ),
  );
  return STATUSES[result];
}

const labelOf = ({ subject }: Outstanding): string => `${subject.kind} ${subject.name}`;

function describeOutstanding(one: Outstanding): string {
  const { stage, since, why, dueAt } = one;
  const head = `${paint('bold', plain(labelOf(one)))}: ${plain(stage)}${since ? paint('dim', ` since ${localTime(since)}`) : ''}`;
  return why && dueAt
    ? `${head}\n  ${wrap(`${why} Its deadline is ${localTime(dueAt)}.`, '  ')}`
    : head;
}

/** For a terminal: one line that is drawn again and again. */
class StatusLine {
  readonly #timer = setInterval(() => this.#draw(), SECOND);
  #text = 'looking';

  constructor(private readonly started: number) {}

  show({ up, total, outstanding: [slowest] }: Progress): void {
    this.#text = `${up} of ${total} up; ${slowest ? `slowest: ${labelOf(slowest)}, ${slowest.stage}` : 'seeing that it stays so'}`;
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
class ChangeLog {
  #stages: Map<string, { label: string; stage: string }> | undefined;

  constructor(private readonly started: number) {}

  show({ up, total, outstanding }: Progress): void {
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
          `[${formatDuration(monotonic() - this.started)}] ${up} of ${total} up; ${truncate(change, 300)}`,
        ),
      );
    this.#stages = stages;
  }

  clear(): void {}

  close(): void {}
}
