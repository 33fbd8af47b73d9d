import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { collect, Watcher } from '@stallwatch/collector';
import { UserError, type Site } from '@stallwatch/core';
import { loadListener, type Listener } from '@stallwatch/gateway';
import { checkSnapshot } from '@stallwatch/log';
import { startTracing, runTasks } from '@stallwatch/runtime';
import { DirectoryInUse, requireCompleteCopy, SnapshotStore } from '@stallwatch/store';
import { openBackend, type Backend } from './backend.ts';
import { checkExposure, externalUrlOf } from './config/index.ts';
import { runFolds } from './folds.ts';
import type { Instance } from './options.ts';

/** Opens what the services need, and runs them until `signal` aborts. */
export async function runInstance(instance: Instance, signal: AbortSignal): Promise<void> {
  const { config, services, only, logger } = instance;
  checkExposure(config);
  const sources = services.includes('collector')
    ? (config.sources ?? []).filter(({ name }) => only?.includes(name) ?? true)
    : [];
  const watchers = await Watcher.forAll(sources, process.env);
  // To give up would be exit status 2, after which systemd does not start us again.
  const backend = await openBackend(config, logger, signal).catch((error: unknown) => {
    if (!(error instanceof DirectoryInUse)) throw error;
  });
  if (!backend && signal.aborted) return;
  if (!backend) {
    throw new UserError(
      `Another stallwatch is running on ${config.dataDir}. Stop that one, or choose another directory with --data-dir.`,
    );
  }

  const stopTracing = await startTracing(
    ['stallwatch', ...(services.length === 1 ? services : [])].join('-'),
    process.env,
  );
  try {
    const context = { ...backend.context, live: true };
    await runServices(instance, { ...backend, context }, watchers, signal);
  } finally {
    await backend.close();
    await stopTracing();
  }
}

export async function runServices(
  instance: Instance,
  backend: Backend,
  watchers: Watcher[],
  signal: AbortSignal,
): Promise<void> {
  const { config, logger } = instance;
  // Left to itself, V8 lets the heap grow to four times what is in use. A cluster's services would
  // pay for less with much slower catching up.
  if (!config.kafka) setFlagsFromString('--heap-growing-percent=25');
  await failIfMisconfigured(instance, backend);
  // Only a tick moves a site's wall clock. After a reboot, a poll ahead of it would be dated too early.
  for (const site of config.kafka ? [] : backend.context.sites)
    backend.context.append(site, [{ type: 'tick', upSince: Date.now() }]).catch(() => undefined);
  const folded = new Map<string, Site>();
  // A fold that follows Kafka may be far behind, and no guide to what a heartbeat repeats.
  const { port, run } = await listen(instance, backend, config.kafka ? new Map() : folded);
  const url = externalUrlOf({ ...config, listen: { ...config.listen, port } });
  instance.onReady(url);
  await runTasks(
    [
      run,
      (stop) => collect({ watchers, log: backend.log, logger }, stop),
      (stop) => runFolds(instance, backend, { url, folded }, stop),
    ],
    signal,
  );
}

/** A wrong password, schema or topic stops us now. A server that is down may yet come back. */
async function failIfMisconfigured(
  { config, services }: Instance,
  { db, log }: Backend,
): Promise<void> {
  const checkStore = async (): Promise<void> => {
    await requireCompleteCopy(db);
    for (const info of await new SnapshotStore(db).latest('alerter'))
      checkSnapshot(info, config.kafka ?? { topic: '', partitions: 1 });
  };
  const usesStore = services.some((service) => service !== 'collector');
  for (const result of await Promise.allSettled([log.ping(), usesStore && checkStore()])) {
    if (result.status === 'rejected' && result.reason instanceof UserError) throw result.reason;
  }
}

export async function listen(
  { config, services, logger }: Pick<Instance, 'config' | 'services' | 'logger'>,
  { db, log, context }: Backend,
  /** Without it, no heartbeats are taken. */
  folded?: ReadonlyMap<string, Site>,
): Promise<Listener> {
  const { openListener } = await loadListener();
  const gateway = {
    context,
    dataDir: config.kafka ? undefined : config.dataDir,
    pageFolder: fileURLToPath(new URL('web', import.meta.url)),
    heartbeats: folded && { ...config.heartbeats, folded },
  };
  // A gateway or an alerter still does its main job while the database is down.
  const database = services.includes('projector') && { database: () => db.query('SELECT 1') };
  return openListener({
    ...config,
    logger,
    externalUrl: externalUrlOf(config),
    problems: context.problems,
    probes: { log: () => log.ping(), ...database },
    gateway: services.includes('gateway') ? gateway : undefined,
  });
}
