import { backUp, loadConfig, restoreFrom, type ConfigFlags } from '@stallwatch/app';
import { localTime } from '@stallwatch/core';
import { print, showProgress } from '../terminal.ts';

export const backup = (dataDir: string, flags: ConfigFlags): Promise<void> =>
  copy(backUp, dataDir, flags);

export const restore = (dataDir: string, flags: ConfigFlags): Promise<void> =>
  copy(restoreFrom, dataDir, flags);

async function copy(how: typeof backUp, dataDir: string, flags: ConfigFlags): Promise<void> {
  const config = await loadConfig(flags, { secrets: false });
  let copied = 0;
  const { from, to } = await showProgress(
    how(config, dataDir, (bytes) => (copied = bytes)),
    () => `Copied ${Math.round(copied / 2 ** 20)} MB`,
  );
  print(
    from && to
      ? `Copied the history from ${localTime(from)} to ${localTime(to)}.`
      : 'There was no history to copy.',
  );
}
