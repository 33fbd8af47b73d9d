import { SECOND } from '@stallwatch/core';
import { eventsFrom, openAt, type Outbox, type Sender } from '@stallwatch/notify';
import { backoff, describeError, pause, type Logger, type Problems } from '@stallwatch/runtime';
import type { Publisher } from './publisher.ts';

interface Context {
  outbox: Outbox;
  publisher: Publisher;
  logger: Logger;
  problems: Problems;
  /** Site time. */
  now: () => number;
  /** The rest between one look at all that is open and the next. */
  every: number;
}

/** The start of the subject of each problem with reading a site's acks. The receiver's name follows. */
export const acksSubject = (site: string): string => `acks of ${site} at `;

/** Logs the acks that people make at a pager, and their end. It asks only about what is open there. */
export async function readAcks(
  { config, capabilities, answers }: Sender,
  { outbox, publisher, logger, problems, now, every }: Context,
  signal: AbortSignal,
): Promise<void> {
  if (!answers?.standingOf) return;
  const { name } = config;
  const subject = acksSubject(outbox.site.name) + name;
  const title = `cannot read acks from ${name}`;
  let lastReason: string | undefined;
  const raise = (reason: string): void => {
    if (reason !== lastReason) logger.warn({ receiver: name }, `stallwatch ${title}: ${reason}`);
    lastReason = reason;
    const text = `An ack that is made there does not stop the reminders here: ${reason}`;
    problems.raise({ subject, kind: 'warning', title, text });
  };
  let [failures, hasFoundAny] = [0, false];

  while (await pause(every, signal)) {
    if (openAt(outbox, name, Infinity).length === 0)
      problems.clear(
        subject,
        `Nothing is open there now. To try it, run: stallwatch doctor ${name}`,
      );
    for (const paged of openAt(outbox, name, now() - (capabilities.spacing ?? 0))) {
      // After failures a round can be long, and this one may have ended meanwhile.
      if (!outbox.threads.has(name, paged.thread)) continue;
      try {
        const standing = await answers.standingOf(paged.key, signal);
        failures = 0;
        hasFoundAny ||= standing !== undefined;
        if (standing) await publisher.publish(eventsFrom(outbox, name, paged, standing), signal);
        if (hasFoundAny) {
          problems.clear(subject);
          lastReason = undefined;
        } else raise(NONE_FOUND);
      } catch (error) {
        if (signal.aborted) return;
        raise(describeError(error));
        await pause(backoff(++failures, SECOND, 4 * every), signal);
      }
    }
  }
}

/** A key of another account is accepted, and would otherwise fail without a sign. */
const NONE_FOUND =
  'it shows none of the incidents that we sent. Check that `apiKey` is of the same account and may see the service, and that the service does not suppress them.';
