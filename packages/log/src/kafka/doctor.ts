import { count } from '@stallwatch/core';
import { createLogger, describeFault, faultOf } from '@stallwatch/runtime';
import type { Broker, Cluster } from 'kafkajs';
import { KafkaClient } from './client.ts';
import { groupIdOf, type KafkaConfig } from './config.ts';
import { explain, findError, type Attempt } from './errors.ts';
import { Fetcher, type PartitionOffset } from './fetch.ts';
import { ensureTopic, MIN_IN_SYNC, WANTED_REPLICAS, type TopicSettings } from './topic.ts';

export interface KafkaDiagnosis {
  level: 'ok' | 'note' | 'problem';
  text: string;
}

/** kafkajs's types leave this out. */
interface Member {
  heartbeat(request: {
    groupId: string;
    groupGenerationId: number;
    memberId: string;
  }): Promise<unknown>;
}

const NO_SUCH_PARTITION = 2 ** 31 - 1;

/** Tries all that the services do, without writing an event or disturbing a group. */
export async function examine(config: KafkaConfig, groups: string[]): Promise<KafkaDiagnosis[]> {
  const { topic } = config;
  const problems = new Set<string>();
  async function check<T>(attempt: Attempt, work: (client: KafkaClient) => Promise<T>) {
    try {
      return await new KafkaClient(config, createLogger('silent')).once(work);
    } catch (error) {
      problems.add(describeFault(faultOf(explain(error, config, attempt))));
      return undefined;
    }
  }

  const found = await check({ operation: 'Describe' }, async (client) => {
    const settings = await ensureTopic(client, config);
    return { settings, replicas: examineReplicas(await client.cluster(topic), config, settings) };
  });
  if (found) {
    const groupIds = groups.map((group) => groupIdOf(config, group));
    const checks: [Attempt, (cluster: Cluster) => Promise<void>][] = [
      [{ operation: 'Write' }, (cluster) => tryWriting(cluster, topic)],
      [{ operation: 'Read' }, (cluster) => tryReading(cluster, topic, groupIds)],
    ];
    for (const group of groupIds)
      checks.push([{ operation: 'Read', group }, (cluster) => tryGroup(cluster, group)]);
    for (const [attempt, work] of checks)
      await check(attempt, async (client) => work(await client.cluster(topic)));
  }
  const diagnoses = [...problems].map((text): KafkaDiagnosis => ({ level: 'problem', text }));
  diagnoses.push(...(found?.replicas ?? []));
  if (diagnoses.every(({ level }) => level !== 'problem'))
    diagnoses.unshift({ level: 'ok', text: `The topic ${topic} is there.` });
  if (found && !found.settings)
    diagnoses.push({
      level: 'note',
      text: `The settings of the topic ${topic} cannot be checked. Grant DescribeConfigs on it, or make sure that it has cleanup.policy=delete, compression.type=gzip and message.timestamp.type=LogAppendTime.`,
    });
  return diagnoses;
}

