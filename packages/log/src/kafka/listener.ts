import { listOf, parseEvent, SECOND, type Event } from '@stallwatch/core';
import {
  aborted,
  backoff,
  describeFault,
  faultOf,
  tryParseTrustedJson,
  pause,
  unlessAborted,
  type Logger,
} from '@stallwatch/runtime';
import type { ListenOptions } from '../log.ts';
import { KafkaClient } from './client.ts';
import type { KafkaConfig } from './config.ts';
import { explain } from './errors.ts';
import { Fetcher, type FetchedRecord, type PartitionOffset } from './fetch.ts';

const LONG_POLL = 10 * SECOND;

interface Options extends Omit<ListenOptions, 'sites'> {
  config: KafkaConfig;
  logger: Logger;
  partitions: number[];
  /** Creates or checks the topic. */
  prepare: () => Promise<unknown>;
  onEvent: (event: Event) => void;
}

/** Follows the end of some partitions for events of some types. After a failure it skips to the end. */
export async function listenTo(options: Options, signal: AbortSignal): Promise<void> {
  const { config, logger, partitions, types, onEvent, onLapse } = options;
  if (partitions.length === 0) return aborted(signal);
  // Nearly all records are of other types, and a search costs far less than parsing.
  const marks = types.map((type) => Buffer.from(JSON.stringify(type)));
  let failures = 0;
  const onRecord = ({ value }: FetchedRecord): void => {
    failures = 0;
    if (signal.aborted || !value || !marks.some((mark) => value.includes(mark))) return;
    const { data: event } = parseEvent(tryParseTrustedJson(value.toString()));
    if (event) onEvent(event);
  };
  const onError = (error: unknown): void => {
    onLapse?.();
    if (signal.aborted || ++failures > 1) return;
    const reason = describeFault(faultOf(explain(error, config, { operation: 'Read' })));
    logger.warn({}, `Cannot listen for ${listOf(types)} events, trying again: ${reason}`);
  };

  while (!signal.aborted) {
    try {
      const client = new KafkaClient(config, logger);
      await unlessAborted(tail(client, options, onRecord), signal).finally(() => client.close());
    } catch (error) {
      onError(error);
    }
    await pause(backoff(failures), signal);
  }
}

async function tail(
  client: KafkaClient,
  { config: { topic }, partitions, prepare }: Options,
  onRecord: (record: FetchedRecord) => void,
): Promise<void> {
  await prepare();
  const fetcher = new Fetcher(await client.cluster(topic), topic);
  const follow = async (offsets: PartitionOffset[]): Promise<void> => {
    while (!client.closed) {
      const records = await fetcher.fetch(offsets, LONG_POLL);
      for (const next of offsets) {
        const last = records.findLast(({ partition }) => partition === next.partition);
        if (last) next.offset = last.offset + 1;
      }
      records.forEach(onRecord);
    }
  };
  await Promise.all(fetcher.byLeader(await fetcher.offsets(partitions, 'end')).map(follow));
}
