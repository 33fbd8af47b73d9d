import { randomUUID } from 'node:crypto';
import type { Notice, Sender } from '@stallwatch/notify';
import { isSevere, pause, runTasks, type Problem, type Problems } from '@stallwatch/runtime';

export const LOG = 'log';
export const TOO_SLOW = 'cannot keep up';
const RECEIVER = 'receiver ';

/** What to say when a problem with the log is over. */
export const logBack = ({ title }: Problem): string =>
  title === TOO_SLOW ? 'stallwatch has caught up' : 'stallwatch has its log back';

/** The subject of a problem with one receiver, for one site. */
export const receiverSubject = (receiver: string, site: string): string =>
  `${RECEIVER}${receiver} of ${site}`;
export const isReceiverSubject = (subject: string): boolean => subject.startsWith(RECEIVER);

/** By receiver and then subject. It outlasts a reload, so that each notice is still closed. */
export type Announcements = Map<string, Map<string, Announcement>>;

interface Announcement {
  notice: Notice;
  problem: Problem;
  delivered: boolean;
}

interface Options {
  announcements: Announcements;
  problems: Problems;
  senders: Sender[];
  /** How long an outage or a warning must last before it is announced. */
  after: number;
  tickEvery: number;
}

/** Tells each receiver of stallwatch's own problems, and of their end. It needs neither the log nor the store. */
export function announceProblems(options: Options, signal: AbortSignal): Promise<void> {
  const tasks = options.senders.map((one) => (stop: AbortSignal) => announceTo(one, options, stop));
  return runTasks(tasks, signal);
}

async function announceTo(
  sender: Sender,
  { announcements, problems, after, tickEvery }: Options,
  signal: AbortSignal,
): Promise<void> {
  const announced = announcements.get(sender.config.name) ?? new Map<string, Announcement>();
  announcements.set(sender.config.name, announced);
  const aboutItself = receiverSubject(sender.config.name, '');
  const send = async (notice: Notice): Promise<boolean> =>
    (await sender.send(notice, signal)).result !== 'retry';

  while (await pause(Math.min(tickEvery, 2000), signal)) {
    for (const problem of problems.list(after)) {
      if (announced.has(problem.subject) || problem.subject.startsWith(aboutItself)) continue;
      announced.set(problem.subject, { notice: opening(problem), problem, delivered: false });
    }
    for (const [subject, announcement] of announced) {
      const isOpen = problems.list().some((problem) => problem.subject === subject);
      if (isOpen) announcement.delivered ||= await send(announcement.notice);
      else if (
        !announcement.delivered ||
        (await send(closing(announcement.notice, announcement.problem)))
      )
        announced.delete(subject);
    }
    if ([...announced.values()].some(({ delivered }) => !delivered)) await pause(tickEvery, signal);
  }
}

function opening(problem: Problem): Notice {
  const { subject, text } = problem;
  const id = randomUUID();
  const notice = { id, key: id, at: Date.now(), title: `stallwatch ${problem.title}`, text };
  if (subject === LOG) return { ...notice, kind: 'log-lost' };
  const severity = isSevere(problem) ? 'critical' : 'warning';
  return { ...notice, kind: 'impaired', problem: { subject, severity } };
}

function closing(opened: Notice, problem: Problem): Notice {
  const { subject, kind } = problem;
  const notice = { ...opened, id: randomUUID(), at: Date.now() };
  if (subject === LOG) {
    const text = 'Events flow again, and alerting has resumed.';
    return { ...notice, kind: 'log-back', title: logBack(problem), text };
  }
  const text = kind === 'mishap' ? 'It has not happened again for an hour.' : 'It works again.';
  return { ...notice, kind: 'repaired', title: `Over: ${opened.title}`, text };
}
