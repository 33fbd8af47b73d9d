import { loadConfig, requireData, withBackend, type ConfigFlags } from '@stallwatch/app';
import { count } from '@stallwatch/core';
import { rebuildProjection } from '@stallwatch/projector';
import { createLogger } from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import { print, showProgress } from '../terminal.ts';

export async function rebuild(flags: ConfigFlags & { acceptLoss?: boolean }): Promise<void> {
  const config = await loadConfig(flags, { secrets: false });
  requireData(config);
  let events = 0;
  const logger = createLogger('error');
  const options = {
    vendors: VENDORS,
    logger,
    acceptLoss: flags.acceptLoss,
    onEvent: () => events++,
  };
  const progress = (): string => `Rebuilt the tables from ${count(events, 'event')}`;
  await withBackend(config, logger, ({ db }) =>
    showProgress(rebuildProjection(db, options), progress),
  );
  print(`${progress()}.`);
}
