import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { catchUp, loadConfig, openForReplay, tuningOf, type ConfigFlags } from '@stallwatch/app';
import { count, UserError, type Alert } from '@stallwatch/core';
import { Playback, replayRecording } from '@stallwatch/review';
import { createLogger } from '@stallwatch/runtime';
import { printAlerts } from '../alertText.ts';
import type { FormatFlags } from '../table.ts';
import { printNote, showProgress } from '../terminal.ts';

type Flags = ConfigFlags & FormatFlags;

export async function replay(file: string, flags: Flags): Promise<void> {
  if (!['-', '/dev/stdin', '/dev/fd/0'].includes(file) || flags.dataDir === undefined)
    return replayFile(file, file, flags);
  // Opening a data directory closes standard input, so that is saved to a file first.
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
  const playback = new Playback(tuningOf(config), config.unexpanded?.sources);
  const backend = flags.dataDir === undefined ? undefined : await openForReplay(config);

  async function play(): Promise<Alert[]> {
    const alerts = await replayRecording(path, {
      playback,
      append: backend && ((events) => backend.log.append(events)),
      onCutShort: () =>
        printNote(`${file} is cut short, so only the lines before the cut are replayed.`),
    });
    if (backend && playback.polls > 0) await catchUp(backend, createLogger('error'));
    return alerts;
  }
  const progress = (): string => `Replayed ${count(playback.polls, 'poll')}`;
  const alerts = await showProgress(play(), progress).finally(() => backend?.close());
  reportSkipped(file, playback);
  printAlerts(alerts, {
    flags,
    times: true,
    empty: `No alert in ${count(playback.polls, 'poll')}.`,
  });
}

function reportSkipped(file: string, { skipped, malformed, polls }: Playback): void {
  const { lines, reasons } = skipped;
  if (polls === 0) {
    throw new UserError(
      `${file} holds no poll${reasons[0] ? ` (${reasons[0]})` : ''}. \`stallwatch record\` writes recordings; for saved vendor output use \`stallwatch check\`.`,
    );
  }
  if (lines > 0)
    printNote(
      `Skipped ${count(lines, 'malformed line')} of ${file}, and used the rest:\n  ${reasons.join('\n  ')}`,
    );
  for (const [source, records] of malformed)
    printNote(
      `Skipped up to ${count(records, 'malformed record')} in a poll of ${source}, and used the rest.`,
    );
}
