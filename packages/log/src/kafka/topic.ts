import { setTimeout } from 'node:timers/promises';
import { UserError } from '@stallwatch/core';
import { RemoteError } from '@stallwatch/runtime';
import kafkajs, { type Admin } from 'kafkajs';
import type { KafkaClient } from './client.ts';
import type { KafkaConfig } from './config.ts';
import { findError, isTopicDenied } from './errors.ts';

export type TopicSettings = Partial<Record<keyof typeof SETTINGS | typeof MIN_IN_SYNC, string>>;

const SETTINGS = {
  // kafkajs reads no codec but gzip, whoever else may write to the topic.
  'compression.type': 'gzip',
  'cleanup.policy': 'delete',
  // Retention then goes by the broker's clock, and not by any producer's.
  'message.timestamp.type': 'LogAppendTime',
};
export const MIN_IN_SYNC = 'min.insync.replicas';
/** With fewer, the loss of one broker stops us or loses events. */
export const WANTED_REPLICAS = 3;
const READABLE = ['gzip', 'producer', 'uncompressed'];

/**
 * Creates the topic, or rejects an existing one whose settings would lose, reorder or hide events.
 * Returns its settings, if the account may read them.
 */
export async function ensureTopic(
  client: KafkaClient,
  config: KafkaConfig,
): Promise<TopicSettings | undefined> {
  const { topic, partitions } = config;
  const admin = client.kafka.admin();
  await admin.connect();
  if (!(await exists(admin, topic))) {
    const created = await create(admin, config);
    await awaitLeaders(client, topic);
    if (created) return SETTINGS;
  }

  const settings = await settingsOf(admin, topic);
  if (settings?.['cleanup.policy']?.includes('compact')) {
    throw new UserError(
      `The topic ${topic} is compacted, which would keep one event per site. Set its cleanup.policy to delete.`,
    );
  }
  const codec = settings?.['compression.type'];
  if (codec && !READABLE.includes(codec)) {
    throw new UserError(
      `The topic ${topic} is compressed with ${codec}, which stallwatch cannot read. Set its compression.type to gzip.`,
    );
  }
  if (settings?.['message.timestamp.type'] === 'CreateTime') {
    throw new UserError(
      `The topic ${topic} goes by its producers' clocks, so one that is wrong could make events expire early. Run this, with --command-config if Kafka needs a login. It keeps every record:\n  kafka-configs.sh --bootstrap-server ${config.brokers.join()} --alter --topic ${topic} --add-config message.timestamp.type=LogAppendTime`,
    );
  }
  const { topics } = await admin.fetchTopicMetadata({ topics: [topic] });
  const found = topics[0]?.partitions.length ?? 0;
  // A site's partition follows from `kafka.partitions` alone, so any that are added just stay empty.
  if (found < partitions) {
    throw new UserError(
      `The topic ${topic} has ${found} partitions, and \`kafka.partitions\` is ${partitions}. If stallwatch has never used it, set the key to match. Otherwise a change would reorder each site's events: stop all services, and set \`kafka.topic\` to a new name.`,
    );
  }
  return settings;
}

/** A topic that the account may not see counts as missing. Creating it then fails, and names the ACLs. */
const exists = (admin: Admin, topic: string): Promise<boolean> =>
  admin.fetchTopicMetadata({ topics: [topic] }).then(
    () => true,
    (error: unknown) => {
      if (findError(error, 'UNKNOWN_TOPIC_OR_PARTITION') ?? isTopicDenied(error)) return false;
      throw error;
    },
  );

/**
 * Returns false if the topic exists already. A failure is not a `UserError`, which would end
 * retries, because brokers may still be starting.
 */
async function create(admin: Admin, config: KafkaConfig): Promise<boolean> {
  const { brokers } = await admin.describeCluster();
  // The broker's own default is one replica, however many brokers there are.
  const {
    topic,
    partitions,
    replicationFactor = Math.min(WANTED_REPLICAS, brokers.length),
  } = config;
  const settings = { ...SETTINGS, ...(replicationFactor > 2 && { [MIN_IN_SYNC]: '2' }) };
  const configEntries = Object.entries(settings).map(([name, value]) => ({ name, value }));
  try {
    return await admin.createTopics({
      waitForLeaders: false,
      topics: [{ topic, numPartitions: partitions, replicationFactor, configEntries }],
    });
  } catch (error) {
    if (isTopicDenied(error)) {
      throw new RemoteError(
        `Kafka denies Create on the topic ${topic}, which is missing or hidden from this account.`,
        'Grant Read, Write and DescribeConfigs on it with kafka-acls.sh, and either grant Create or create it yourself.',
        { cause: error },
      );
    }
    const rejection = findError(error, 'KafkaJSCreateTopicError');
    if (!rejection) throw error;
    throw new RemoteError(
      `Kafka would not create the topic ${topic}: ${rejection.message}`,
      findError(error, 'INVALID_REPLICATION_FACTOR')
        ? 'Start the missing brokers, or lower `kafka.replicationFactor`.'
        : 'Change `kafka.partitions` or `kafka.replicationFactor` to suit, or create the topic yourself.',
      { cause: error },
    );
  }
}

/** The brokers learn of a new topic a moment after it is created. */
async function awaitLeaders(client: KafkaClient, topic: string): Promise<void> {
  for (;;) {
    try {
      await client.cluster(topic);
      return;
    } catch (error) {
      if (!findError(error, 'UNKNOWN_TOPIC_OR_PARTITION', 'LEADER_NOT_AVAILABLE')) throw error;
      await setTimeout(200);
    }
  }
}

async function settingsOf(admin: Admin, name: string): Promise<TopicSettings | undefined> {
  const type = kafkajs.ConfigResourceTypes.TOPIC;
  try {
    const { resources } = await admin.describeConfigs({
      includeSynonyms: false,
      resources: [{ type, name, configNames: [...Object.keys(SETTINGS), MIN_IN_SYNC] }],
    });
    const entries = resources[0]?.configEntries ?? [];
    return Object.fromEntries(entries.map((entry) => [entry.configName, entry.configValue]));
  } catch (error) {
    // The account may lack DescribeConfigs, and some Kafka-compatible services do not support it.
    if (findError(error, 'KafkaJSProtocolError', 'KafkaJSServerDoesNotSupportApiKey')) return;
    throw error;
  }
}
