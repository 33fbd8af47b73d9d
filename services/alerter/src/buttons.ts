import { groupBy } from '@stallwatch/core';
import type { ClickHandler, Sender } from '@stallwatch/notify';
import { runTasks, type Logger, type Problems, type Task } from '@stallwatch/runtime';

const SUBJECT = 'buttons of ';

interface Options {
  act: ClickHandler['act'];
  logger: Logger;
  problems: Problems;
}

/** Takes the clicks on every receiver's buttons. Each alerter does, whichever sites it has. */
export function takeClicks(
  senders: Sender[],
  { act, logger, problems }: Options,
  signal: AbortSignal,
): Promise<void> {
  const all = senders.flatMap(({ config: { name }, answers }) =>
    answers?.buttons ? { name, buttons: answers.buttons } : [],
  );
  const listeners = [...groupBy(all, ({ buttons }) => buttons.sharedBy).values()].flatMap((some) =>
    some.slice(0, 1),
  );
  const names = listeners.map(({ name }) => name);
  problems.clearAllBut(SUBJECT, names, 'They are no longer in the configuration.');

  const tasks = listeners.map(({ name, buttons }): Task => {
    const subject = SUBJECT + name;
    const title = `cannot take clicks from ${name}`;
    const warn = (text: string): void => logger.warn({ receiver: name }, text);
    const onDown = (reason: string): void => {
      warn(`The buttons of ${name} are not connected, trying again: ${reason}`);
      const text = `Until its buttons work again, use the page or \`stallwatch ack\`: ${reason}`;
      problems.raise({ subject, kind: 'warning', title, text });
    };
    return (stop) =>
      buttons.listen({ act, warn, onDown, onUp: () => problems.clear(subject) }, stop);
  });
  return runTasks(tasks, signal);
}
