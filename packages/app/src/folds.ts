import { Alerter, announceProblems, runWatchdog } from '@stallwatch/alerter';
import { SECOND, type Site } from '@stallwatch/core';
import { follow, type Follower, type FollowOptions, type RejectedEntry } from '@stallwatch/log';
import { Sender } from '@stallwatch/notify';
import { Projector, runHousekeeping, watchForDamage, watchLog } from '@stallwatch/projector';
import { aborted, runTasks, type Task } from '@stallwatch/runtime';
import { VENDORS } from '@stallwatch/sources';
import { Archive, rejectedRow, SnapshotStore, type Database } from '@stallwatch/store';
import type { Backend } from './backend.ts';
import { policyOf, sitesOf } from './config/index.ts';
import type { Instance } from './options.ts';

/** The projector and the alerter, whichever of them this process runs. */
export async function runFolds(
  { config, services, logger, onAlert }: Instance,
  { db, log, context }: Backend,
  { url, folded }: { url: string; folded: Map<string, Site> },
  signal: AbortSignal,
): Promise<void> {
  if (!services.includes('projector') && !services.includes('alerter')) return;
  const { watchdog, retention } = config;
  const { problems } = context;
  const tickEvery = Math.min(15 * SECOND, watchdog.after / 4, watchdog.interval / 2);
  const senders = config.receivers.map((receiver) => new Sender(receiver, url));
  const shared = { db, log, logger, problems, senders, tickEvery };
  const followers: Follower[] = [];
  const tasks: Task[] = [(stop) => announceProblems({ ...watchdog, ...shared }, stop)];

  // The alerter comes first, so that an event on which the rules throw never reaches the archive.
  if (services.includes('alerter')) {
    const alerter = new Alerter({
      ...shared,
      onAlert,
      policyFor: (site) => policyOf(config, site),
      // On Kafka the projector has a fold of its own, and never hears of an event on which only the rules throw.
      onSetAside: config.kafka && ((entry) => storeRejected(db, entry)),
    });
    followers.push(alerter);
    tasks.push((stop) =>
      runWatchdog({ ...watchdog, ...shared }, () => alerter.lastRoundTripAt(), stop),
    );
  }
  if (services.includes('projector')) {
    const stopping = new AbortController();
    const projector = new Projector({ ...shared, stopping: stopping.signal });
    followers.push(projector);
    tasks.push(
      (stop) => projector.run(stop),
      (stop) => runHousekeeping({ ...shared, retention }, stop),
      (stop) => watchForDamage(shared, stop),
      async (stop) => config.kafka && watchLog(shared, stop),
      (stop) => aborted(stop).then(() => stopping.abort()),
    );
  }

  const followOptions = {
    ...shared,
    snapshots: new SnapshotStore(db),
    archive: new Archive(db),
    vendors: VENDORS,
    sites: sitesOf(config),
    folded,
    onOutOfStep: fullPollRequester(context),
  };
  // On Kafka each follower has its own consumer group, so that a database outage delays no alert.
  for (const group of config.kafka ? followers.map((follower) => [follower]) : [followers])
    tasks.push((stop) => follow({ ...followOptions, followers: group }, stop));
  await runTasks(tasks, signal).finally(() => Promise.all(senders.map((sender) => sender.close())));
}

/** Asks a collector for a full poll. A backlog can hold many polls that are out of step, and one request does for all. */
function fullPollRequester(context: Backend['context']): FollowOptions['onOutOfStep'] {
  const requesting = new Set<string>();
  return ({ site, source, writer, seq }) => {
    if (requesting.has(writer)) return;
    requesting.add(writer);
    // If this is lost too, the next poll brings another.
    void context
      .append(site, [{ type: 'full-poll-wanted', source, ignored: { writer, seq } }])
      .catch(() => undefined)
      .finally(() => requesting.delete(writer));
  };
}

/** A failure is ignored: the event is still in the log, and the problem has been raised. */
function storeRejected(db: Database, entry: RejectedEntry): void {
  const [table, row] = rejectedRow(entry.position, entry, Date.now());
  db.insert(table, [row]).catch(() => undefined);
}
