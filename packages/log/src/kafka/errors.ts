import { messageOf, UserError } from '@stallwatch/core';
import { RemoteError } from '@stallwatch/runtime';
import type { KafkaConfig } from './config.ts';

const ADVICE = {
  INCONSISTENT_GROUP_PROTOCOL:
    'Another program is in its consumer group, such as stallwatch 0.1. Stop that one.',
  INVALID_TIMESTAMP:
    "Set the topic's message.timestamp.type to LogAppendTime, and check this machine's clock.",
  INVALID_SESSION_TIMEOUT:
    "Set `kafka.sessionTimeout` between the broker's group.min.session.timeout.ms and group.max.session.timeout.ms.",
  NOT_ENOUGH_REPLICAS:
    "Bring back the brokers that are down, or lower the topic's min.insync.replicas.",
  MESSAGE_TOO_LARGE: "Raise the topic's max.message.bytes to Kafka's default, 1048588.",
  UNKNOWN_TOPIC_OR_PARTITION: 'If the topic was deleted, create it again or restart stallwatch.',
};

/** An error and all that it wraps, outermost first. */
function chainOf(error: unknown): Error[] {
  if (!(error instanceof Error)) return [];
  const parts = 'errors' in error && Array.isArray(error.errors) ? (error.errors as unknown[]) : [];
  return [error, ...[error.cause, ...parts].flatMap(chainOf)];
}

/** Finds an error by Kafka's name for its code, or by the name of kafkajs's class. */
export const findError = (error: unknown, ...types: string[]): Error | undefined =>
  chainOf(error).find((one) =>
    types.some((type) => type === one.name || ('type' in one && type === one.type)),
  );

const isUnreadable = (error: unknown): boolean =>
  findError(error, 'KafkaJSNotImplemented', 'UNSUPPORTED_COMPRESSION_TYPE') !== undefined;

export const isTopicDenied = (error: unknown): boolean =>
  findError(error, 'TOPIC_AUTHORIZATION_FAILED') !== undefined;

/**
 * kafkajs reports a connection lost during SASL as an authentication error, and keeps only the
 * original's message. Text is the only way to tell the two apart.
 */
const isLoginRefused = (error: unknown): boolean =>
  findError(error, 'KafkaJSSASLAuthenticationError', 'UNSUPPORTED_SASL_MECHANISM') !== undefined &&
  !/Closed connection|Connection error|Not connected|timed out/.test(messageOf(error));

/** What was being tried, since Kafka does not say which ACL is missing. */
export interface Attempt {
  operation: 'Describe' | 'Read' | 'Write';
  group?: string;
}

/**
 * Translates a kafkajs error for the operator. A missing ACL is not a `UserError`, which would end
 * retries, because it can be granted while we run.
 */
export function explain(error: unknown, config: KafkaConfig, { operation, group }: Attempt): Error {
  if (error instanceof UserError || error instanceof RemoteError) return error;
  const options = { cause: error };
  const { brokers, topic, sasl } = config;
  if (isLoginRefused(error)) {
    return new UserError(
      'Kafka refused the login. Check `mechanism`, `username` and `password` under `kafka.sasl`.',
      options,
    );
  }
  const denied = (needed: string, kind: string, name: string): Error =>
    new RemoteError(
      `Kafka denies ${needed} on the ${kind} ${name}.`,
      `Grant it with kafka-acls.sh --add --allow-principal User:${sasl?.username ?? 'NAME'} --operation ${needed} --${kind} ${name}`,
      options,
    );
  if (group && findError(error, 'GROUP_AUTHORIZATION_FAILED'))
    return denied('Read', 'group', group);
  if (isTopicDenied(error)) return denied(operation, 'topic', topic);
  if (isUnreadable(error)) {
    return new RemoteError(
      `The topic ${topic} holds records in a codec that stallwatch cannot read (${messageOf(error)}).`,
      'Set its compression.type to gzip. Then drop those records with kafka-delete-records.sh, or set `kafka.topic` to a new name.',
      options,
    );
  }
  const known = Object.entries(ADVICE).find(([type]) => findError(error, type));
  return new RemoteError(
    `Kafka at ${brokers.join(', ')} cannot be used: ${messageOf(error)}`,
    known?.[1] ?? 'Check that the brokers are up, and `brokers`, `tls` and `sasl` under `kafka`.',
    options,
  );
}
