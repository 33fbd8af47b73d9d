import {
  checkExposure,
  externalUrlOf,
  listen,
  loadConfig,
  openBackend,
  requireData,
  type ConfigFlags,
} from '@stallwatch/app';
import { UserError } from '@stallwatch/core';
import { createLogger, shutdownSignal } from '@stallwatch/runtime';
import { paint, print } from '../terminal.ts';

const readOnly = (): never => {
  throw new UserError(
    'This is only a view of the history. To change anything, use `stallwatch run`.',
  );
};

/** Serves the page over stored history, such as a replay's or a backup's, and changes none of it. */
export async function view(flags: ConfigFlags): Promise<void> {
  const signal = shutdownSignal();
  const config = await loadConfig(flags);
  checkExposure(config);
  requireData(config);
  const logger = createLogger(config.logLevel);
  const backend = await openBackend(config, logger);
  if (!backend)
    throw new UserError(`A running stallwatch has ${config.dataDir} open. Use its own page.`);
  try {
    const context = { ...backend.context, append: readOnly, readOnly: true };
    const instance = { config, logger, services: ['gateway'] as const };
    const { port, run } = await listen(instance, { ...backend, context });
    const url = externalUrlOf({ ...config, listen: { ...config.listen, port } });
    print(`Open ${paint('cyan', url)}. Ctrl-C stops it.`);
    await run(signal);
  } finally {
    await backend.close();
  }
}
