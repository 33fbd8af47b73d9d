import type { Logger } from '@stallwatch/runtime';
import type { KafkaConfig } from './kafkaConfig.ts';
import type { KafkaFinding } from './kafkaDoctor.ts';
import type { Log } from './log.ts';

export { EmbeddedLog } from './embeddedLog.ts';
export { follow } from './follow.ts';
export type { Follower, Following, SiteHandler } from './follower.ts';
export { kafkaConfigSchema } from './kafkaConfig.ts';
export type { Entry, Log } from './log.ts';
export { blaming, withQuarantine, type Quarantine } from './quarantine.ts';
export { checkSnapshot } from './resume.ts';
export { SiteFold } from './siteFold.ts';

export async function openKafkaLog(config: KafkaConfig, logger: Logger): Promise<Log> {
  const { KafkaLog } = await import('./kafkaLog.ts');
  return new KafkaLog(config, logger);
}

/** What stands in the way of writing the log, and of reading it as each of `groups`. */
export async function examineKafkaLog(
  config: KafkaConfig,
  groups: string[],
): Promise<KafkaFinding[]> {
  return (await import('./kafkaDoctor.ts')).examine(config, groups);
}
