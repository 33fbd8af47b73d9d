import { fileURLToPath } from 'node:url';
import { collect, type Watcher } from '@stallwatch/collector';
import { UserError, type Site } from '@stallwatch/core';
import { loadListener, type IngestAccess, type Listener } from '@stallwatch/gateway';
import { checkSnapshot } from '@stallwatch/log';
import { KeptFolds } from '@stallwatch/review';
import type { Engine } from '@stallwatch/rules';
import { runTasks, startTracing, TaskSlot, type Task } from '@stallwatch/runtime';
import { DirectoryInUse, requireCompleteCopy, SnapshotStore } from '@stallwatch/store';
import { openBackend, type Backend } from './backend.ts';
import { checkExposure } from './config/index.ts';
import { Folds } from './folds.ts';
import { collectIdleHeapOnlyOnce, limitHeapGrowth } from './heap.ts';
import type { Instance } from './options.ts';
import { listenerSettings, receiversOf, sendersOf, watchersOf } from './parts.ts';
import { Reloader } from './reload.ts';

/** Opens what the services need, and runs them until `signal` aborts. */
export async function runInstance(instance: Instance, signal: AbortSignal): Promise<void> {
  collectIdleHeapOnlyOnce();
  const { config, services, logger } = instance;
  checkExposure(config);
  const watchers = await watchersOf(instance, config, process.env);
  // Wait for the lock until we are stopped. Giving up would exit with status 2, after which systemd
  // does not restart us.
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
  await failIfMisconfigured(instance, backend);
  // Tick first: only a tick moves a site's wall clock, so after a reboot a poll logged before the
  // first tick would be dated too early.
  for (const site of config.kafka ? [] : backend.context.sites)
    backend.context.append(site, [{ type: 'tick', upSince: Date.now() }]).catch(() => undefined);
  const state = { folded: new Map<string, Site>(), engines: new Map<string, Engine>() };
  // The gateway uses the fold's list of agents only when embedded. On Kafka the fold may be in
  // another process, or far behind.
  const folded = config.kafka ? undefined : state.folded;
  const listener = await listen(instance, backend, { log: backend.log, folded });
  const { externalUrl: url } = listenerSettings(config, listener.port);
  const folds = new Folds(
    instance,
    { ...backend, ...state },
    { config, senders: sendersOf(config, url) },
  );
  const collector = new TaskSlot((stop) => collect({ watchers, log: backend.log, logger }, stop));
  const reloader = new Reloader(instance, backend, { listener, folds, collector });
  backend.context.engines = state.engines;
  backend.context.receivers = receiversOf(instance, config);
  backend.context.reload = (env) => reloader.reload(env);
  // A reload that fails has logged why, and a signal has nobody to answer.
  instance.onReloadRequest?.(() => void reloader.reload().catch(() => undefined));
  instance.onReady(url);
  const tasks: Task[] = [listener.run, (stop) => collector.run(stop), (stop) => folds.run(stop)];
  const { owner } = backend;
  if (owner) tasks.push((stop) => owner.keep(stop));
  if (config.kafka && instance.services.includes('gateway')) {
    const kept = (backend.context.kept = new KeptFolds(backend.db, state.engines));
    tasks.push((stop) => kept.run(stop));
  }
  // On Kafka the heap may grow freely: collecting it often would make catching up on a backlog much slower.
  await runTasks(config.kafka ? tasks : [limitHeapGrowth, ...tasks], signal);
}

/**
 * Fails at start on a wrong password, schema or topic, or on a database that another process has. A server that is only down is retried later.
 */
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
  ingest?: IngestAccess,
): Promise<Listener> {
  const { openListener } = await loadListener();
  const gateway = {
    context,
    dataDir: config.kafka ? undefined : config.dataDir,
    pageFolder: fileURLToPath(new URL('web', import.meta.url)),
    ingest,
  };
  // A gateway or an alerter still does its main job while the database is down.
  const database = services.includes('projector') && { database: () => db.query('SELECT 1') };
  return openListener({
    ...listenerSettings(config),
    listen: config.listen,
    logger,
    problems: context.problems,
    probes: { log: () => log.ping(), ...database },
    gateway: services.includes('gateway') ? gateway : undefined,
  });
}
