import { randomUUID } from 'node:crypto';
import { problemsIn, Watcher } from '@stallwatch/collector';
import { count, formatDuration, groupBy, listOf, plain, UserError } from '@stallwatch/core';
import { examineKafkaLog } from '@stallwatch/log';
import { Courier, type ReceiverConfig } from '@stallwatch/notify';
import { describeFault, faultOf, shutdownSignal } from '@stallwatch/runtime';
import type { SourceConfig } from '@stallwatch/sources';
import { checkWritable, type Delivery } from '@stallwatch/store';
import { withApi } from '../api.ts';
import { hasData } from '../backend.ts';
import { externalUrlOf, loadConfig, sourcesOf, type Config, type ConfigFlags } from '../config.ts';
import { requireKnown } from '../names.ts';
import { localTime, paint, print, printJson, type Style } from '../terminal.ts';

interface Finding {
  subject: string;
  /** A note is worth knowing, and need not be wrong. */
  level: 'ok' | 'note' | 'problem';
  text: string;
}

const STYLES: Record<Finding['level'], Style> = { ok: 'green', note: 'yellow', problem: 'red' };

export async function doctor(
  names: string[],
  flags: ConfigFlags & { json?: boolean; notify?: boolean },
): Promise<number> {
  const config = await loadConfig(flags);
  // Receivers can be tried before there is anything to watch.
  const sources = sourcesOf(config, process.env, { required: config.receivers.length === 0 });
  requireKnown(
    'source or receiver',
    names,
    [...sources, ...config.receivers].map(({ name }) => name),
  );
  const chosen = ({ name }: { name: string }): boolean =>
    names.length === 0 || names.includes(name);
  const signal = shutdownSignal();

  const store = await examineStore(config, flags);
  const findings = [
    ...(
      await Promise.all(sources.filter(chosen).map((source) => examineSource(source, signal)))
    ).flat(),
    ...(names.length === 0 ? [...store.findings, ...(await examineKafka(config))] : []),
    ...(await Promise.all(
      config.receivers
        .filter(chosen)
        .map((receiver) =>
          flags.notify
            ? sendTest(receiver, config)
            : Promise.resolve(lastDelivery(receiver, store.deliveries)),
        ),
    )),
  ];
  if (sources.length === 0)
    findings.push({
      subject: 'sources',
      level: 'note',
      text: 'There are none. Add `sources` to the configuration.',
    });
  if (config.receivers.length === 0)
    findings.push({
      subject: 'receivers',
      level: 'note',
      text: 'There are none, so alerts are sent to nobody. Add `receivers` to the configuration.',
    });

  if (flags.json) printJson(findings);
  else
    for (const { subject, level, text } of findings)
      print(`${paint(STYLES[level], level.padEnd(8))}${paint('bold', subject)}: ${plain(text)}`);
  return findings.some(({ level }) => level === 'problem') ? 1 : 0;
}

async function examineSource(source: SourceConfig, signal: AbortSignal): Promise<Finding[]> {
  const finding =
    (level: Finding['level']) =>
    (text: string): Finding => ({ subject: source.name, level, text });
  try {
    const findings: Finding[] = [];
    for (const watcher of await Watcher.forAll([source], process.env)) {
      const poll = await watcher.poll(signal);
      const hidden = poll.fault ? [] : ((await watcher.client.diagnose?.(signal)) ?? []);
      await watcher.client.close();
      if (!poll.fault) {
        const { observed, coverage } = poll.reading;
        const kinds = [...groupBy(observed, ({ kind }) => kind)].map(([kind, some]) =>
          count(some.length, kind),
        );
        findings.push(
          finding('ok')(
            `Read ${listOf(kinds, 9) || 'nothing'} in ${poll.timing.tookMs < 1000 ? `${poll.timing.tookMs} ms` : formatDuration(poll.timing.tookMs)}.`,
          ),
        );
        if (coverage.seesAll === false) findings.push(finding('note')(watcher.type.limitedSight));
      }
      findings.push(...[...problemsIn(poll), ...hidden].map(finding('problem')));
    }
    return findings;
  } catch (error) {
    return [
      finding('problem')(
        error instanceof UserError ? error.message : describeFault(faultOf(error)),
      ),
    ];
  }
}

async function examineStore(
  config: Config,
  flags: ConfigFlags,
): Promise<{ findings: Finding[]; deliveries: Delivery[] }> {
  const subject = 'store';
  try {
    if (!hasData(config)) {
      checkWritable(config.dataDir);
      const text = `${config.dataDir} will be created by \`stallwatch run\`.`;
      return { findings: [{ subject, level: 'ok', text }], deliveries: [] };
    }
    return await withApi({ ...flags, dataDir: config.dataDir }, async (api) => {
      const findings = (await api('health')).items
        // Receivers have lines of their own.
        .filter((one) => !one.subject.startsWith('receiver '))
        .map(({ ongoing, ...one }): Finding => ({ ...one, level: ongoing ? 'problem' : 'note' }));
      if (findings.some((one) => one.subject === subject)) return { findings, deliveries: [] };
      const { to } = (await api('sources')).history;
      const text = to ? `The history goes up to ${localTime(to)}.` : 'It holds no history yet.';
      return {
        findings: [{ subject, level: 'ok', text }, ...findings],
        deliveries: (await api('deliveries')).items,
      };
    });
  } catch (error) {
    return {
      findings: [{ subject, level: 'problem', text: describeFault(faultOf(error)) }],
      deliveries: [],
    };
  }
}

async function examineKafka({ kafka }: Config): Promise<Finding[]> {
  if (!kafka) return [];
  const findings = await examineKafkaLog(kafka, ['projector', 'alerter']);
  return findings.map((finding) => ({ subject: 'kafka', ...finding }));
}

function lastDelivery({ name: subject }: ReceiverConfig, deliveries: Delivery[]): Finding {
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

async function sendTest(receiver: ReceiverConfig, config: Config): Promise<Finding> {
  const subject = receiver.name;
  const id = randomUUID();
  const courier = new Courier(receiver, externalUrlOf(config));
  const text = `This is a test from stallwatch doctor. Alerts for the receiver "${subject}" will arrive here.`;
  const outcome = await courier.send({
    id,
    key: id,
    kind: 'test',
    at: Date.now(),
    title: 'stallwatch test message',
    text,
  });
  await courier.close();
  return outcome.result === 'sent'
    ? { subject, level: 'ok', text: 'It took a test message.' }
    : { subject, level: 'problem', text: `The test message failed: ${outcome.error}` };
}
