import { join } from 'node:path';
import {
  Alerter,
  LONGEST_TICK,
  NoticeBook,
  Notices,
  runWatchdog,
  takeClicks,
} from '@stallwatch/alerter';
import type { Payload, Site } from '@stallwatch/core';
import { follow, type Follower, type FollowOptions, type RejectedEntry } from '@stallwatch/log';
import type { Click, Sender } from '@stallwatch/notify';
import { Projector, runHousekeeping, watchForDamage, watchLog } from '@stallwatch/projector';
import type { Engine } from '@stallwatch/rules';
import {
  aborted,
  describeError,
  monotonic,
  retry,
  runTasks,
  TaskSlot,
  type Task,
} from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import { Archive, rejectedRow, SnapshotStore, type Database } from '@stallwatch/store';
import type { Backend } from './backend.ts';
import { actOn } from './clicks.ts';
import { policyOf, sitesOf, type Config } from './config/index.ts';
import type { Instance } from './options.ts';

/** What a reload can change. */
export interface FoldSettings {
  config: Config;
  senders: Sender[];
}

/** Maps that the folds fill in, with each site that this process follows. The gateway reads them. */
interface FollowedSites {
  folded: Map<string, Site>;
  engines: Map<string, Engine>;
}

/**
 * Runs the projector and the alerter, if this process has them. In every process it also runs the
 * watchdog, and sends the notices of stallwatch's own problems.
 */
