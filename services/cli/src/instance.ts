import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { Alerter, announceProblems, watchOver } from '@stallwatch/alerter';
import { collect, Watcher } from '@stallwatch/collector';
import { SECOND, UserError, type AlertChange, type Site } from '@stallwatch/core';
import { loadListener, type Listener } from '@stallwatch/gateway';
import { checkSnapshot, follow, type Follower, type Following } from '@stallwatch/log';
import { Courier } from '@stallwatch/notify';
import { keepHouse, Projector, watchForDamage, watchLog } from '@stallwatch/projector';
import { aborted, startTracing, together, type Logger, type Task } from '@stallwatch/runtime';
import {
  Archive,
  DirectoryInUse,
  rejectedRow,
  requireCompleteCopy,
  SnapshotStore,
} from '@stallwatch/store';
import { openBackend, type Backend } from './backend.ts';
import { checkExposure, externalUrlOf, policyOf, sitesOf, type Config } from './config.ts';

export const SERVICES = ['collector', 'gateway', 'projector', 'alerter'] as const;
type Service = (typeof SERVICES)[number];

export interface Instance {
  config: Config;
  services: readonly Service[];
  /** The sources that this process polls. Default: all. */
  only?: string[];
  logger: Logger;
  onAlert: (change: AlertChange) => void;
  /** Called once everything has started, with the page's address. */
  onReady: (url: string) => void;
}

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
  await refuseMistakes(instance, backend);
  // Only a tick moves a site's wall clock. After a reboot, a poll ahead of it would be dated too early.
  for (const site of config.kafka ? [] : backend.context.sites)
    backend.context.append(site, [{ type: 'tick', upSince: Date.now() }]).catch(() => undefined);
  const folded = new Map<string, Site>();
  // A fold that follows Kafka may be far behind, and no guide to what a heartbeat repeats.
  const { port, run } = await listen(instance, backend, config.kafka ? new Map() : folded);
  const url = externalUrlOf({ ...config, listen: { ...config.listen, port } });
  instance.onReady(url);
  await together(
    [
      run,
      (stop) => collect({ watchers, log: backend.log, logger }, stop),
      (stop) => fold(instance, backend, { url, folded }, stop),
    ],
    signal,
  );
}

/** A wrong password, schema or topic stops us now. A server that is down may yet come back. */
async function refuseMistakes({ config, services }: Instance, { db, log }: Backend): Promise<void> {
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

/** The projector and the alerter, whichever of them this process runs. */
async function fold(
  { config, services, logger, onAlert }: Instance,
  { db, log, context }: Backend,
  { url, folded }: { url: string; folded: Map<string, Site> },
  signal: AbortSignal,
): Promise<void> {
  if (!services.includes('projector') && !services.includes('alerter')) return;
  const { watchdog, retention } = config;
  const { problems } = context;
  const tickEvery = Math.min(15 * SECOND, watchdog.after / 4, watchdog.interval / 2);
  const couriers = config.receivers.map((receiver) => new Courier(receiver, url));
  const shared = { db, log, logger, problems, couriers, tickEvery };
  const followers: Follower[] = [];
  const tasks: Task[] = [(stop) => announceProblems({ ...watchdog, ...shared }, stop)];

  // The alerter comes first, so that an event on which the rules throw never reaches the archive.
  if (services.includes('alerter')) {
    const alerter = new Alerter({
      ...shared,
      onAlert,
      policyFor: (site) => policyOf(config, site),
    });
    // On Kafka the projector never hears of an event on which only the rules throw.
    const setAside: Follower['setAside'] = (entry) => {
      if (!config.kafka || entry.type === 'gap') return;
      const [table, row] = rejectedRow(entry.position, entry, Date.now());
      db.insert(table, [row]).catch(() => undefined);
    };
    followers.push({
      name: alerter.name,
      attach: (site, saved) => alerter.attach(site, saved),
      setAside,
    });
    tasks.push((stop) => watchOver({ ...watchdog, ...shared }, () => alerter.flowedAt(), stop));
  }
  if (services.includes('projector')) {
    const stopping = new AbortController();
    const projector = new Projector({ ...shared, stopping: stopping.signal });
    followers.push(projector);
    tasks.push(
      (stop) => projector.run(stop),
      (stop) => keepHouse({ ...shared, retention }, stop),
      (stop) => watchForDamage(shared, stop),
      async (stop) => config.kafka && watchLog(shared, stop),
      (stop) => aborted(stop).then(() => stopping.abort()),
    );
  }

  const following = {
    ...shared,
    snapshots: new SnapshotStore(db),
    archive: new Archive(db),
    sites: sitesOf(config),
    folded,
    onOutOfStep: fullPollAsker(context),
  };
  // On Kafka each folds for itself, so that a database that is down holds up no alert.
  for (const group of config.kafka ? followers.map((follower) => [follower]) : [followers])
    tasks.push((stop) => follow({ ...following, followers: group }, stop));
  await together(tasks, signal).finally(() =>
    Promise.all(couriers.map((courier) => courier.close())),
  );
}

/** Asks a collector for a full poll. A backlog can hold many polls that are out of step, and one request does for all. */
function fullPollAsker(context: Backend['context']): Following['onOutOfStep'] {
  const asking = new Set<string>();
  return ({ site, source, writer, seq }) => {
    if (asking.has(writer)) return;
    asking.add(writer);
    // If this is lost too, the next poll brings another.
    void context
      .append(site, [{ type: 'full-poll-wanted', source, ignored: { writer, seq } }])
      .catch(() => undefined)
      .finally(() => asking.delete(writer));
  };
}
