import {
  loadConfig,
  pushReaderOf,
  runInstance,
  SERVICES,
  sourcesOf,
  tuningOf,
  type Config,
  type ConfigFlags,
} from '@stallwatch/app';
import { pollOnce, problemsIn, Watcher } from '@stallwatch/collector';
import { endingOf, groupBy, listOf, UserError, type AlertChange } from '@stallwatch/core';
import { forecast } from '@stallwatch/review';
import {
  catchHangups,
  createLogger,
  shutdownSignal,
  type Environment,
  type Logger,
} from '@stallwatch/runtime';
import { printAlerts } from '../alertText.ts';
import { requireKnown } from '../names.ts';
import type { FormatFlags } from '../table.ts';
import { printNote } from '../terminal.ts';

type Flags = ConfigFlags & FormatFlags & { dryRun?: boolean; source?: string[] };

export async function run(names: string[], flags: Flags): Promise<void> {
  const signal = shutdownSignal();
  const onReloadRequest = flags.dryRun ? undefined : catchHangups();
  const load = async (env: Environment): Promise<Config> => {
    const loaded = await loadConfig(flags, { env });
    const sources = sourcesOf(loaded, env);
    requireKnown(
      'source',
      flags.source ?? [],
      sources.map(({ name }) => name),
    );
    return { ...loaded, sources };
  };
  const config = await load(process.env);
  requireKnown('service', names, SERVICES);
  if (flags.dryRun) return dryRun(config, flags, signal);

  const services = SERVICES.filter((service) => names.length === 0 || names.includes(service));
  if (!config.kafka && (services.length < SERVICES.length || flags.source)) {
    throw new UserError(
      'Without Kafka the services share one process. Run them all with `stallwatch run`, or set `kafka.brokers`.',
    );
  }
  const logger = createLogger(config.logLevel);
  const onReady = (url: string): void => {
    logger.info(
      services.includes('gateway') ? { url } : {},
      `Running ${listOf(services)} on ${config.kafka ? 'Kafka' : config.clickhouse ? 'ClickHouse' : config.dataDir}`,
    );
    if (services.includes('alerter') && config.receivers.length === 0)
      logger.warn({}, 'Alerts will be sent to nobody. Add `receivers` to the configuration');
  };
  await runInstance(
    {
      config,
      services,
      only: flags.source,
      load,
      onReloadRequest,
      logger,
      onReady,
      onAlert: (change) => logAlert(logger, change),
    },
    signal,
  );
  logger.info({}, 'Stopped');
}

function logAlert(logger: Logger, { alert, revision }: AlertChange): void {
  const { id, rule, endReason, summary } = alert;
  if (endReason)
    logger.info(
      { alert: id, rule },
      `Alert on ${alert.subject.name} ${endingOf(alert) ?? endReason}`,
    );
  else if (revision === 1) logger.warn({ alert: id, rule }, summary);
}

async function dryRun(config: Config, flags: Flags, signal: AbortSignal): Promise<void> {
  const sources = (config.sources ?? []).filter(({ name }) => flags.source?.includes(name) ?? true);
  const watchers = await Watcher.forAll(sources, process.env, {
    ...config,
    readPush: pushReaderOf(config),
  });
  const polls = await pollOnce(watchers, signal, (watcher, progress) =>
    printNote(`${watcher.config.name}: ${progress}`),
  ).finally(() => Promise.all(watchers.map(({ client }) => client.close())));
  if (signal.aborted) return;
  for (const { watcher, poll } of polls)
    for (const problem of problemsIn(poll)) printNote(`${watcher.config.name}: ${problem}`);

  const alerts = [...groupBy(polls, ({ watcher }) => watcher.config.site)].flatMap(
    ([site, some]) => {
      const results = some.map(
        ({
          watcher: {
            config: { name },
            type,
          },
          poll,
        }) => ({ name, type, ...(poll.fault ? { fault: poll.fault } : { reading: poll.reading }) }),
      );
      return forecast(results, { site, policy: tuningOf(config), at: Date.now() }).alerts;
    },
  );
  printAlerts(alerts, { flags, times: false, empty: 'Nothing would fire.' });
}
