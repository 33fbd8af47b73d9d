import {
  Alerter,
  announceProblems,
  LONGEST_TICK,
  runWatchdog,
  type Announcements,
} from '@stallwatch/alerter';
import type { Payload, Site } from '@stallwatch/core';
import { follow, type Follower, type FollowOptions, type RejectedEntry } from '@stallwatch/log';
import type { Sender } from '@stallwatch/notify';
import { Projector, runHousekeeping, watchForDamage, watchLog } from '@stallwatch/projector';
import type { Engine } from '@stallwatch/rules';
import { aborted, runTasks, TaskSlot, type Task } from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import { Archive, rejectedRow, SnapshotStore, type Database } from '@stallwatch/store';
import type { Backend } from './backend.ts';
import { policyOf, sitesOf, type Config } from './config/index.ts';
import type { Instance } from './options.ts';

/** What a reload can change. */
export interface FoldSettings {
  config: Config;
  senders: Sender[];
}

/** Filled with the sites whose state this process holds. */
interface Held {
  folded: Map<string, Site>;
  engines: Map<string, Engine>;
}

/** The projector and the alerter, whichever of them this process runs. */
export class Folds {
  readonly #announcements: Announcements = new Map();
  readonly #upkeep = new TaskSlot((stop) => this.#runUpkeep(stop));
  readonly #alerter: Alerter | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly backend: Backend & Held & Pick<FollowOptions, 'beforeLargePoll'>,
    private settings: FoldSettings,
  ) {
    const { config, services, logger, onAlert } = instance;
    const { db, log, context } = backend;
    // On Kafka the projector has a fold of its own, and never hears of an event on which only the rules throw.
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
      this.#upkeep.replace((stop) => this.#runUpkeep(stop)),
    ]);
    await Promise.all(old.senders.map((sender) => sender.close()));
  }

  async run(signal: AbortSignal): Promise<void> {
    const { config, services, logger } = this.instance;
    const { db, log, context } = this.backend;
    const shared = { db, log, logger, problems: context.problems };
    // The alerter comes first, so that an event on which the rules throw never reaches the archive.
    const followers: Follower[] = this.#alerter ? [this.#alerter] : [];
    const tasks: Task[] = [(stop) => this.#upkeep.run(stop)];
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
    if (followers.length === 0) return;

    const followOptions = {
      ...shared,
      snapshots: new SnapshotStore(db),
      archive: new Archive(db),
      vendors: VENDORS,
      sites: sitesOf(config),
      folded: this.backend.folded,
      beforeLargePoll: this.backend.beforeLargePoll,
      ...requesters(context),
    };
    // On Kafka each follower has its own consumer group, so that a database outage delays no alert.
    for (const group of config.kafka ? followers.map((follower) => [follower]) : [followers])
      tasks.push((stop) => follow({ ...followOptions, followers: group }, stop));
    await runTasks(tasks, signal).finally(() =>
      Promise.all(this.settings.senders.map((sender) => sender.close())),
    );
  }

  /** The notices of our own problems, and the watchdog. */
  #runUpkeep(signal: AbortSignal): Promise<void> {
    const { config, senders } = this.settings;
    const { log, context } = this.backend;
    const alerter = this.#alerter;
    const options = {
      ...config.watchdog,
      ...{ log, senders, logger: this.instance.logger, problems: context.problems },
      ...{ tickEvery: tickEveryOf(config), announcements: this.#announcements },
    };
    return runTasks(
      [
        (stop) => announceProblems(options, stop),
        async (stop) => alerter && runWatchdog(options, alerter, stop),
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

/** Ways for a fold to ask for what it lacks. A backlog can show the same lack many times, and one request does for all. */
function requesters(
  context: Backend['context'],
): Pick<FollowOptions, 'onOutOfStep' | 'onUnknownAgents'> {
  const requesting = new Set<string>();
  const request = (key: string, site: string, payload: Payload): void => {
    if (requesting.has(key)) return;
    requesting.add(key);
    // If this is lost too, the next poll or heartbeat brings another.
    void context
      .append(site, [payload])
      .catch(() => undefined)
      .finally(() => requesting.delete(key));
  };
  return {
    onOutOfStep: ({ site, source, writer, seq }) =>
      request(writer, site, { type: 'full-poll-wanted', source, ignored: { writer, seq } }),
    onUnknownAgents: (site, agents) => request(site, site, { type: 'heartbeats-wanted', agents }),
  };
}

/** A failure is ignored: the event is still in the log, and the problem has been raised. */
function storeRejected(db: Database, entry: RejectedEntry): void {
  const [table, row] = rejectedRow(entry.position, entry, Date.now());
  db.insert(table, [row]).catch(() => undefined);
}