export class Folds {
  readonly #book: NoticeBook;
  readonly #startedAt = monotonic();
  readonly #logUse = { at: this.#startedAt };
  readonly #selfWatch = new TaskSlot((stop) => this.#runSelfWatch(stop));
  readonly #buttons = new TaskSlot((stop) => this.#takeClicks(stop));
  readonly #alerter: Alerter | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly backend: Backend & FollowedSites,
    private settings: FoldSettings,
  ) {
    const { config, services, logger, onAlert } = instance;
    const { db, log, context } = backend;
    // Several processes of a cluster may share a data directory, but not an address.
    const name = `${services.join('-')}-${config.listen.port}.json`;
    this.#book = new NoticeBook(join(config.dataDir, 'notices', name), logger);
    // An event on which a rule throws is stored as rejected by the projector, if it shares the
    // alerter's fold. On Kafka it has a fold of its own and never learns of that, so the alerter
    // stores it.
    const onSetAside = config.kafka && ((entry: RejectedEntry) => storeRejected(db, entry));
    const options = {
      log,
      logger,
      problems: context.problems,
      engines: backend.engines,
      onAlert,
      onSetAside,
    };
    if (services.includes('alerter'))
      this.#alerter = new Alerter(options, alerterSettings(settings));
  }

  /** The folds themselves go on, so no deadline or queued message is lost. */
  async reconfigure(settings: FoldSettings): Promise<void> {
    const old = this.settings;
    this.settings = settings;
    await Promise.all([
      this.#alerter?.reconfigure(alerterSettings(settings)),
      this.#selfWatch.replace((stop) => this.#runSelfWatch(stop)),
      this.#buttons.replace((stop) => this.#takeClicks(stop)),
    ]);
    await Promise.all(old.senders.map((sender) => sender.close()));
  }

  async run(signal: AbortSignal): Promise<void> {
    const { config, services, logger } = this.instance;
    const { db, log, context } = this.backend;
    const shared = { db, log, logger, problems: context.problems };
    // The alerter comes first, so that an event on which the rules throw never reaches the archive.
    const followers: Follower[] = this.#alerter ? [this.#alerter] : [];
    const tasks: Task[] = [(stop) => this.#selfWatch.run(stop)];
    if (this.#alerter) tasks.push((stop) => this.#buttons.run(stop));
    if (services.includes('projector')) {
      const stopping = new AbortController();
      const projector = new Projector({ ...shared, stopping: stopping.signal });
      followers.push(projector);
      tasks.push(
        (stop) => projector.run(stop),
        (stop) =>
          runHousekeeping({ ...shared, retention: () => this.settings.config.retention }, stop),
        (stop) => watchForDamage(shared, stop),
        async (stop) =>
          config.kafka && watchLog({ ...shared, tickEvery: tickEveryOf(config) }, stop),
        (stop) => aborted(stop).then(() => stopping.abort()),
      );
    }

    const followOptions = {
      ...shared,
      snapshots: new SnapshotStore(db),
      archive: new Archive(db),
      vendors: VENDORS,
      sites: sitesOf(config),
      folded: this.backend.folded,
      ...resendRequests(context),
    };
    const askForState = (site: string, stop: AbortSignal): Promise<void> =>
      retry(() => context.append(site, [{ type: 'state-wanted' }]), {
        signal: stop,
        onError: (error) =>
          logger.warn(
            { site },
            `Cannot ask the alerter for its state, trying again: ${describeError(error)}`,
          ),
      });
    // On Kafka each follower has its own consumer group, so that a database outage delays no alert.
    for (const group of config.kafka ? followers.map((follower) => [follower]) : [followers]) {
      const onGap = group.some((one) => one === this.#alerter) ? undefined : askForState;
      tasks.push((stop) => follow({ ...followOptions, followers: group, onGap }, stop));
    }
    await runTasks(tasks, signal).finally(() =>
      Promise.all(this.settings.senders.map((sender) => sender.close())),
    );
  }

  #takeClicks(signal: AbortSignal): Promise<void> {
    const { context } = this.backend;
    const act = (click: Click) => actOn(click, context);
    const options = { act, logger: this.instance.logger, problems: context.problems };
    return takeClicks(this.settings.senders, options, signal);
  }

  /** The notices of our own problems, and the watchdog. */
  #runSelfWatch(signal: AbortSignal): Promise<void> {
    const { config, senders } = this.settings;
    const { log, context } = this.backend;
    const { services } = this.instance;
    // A projector that runs alone never writes to the log, so it needs no watchdog: `watchLog` checks its reads.
    const writes = services.some((service) => service !== 'projector');
    const options = {
      ...config.watchdog,
      ...{ log, logger: this.instance.logger, problems: context.problems },
      ...{ tickEvery: tickEveryOf(config), book: this.#book, startedAt: this.#startedAt },
      ...{ services, logUse: this.#logUse },
    };
    return runTasks(
      [
        ...senders.map((sender) => (stop: AbortSignal) => new Notices(sender, options).run(stop)),
        async (stop) => (writes ? runWatchdog(options, this.#alerter, stop) : undefined),
      ],
      signal,
    );
  }
}

const tickEveryOf = ({ watchdog }: Config): number =>
  Math.min(LONGEST_TICK, watchdog.after / 4, watchdog.interval / 2);

const alerterSettings = ({ config, senders }: FoldSettings) => ({
  senders,
  tickEvery: tickEveryOf(config),
  policyFor: (site: string) => policyOf(config, site),
});

/**
 * Callbacks by which a fold asks a collector for a full poll, or gateways for full heartbeats.
 * Working through a backlog can meet the same lack many times, so only one request is in flight for
 * each.
 */
function resendRequests(
  context: Backend['context'],
): Pick<FollowOptions, 'onOutOfStep' | 'onHeartbeatsWanted'> {
  const requesting = new Set<string>();
  const request = (key: string, site: string, payload: Payload): void => {
    if (requesting.has(key)) return;
    requesting.add(key);
    // If the request is lost, the next poll or heartbeat shows the same lack, and we ask again.
    void context
      .append(site, [payload])
      .catch(() => undefined)
      .finally(() => requesting.delete(key));
  };
  return {
    onOutOfStep: ({ site, source, writer, seq }) =>
      request(writer, site, { type: 'full-poll-wanted', source, ignored: { writer, seq } }),
    onHeartbeatsWanted: (site, wanted) =>
      request(site, site, { type: 'heartbeats-wanted', ...wanted }),
  };
}

/** A failure is ignored: the event is still in the log, and the problem has been raised. */
function storeRejected(db: Database, entry: RejectedEntry): void {
  const [table, row] = rejectedRow(entry.position, entry, Date.now());
  db.insert(table, [row]).catch(() => undefined);
}
