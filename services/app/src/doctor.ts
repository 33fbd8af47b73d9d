import { randomUUID } from 'node:crypto';
import { isReceiverSubject } from '@stallwatch/alerter';
import { problemsIn, Watcher } from '@stallwatch/collector';
import { count, formatDuration, groupBy, listOf, localTime, UserError } from '@stallwatch/core';
import { examineKafkaLog } from '@stallwatch/log';
import { Sender, type ReceiverConfig } from '@stallwatch/notify';
import {
  describeError,
  describeRoute,
  routeOfKey,
  routeTo,
  type ProxyConfig,
  type Route,
} from '@stallwatch/runtime';
import type { SourceConfig } from '@stallwatch/sources';
import { isPushed } from '@stallwatch/sources/push';
import { checkWritable, loadEngine, type Delivery, type StatusRecord } from '@stallwatch/store';
import { hasData } from './backend.ts';
import { withClient } from './client.ts';
import { externalUrlOf, type Config, type ConfigFlags } from './config/index.ts';

export interface Diagnosis {
  subject: string;
  /** A note is worth knowing, and need not be wrong. */
  level: 'ok' | 'note' | 'problem';
  text: string;
}

interface DoctorOptions {
  config: Config;
  sources: SourceConfig[];
  flags: ConfigFlags & { notify?: boolean };
  /** The sources and receivers to try. Without any: all of them, the store, the log and the watchdog. */
  names: string[];
}

/** Tries what the services depend on, and says what is wrong. */
export async function diagnose(
  { config, sources, flags, names }: DoctorOptions,
  signal: AbortSignal,
): Promise<Diagnosis[]> {
  const chosen = ({ name }: { name: string }): boolean =>
    names.length === 0 || names.includes(name);

  const { watchdog } = config;
  const store = await examineStore(config, flags);
  const diagnoses = [
    ...(
      await Promise.all(
        sources
          .filter(chosen)
          .map(async (source) =>
            isPushed(source)
              ? [lastPush(source, config, store.sources)]
              : examineSource(source, signal),
          ),
      )
    ).flat(),
    ...(names.length === 0 ? [...store.diagnoses, ...(await examineKafka(config))] : []),
    ...(
      await Promise.all(
        config.receivers.filter(chosen).map(async (receiver) => [
          // Only a Slack bot has no `url`.
          outboundRoute(receiver.name, receiver.url ?? 'https://slack.com', receiver.proxy),
          flags.notify
            ? await sendTest(receiver, config)
            : lastDelivery(receiver, store.deliveries),
          ...(await examineAnswers(receiver, signal)),
        ]),
      )
    ).flat(),
    ...(names.length === 0 && watchdog.url
      ? [outboundRoute('watchdog', watchdog.url, watchdog.proxy)]
      : []),
  ];
  if (sources.length === 0)
    diagnoses.push({
      subject: 'sources',
      level: 'note',
      text: 'There are none. Add `sources` to the configuration.',
    });
  if (config.receivers.length === 0)
    diagnoses.push({
      subject: 'receivers',
      level: 'note',
      text: 'There are none, so alerts are sent to nobody. Add `receivers` to the configuration.',
    });
  return diagnoses;
}

const showRoute = (subject: string, route: Route): Diagnosis => ({
  subject,
  level: 'ok',
  text: `It is reached ${describeRoute(route)}.`,
});

/** The route of a receiver or the watchdog, to which the environment's proxy applies. */
function outboundRoute(subject: string, url: string, proxy: ProxyConfig | undefined): Diagnosis {
  try {
    return showRoute(subject, routeTo(new URL(url), { proxy, useEnvProxy: true }));
  } catch (error) {
    return { subject, level: 'problem', text: describeError(error) };
  }
}

async function examineSource(source: SourceConfig, signal: AbortSignal): Promise<Diagnosis[]> {
  const diagnosis =
    (level: Diagnosis['level']) =>
    (text: string): Diagnosis => ({ subject: source.name, level, text });
  const route = source.type === 'custom' ? [] : [showRoute(source.name, routeOfKey(source.proxy))];
  try {
    const diagnoses = [...route];
    for (const watcher of await Watcher.forAll([source], process.env)) {
      const poll = await watcher.sample(signal);
      const hidden = poll.fault ? [] : ((await watcher.client.diagnose?.(signal)) ?? []);
      const unseen = watcher.client.unseen?.() ?? [];
      await watcher.client.close();
      if (!poll.fault) {
        const { observed, coverage } = poll.reading;
        const kinds = [...groupBy(observed, ({ kind }) => kind)].map(([kind, some]) =>
          count(some.length, kind),
        );
        diagnoses.push(
          diagnosis('ok')(
            `Read ${listOf(kinds, 9) || 'nothing'}${watcher.client.sample ? ', as a sample,' : ''} in ${poll.timing.tookMs < 1000 ? `${poll.timing.tookMs} ms` : formatDuration(poll.timing.tookMs)}.`,
          ),
        );
        if (coverage.seesAll === false)
          diagnoses.push(diagnosis('note')(watcher.type.limitedAccountHint));
        diagnoses.push(...unseen.map(diagnosis('note')));
      }
      diagnoses.push(...[...problemsIn(poll), ...hidden].map(diagnosis('problem')));
    }
    return diagnoses;
  } catch (error) {
    return [
      ...route,
      diagnosis('problem')(error instanceof UserError ? error.message : describeError(error)),
    ];
  }
}

