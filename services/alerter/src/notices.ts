import { randomUUID } from 'node:crypto';
import { SECOND } from '@stallwatch/core';
import { delayAfter, type Notice, type Sender } from '@stallwatch/notify';
import {
  isSevere,
  monotonic,
  pause,
  type Logger,
  type Problem,
  type Problems,
} from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import type { Entry, NoticeBook } from './noticeBook.ts';
import { receiverSubject } from './receiverProblems.ts';

export const LOG = 'log';
const ACCEPTANCES_KEPT = 25;

interface Options {
  book: NoticeBook;
  problems: Problems;
  logger: Logger;
  /** How long an outage or a warning must last before it is announced. */
  after: number;
  tickEvery: number;
  /** When this process started, by the monotonic clock. */
  startedAt: number;
}

/**
 * Tells one receiver of stallwatch's own problems and of their end, until it has accepted both. It
 * needs neither the log nor the store.
 */
export class Notices {
  /** The last try for each entry, by the monotonic clock, and the failures in a row up to it. */
  readonly #tries = new WeakMap<Entry, { at: number; failures: number; until: number }>();
  /** The closing notice of each entry. It is kept so that a retry has the same id. */
  readonly #endings = new WeakMap<Entry, Notice>();

  constructor(
    private readonly sender: Sender,
    private readonly options: Options,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const { book, tickEvery } = this.options;
    const { sender } = this;
    sender.countSent((book.acceptedAt[sender.config.name] ?? []).map((at) => Date.now() - at));
    while (await pause(Math.min(tickEvery, 2 * SECOND), signal)) {
      this.#enterNew();
      for (const entry of this.#entries()) {
        const notice = this.#owed(entry);
        if (notice && !signal.aborted) await this.#send(entry, notice, signal);
      }
    }
  }

  #entries(): Entry[] {
    const { name } = this.sender.config;
    return [...this.options.book.entries].filter(({ receiver }) => receiver === name);
  }

  /**
   * Enters new problems in the book. That comes before sending, so that after a crash we still know
   * to close the notice.
   */
  #enterNew(): void {
    const { book, problems, after } = this.options;
    const { config, destination } = this.sender;
    for (const problem of problems.list(after)) {
      const { subject } = problem;
      if (subject.startsWith(receiverSubject(config.name, ''))) continue;
      if (this.#entries().some((entry) => isNoticeOf(entry, problem))) continue;
      const notice = opening(problem);
      book.entries.add({ receiver: config.name, destination, subject, notice, accepted: false });
      book.save();
    }
  }

  /** What the receiver has yet to accept of an entry, if it is time to send that. */
  #owed(entry: Entry): Notice | undefined {
    const { book, problems, after, startedAt } = this.options;
    const { capabilities, destination } = this.sender;
    const now = monotonic();
    const { at = -Infinity, until = 0 } = this.#tries.get(entry) ?? {};
    if (now < until) return undefined;

    const problem = problems.list().find(({ subject }) => subject === entry.subject);
    const ending = problem ? 'Another notice now tells of it.' : problems.endingOf(entry.subject);
    // After a restart, a problem that goes on can take as long as `after` to show again.
    const isOpen = problem ? isNoticeOf(entry, problem) : !ending && now - startedAt < 1.5 * after;
    if (isOpen && !this.#endings.has(entry)) {
      const isKnown = entry.accepted && entry.destination === destination;
      const { resendEvery } = capabilities;
      const mayExpire = resendEvery !== undefined && now - at >= resendEvery;
      return !isKnown || mayExpire ? entry.notice : undefined;
    }
    // A chat needs no closing for a notice that it never got, or that a newer one has replaced.
    if (capabilities.chat && (!entry.accepted || problem)) {
      book.entries.delete(entry);
      book.save();
      return undefined;
    }
    if (now - at < (capabilities.spacing ?? 0)) return undefined;
    const text = ending ?? 'stallwatch has restarted, and has not met the problem since.';
    const closing = this.#endings.get(entry) ?? closingOf(entry.notice, text);
    this.#endings.set(entry, closing);
    return closing;
  }

  async #send(entry: Entry, notice: Notice, signal: AbortSignal): Promise<void> {
    const { book, logger } = this.options;
    const { sender } = this;
    const { receiver } = entry;
    const outcome = await sender.send(notice, signal);
    metrics.deliveries.inc({ receiver, result: outcome.result });
    const at = monotonic();
    if (outcome.result !== 'sent') {
      logger.warn(
        { receiver },
        `Could not send a notice to ${receiver}, trying again: ${outcome.error}`,
      );
      const failures = (this.#tries.get(entry)?.failures ?? 0) + 1;
      this.#tries.set(entry, { at, failures, until: at + delayAfter(outcome, failures) });
      return;
    }
    this.#tries.set(entry, { at, failures: 0, until: 0 });
    if (notice !== entry.notice) book.entries.delete(entry);
    Object.assign(entry, { accepted: true, destination: sender.destination });
    const earlier = book.acceptedAt[receiver] ?? [];
    book.acceptedAt[receiver] = [...earlier, Date.now()].slice(-ACCEPTANCES_KEPT);
    book.save();
  }
}

const severityOf = (problem: Problem): 'critical' | 'warning' =>
  isSevere(problem) ? 'critical' : 'warning';

/** Whether this entry announces this problem. One that has become critical needs a new notice, which pages. */
const isNoticeOf = ({ subject, notice }: Entry, problem: Problem): boolean =>
  subject === problem.subject && (notice.problem?.severity ?? 'critical') === severityOf(problem);

function opening(problem: Problem): Notice {
  const { subject, text } = problem;
  const id = randomUUID();
  const notice = { id, key: id, at: Date.now(), title: `stallwatch ${problem.title}`, text };
  if (subject === LOG) return { ...notice, kind: 'log-lost' };
  return { ...notice, kind: 'impaired', problem: { subject, severity: severityOf(problem) } };
}

const closingOf = (opened: Notice, text: string): Notice => ({
  ...opened,
  id: randomUUID(),
  at: Date.now(),
  kind: opened.kind === 'log-lost' ? 'log-back' : 'repaired',
  title: `Over: ${opened.title}`,
  text,
});
