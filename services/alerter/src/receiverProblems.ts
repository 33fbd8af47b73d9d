import { count, iso, type ReceiverFailure } from '@stallwatch/core';
import type { Problems } from '@stallwatch/runtime';

const PREFIX = 'receiver ';

export const HANDED_OVER = 'Another alerter takes over the site, and will say if this goes on.';

/** The subject of a problem with one receiver, for one site. */
export const receiverSubject = (receiver: string, site: string): string =>
  `${PREFIX}${receiver} of ${site}`;
export const isReceiverSubject = (subject: string): boolean => subject.startsWith(PREFIX);

/**
 * Raises a problem for each receiver that is failing, so that the other receivers are told. The
 * problem ends with "It works again" only if that receiver has since accepted a message.
 */
export class ReceiverProblems {
  /** By receiver: whether it has accepted anything since its failure was last logged. */
  readonly #raised = new Map<string, { failure: ReceiverFailure; hasAccepted: boolean }>();

  constructor(
    private readonly site: string,
    private readonly problems: Problems,
  ) {}

  update(failing: ReadonlyMap<string, ReceiverFailure>, configured: string[]): void {
    for (const [receiver, { hasAccepted }] of this.#raised) {
      if (failing.has(receiver)) continue;
      const untried = configured.includes(receiver)
        ? `Nothing waits for it now. To see whether it works, run: stallwatch doctor ${receiver} --notify`
        : 'It is no longer in the configuration.';
      this.#clear(receiver, hasAccepted ? undefined : untried);
    }
    for (const [receiver, failure] of failing) {
      if (this.#raised.get(receiver)?.failure === failure) continue;
      const { since, waiting, error } = failure;
      this.#raised.set(receiver, { failure, hasAccepted: false });
      this.problems.raise({
        subject: receiverSubject(receiver, this.site),
        kind: 'warning',
        title: `cannot reach the receiver ${receiver}`,
        text: `It has failed since ${iso(since)}, with ${count(waiting, 'alert')} waiting: ${error}`,
      });
    }
  }

  noteAccepted(receiver: string): void {
    const raised = this.#raised.get(receiver);
    if (raised) raised.hasAccepted = true;
  }

  /** Call when this process gives up the site. */
  close(): void {
    for (const receiver of this.#raised.keys()) this.#clear(receiver, HANDED_OVER);
  }

  #clear(receiver: string, ending: string | undefined): void {
    this.#raised.delete(receiver);
    this.problems.clear(receiverSubject(receiver, this.site), ending);
  }
}