/** Counts the replicas in sync, since `tryWriting` passes even while Kafka has too few to take a real write. */
function examineReplicas(
  cluster: Cluster,
  { topic, partitions }: KafkaConfig,
  settings: TopicSettings | undefined,
): KafkaDiagnosis[] {
  const all = cluster.findTopicPartitionMetadata(topic);
  const used = all.filter(({ partitionId }) => partitionId < partitions);
  const needed = Number(settings?.[MIN_IN_SYNC] ?? 1);
  const refusing = used.filter(({ isr }) => isr.length < needed);
  const lagging = used.filter(({ isr, replicas }) => isr.length < replicas.length);
  const replicas = Math.min(...used.map((one) => one.replicas.length));
  const brokers = cluster.getNodeIds().length;
  const diagnoses: KafkaDiagnosis[] = [];
  const add = (level: KafkaDiagnosis['level'], text: string): void =>
    void diagnoses.push({ level, text: `The topic ${topic} ${text}` });

  if (refusing.length > 0)
    add(
      'problem',
      `has ${count(refusing.length, 'partition')} with fewer replicas in sync than its ${MIN_IN_SYNC} of ${needed}, for which Kafka refuses events. Bring back the brokers that are down, or add replicas.`,
    );
  else if (lagging.length > 0)
    add(
      'note',
      `has ${count(lagging.length, 'partition')} with a replica that is not in sync. Check that all brokers are up.`,
    );
  if (replicas < Math.min(WANTED_REPLICAS, brokers))
    add(
      'note',
      `has ${count(replicas, 'replica')} on ${brokers} brokers, so losing one can stop stallwatch. Add replicas with kafka-reassign-partitions.sh.`,
    );
  if (all.length > partitions)
    add(
      'note',
      `has ${all.length} partitions, of which stallwatch uses the first ${partitions}. Leave \`kafka.partitions\` as it is.`,
    );
  return diagnoses;
}

const anyBroker = (cluster: Cluster): Promise<Broker> =>
  cluster.findBroker({ nodeId: String(cluster.getNodeIds()[0]) });

/**
 * Writes to a partition that does not exist. Kafka checks the ACL first, so this tests it and
 * stores nothing.
 */
async function tryWriting(cluster: Cluster, topic: string): Promise<void> {
  const partitions = [{ partition: NO_SUCH_PARTITION, messages: [{ value: '' }] }];
  try {
    await (await anyBroker(cluster)).produce({ topicData: [{ topic, partitions }] });
  } catch (error) {
    if (!findError(error, 'UNKNOWN_TOPIC_OR_PARTITION')) throw error;
  }
}

/**
 * Sends a heartbeat as an unknown member. Kafka checks the ACL first, so any other error means that
 * access is allowed.
 */
async function tryGroup(cluster: Cluster, groupId: string): Promise<void> {
  const broker = (await anyBroker(cluster)) as Broker & Member;
  try {
    await broker.heartbeat({ groupId, groupGenerationId: -1, memberId: 'stallwatch-doctor' });
  } catch (error) {
    const isAnswer = findError(error, 'KafkaJSProtocolError');
    if (!isAnswer || findError(error, 'GROUP_AUTHORIZATION_FAILED')) throw error;
  }
}

/**
 * Reads the newest records, and those at each group's offset, where an unreadable one would block
 * it.
 */
async function tryReading(cluster: Cluster, topic: string, groupIds: string[]): Promise<void> {
  const fetcher = new Fetcher(cluster, topic);
  // This tries the ACL even if the topic is empty.
  await fetcher.read(await fetcher.offsets([0], 'end'));
  const newest = await fetcher.newest();
  if (newest.length === 0) return;
  await fetcher.read(newest);
  for (const groupId of groupIds) {
    // If the group's offsets cannot be read, `tryGroup` reports why.
    const committed = await offsetsOf(cluster, topic, groupId, newest).catch(() => undefined);
    if (!committed) continue;
    const offsets = newest.map(({ partition, start, offset }) => ({
      partition,
      offset: Math.min(offset, Math.max(start, committed.get(partition) ?? start)),
    }));
    await fetcher.read(offsets);
  }
}

async function offsetsOf(
  cluster: Cluster,
  topic: string,
  groupId: string,
  offsets: PartitionOffset[],
): Promise<Map<number, number>> {
  const coordinator = await cluster.findGroupCoordinator({ groupId });
  const { responses } = (await coordinator.offsetFetch({
    groupId,
    topics: [{ topic, partitions: offsets.map(({ partition }) => ({ partition, offset: '' })) }],
  })) as { responses: { partitions: { partition: number; offset: string }[] }[] };
  const partitions = responses[0]?.partitions ?? [];
  return new Map(partitions.map(({ partition, offset }) => [partition, Number(offset)]));
}
