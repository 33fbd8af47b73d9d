import type { Logger } from '@stallwatch/runtime';
import type { KafkaConfig } from './kafka/config.ts';
import type { KafkaDiagnosis } from './kafka/doctor.ts';
import type { Log } from './log.ts';

export { EmbeddedLog } from './embeddedLog.ts';
export { follow } from './fold/follow.ts';
export type { Follower, FollowOptions, SiteHandler } from './fold/follower.ts';
export { kafkaConfigSchema } from './kafka/config.ts';
export type { Log, LogEntry, RejectedEntry } from './log.ts';
export { catchPoison, withQuarantine, type Quarantine } from './fold/quarantine.ts';
export { checkSnapshot } from './fold/resume.ts';
export { SiteFold } from './fold/siteFold.ts';

export async function openKafkaLog(config: KafkaConfig, logger: Logger): Promise<Log> {
  const { KafkaLog } = await import('./kafka/log.ts');
  return new KafkaLog(config, logger);
}

/** Checks that the log can be written, and read as each of `groups`. */
export async function examineKafkaLog(
  config: KafkaConfig,
  groups: string[],
): Promise<KafkaDiagnosis[]> {
  return (await import('./kafka/doctor.ts')).examine(config, groups);
}
export { appenderFor, appendInTime } from './appender.ts';
export { WatchedLog } from './watchedLog.ts';
