import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { count, UserError, Writer, type Event } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { createLogger, CutShort, readLines } from '@stallwatch/runtime';
import { historySpan, logTable } from '@stallwatch/store';
import { printAlerts } from '../alertText.ts';
import { catchUp, embeddedIn, openBackend, type Backend } from '../backend.ts';
import { loadConfig, tuningOf, type Config, type ConfigFlags } from '../config.ts';
import { Playback } from '../recording.ts';
import { LOOKAHEAD } from '../recordingClock.ts';
import type { FormatFlags } from '../table.ts';
import { remark, showProgress } from '../terminal.ts';

const EVENTS_PER_APPEND = 500;

type Flags = ConfigFlags & FormatFlags;

export async function replay(file: string, flags: Flags): Promise<void> {
  if (!['-', '/dev/stdin', '/dev/fd/0'].includes(file) || flags.dataDir === undefined)
    return replayFile(file, file, flags);
  // To open a data directory is to close standard input.
  const folder = mkdtempSync(join(tmpdir(), 'stallwatch-'));
  try {
    const path = join(folder, 'recording');
    await pipeline(process.stdin, createWriteStream(path));
    await replayFile(path, file, flags);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function replayFile(path: string, file: string, flags: Flags): Promise<void> {
  const config = await loadConfig(flags, { secrets: false });
  const playback = new Playback(tuningOf(config), config.outline?.sources);
  const sites = new Map<string, { fold: Fold; writer: Writer }>();
  const backend = flags.dataDir === undefined ? undefined : await openEmpty(config);

  /** The event, and the alerts that the alerter would have logged after it. */
  function apply(event: Event): Event[] {
    const site = sites.get(event.site) ?? {
      fold: new Fold(event.site),
      writer: new Writer(event.site, 'replay alerts'),
    };
    sites.set(event.site, site);
    const changes = site.fold.apply(event);
    return [
      event,
      ...changes.map((change) =>
        site.writer.stamp({ type: 'alert', ...change, replayed: true }, event.at, event.clock),
      ),
    ];
  }

  async function play(): Promise<void> {
    const unwritten: Event[] = [];
    for await (const [line = '', ...upcoming] of withLookahead(path, file)) {
      unwritten.push(...playback.eventsFor(line, upcoming).flatMap(apply));
      if (unwritten.length < EVENTS_PER_APPEND) continue;
      const batch = unwritten.splice(0);
      await backend?.log.append(batch);
    }
    if (!backend || playback.polls === 0) return;
    if (unwritten.length > 0) await backend.log.append(unwritten);
    await catchUp(backend, createLogger('error'));
  }
  await showProgress(play(), () => `Replayed ${count(playback.polls, 'poll')}`).finally(() =>
    backend?.close(),
  );

  reportSkipped(file, playback);
  const alerts = [...sites.values()]
    .flatMap(({ fold }) => fold.alerts)
    .sort((a, b) => Date.parse(a.openedAt) - Date.parse(b.openedAt));
  printAlerts(alerts, {
    flags,
    times: true,
    empty: `No alert in ${count(playback.polls, 'poll')}.`,
  });
}

/** Each line, followed by the next few. */
async function* withLookahead(path: string, name: string): AsyncIterable<string[]> {
  const window: string[] = [];
  try {
    for await (const line of readLines(path)) {
      if (window.push(line) <= LOOKAHEAD) continue;
      yield window;
      window.shift();
    }
  } catch (error) {
    if (!(error instanceof CutShort) || window.length === 0) throw error;
    remark(`${name} is cut short, so only the lines before the cut are replayed.`);
  }
  for (; window.length > 0; window.shift()) yield window;
}

/** Always embedded, whatever the configuration says: a replay must not reach a live log. */
async function openEmpty(config: Config): Promise<Backend> {
  const backend = await openBackend(embeddedIn(config.dataDir, config), createLogger('error'));
  if (backend && (await logTable(backend.db).end()) === 0 && !(await historySpan(backend.db)).from)
    return backend;
  await backend?.close();
  throw new UserError(
    `${config.dataDir} already holds history, and a replay would be mixed into it. Give a new directory.`,
  );
}

function reportSkipped(file: string, { skipped, malformed, polls }: Playback): void {
  const { lines, reasons } = skipped;
  if (polls === 0) {
    throw new UserError(
      `${file} holds no poll${reasons[0] ? ` (${reasons[0]})` : ''}. \`stallwatch record\` writes recordings; for saved vendor output use \`stallwatch check\`.`,
    );
  }
  if (lines > 0)
    remark(
      `Skipped ${count(lines, 'malformed line')} of ${file}, and used the rest:\n  ${reasons.join('\n  ')}`,
    );
  for (const [source, records] of malformed)
    remark(
      `Skipped up to ${count(records, 'malformed record')} in a poll of ${source}, and used the rest.`,
    );
}