/** A pushed source cannot be tried, so this tells what the store knows of it. */
function lastPush(
  { name: subject }: SourceConfig,
  config: Config,
  sources: StatusRecord[] = [],
): Diagnosis {
  const { phase = 'unknown', message } = sources.find(({ name }) => name === subject) ?? {};
  const how = `The whole list goes to PUT ${externalUrlOf(config)}/v1/sources/${subject}/records, with the source's \`token\`.`;
  if (phase === 'unknown') return { subject, level: 'note', text: `No push is known yet. ${how}` };
  return message
    ? { subject, level: 'problem', text: `${message}. ${how}` }
    : { subject, level: 'ok', text: 'Its last push was in time, and had no bad record.' };
}

async function examineStore(
  config: Config,
  flags: ConfigFlags,
): Promise<{ diagnoses: Diagnosis[]; deliveries: Delivery[]; sources?: StatusRecord[] }> {
  const subject = 'store';
  try {
    if (!hasData(config)) {
      checkWritable(config.dataDir);
      await loadEngine();
      const text = `${config.dataDir} will be created by \`stallwatch run\`.`;
      return { diagnoses: [{ subject, level: 'ok', text }], deliveries: [] };
    }
    return await withClient({ ...flags, dataDir: config.dataDir }, async (api) => {
      const diagnoses = (await api('health')).items
        // Receivers have lines of their own.
        .filter((one) => !isReceiverSubject(one.subject))
        .map(({ ongoing, ...one }): Diagnosis => ({ ...one, level: ongoing ? 'problem' : 'note' }));
      if (diagnoses.some((one) => one.subject === subject)) return { diagnoses, deliveries: [] };
      const {
        history: { to },
        items: sources,
      } = await api('sources');
      const text = to ? `The history goes up to ${localTime(to)}.` : 'It holds no history yet.';
      return {
        diagnoses: [{ subject, level: 'ok', text }, ...diagnoses],
        deliveries: (await api('deliveries')).items,
        sources,
      };
    });
  } catch (error) {
    return {
      diagnoses: [{ subject, level: 'problem', text: describeError(error) }],
      deliveries: [],
    };
  }
}

async function examineKafka({ kafka }: Config): Promise<Diagnosis[]> {
  if (!kafka) return [];
  const diagnoses = await examineKafkaLog(kafka, ['projector', 'alerter']);
  return diagnoses.map((diagnosis) => ({ subject: 'kafka', ...diagnosis }));
}

function lastDelivery({ name: subject }: ReceiverConfig, deliveries: Delivery[]): Diagnosis {
  const last = deliveries.find(({ actor }) => actor === subject);
  if (!last)
    return {
      subject,
      level: 'note',
      text: 'Nothing has been delivered to it yet. `stallwatch doctor --notify` sends a test.',
    };
  if (last.failingSince)
    return {
      subject,
      level: 'problem',
      text: `It has been failing since ${localTime(last.failingSince)}, with ${count(last.waiting, 'alert')} waiting: ${last.detail}`,
    };
  return last.type === 'refused'
    ? {
        subject,
        level: 'problem',
        text: `It refused the last notification, at ${localTime(last.at)} (${last.detail})`,
      }
    : { subject, level: 'ok', text: `It took the last notification, at ${localTime(last.at)}.` };
}

/** Tries the credential by which acks or clicks come back from a receiver, if it has one. */
async function examineAnswers(receiver: ReceiverConfig, signal: AbortSignal): Promise<Diagnosis[]> {
  const subject = receiver.name;
  let sender;
  try {
    sender = new Sender(receiver, '');
    const text = await sender.answers?.check(signal);
    return text ? [{ subject, level: 'ok', text }] : [];
  } catch (error) {
    return [{ subject, level: 'problem', text: describeError(error) }];
  } finally {
    await sender?.close();
  }
}

async function sendTest(receiver: ReceiverConfig, config: Config): Promise<Diagnosis> {
  const subject = receiver.name;
  const id = randomUUID();
  const sender = new Sender(receiver, externalUrlOf(config));
  const text = `This is a test from stallwatch doctor. Alerts for the receiver "${subject}" will arrive here.`;
  const outcome = await sender.send({
    id,
    key: id,
    kind: 'test',
    at: Date.now(),
    title: 'stallwatch test message',
    text,
  });
  await sender.close();
  return outcome.result === 'sent'
    ? { subject, level: 'ok', text: 'It took a test message.' }
    : { subject, level: 'problem', text: `The test message failed: ${outcome.error}` };
}
