import { createInterface } from 'node:readline/promises';
import { MINUTE, plain } from '@stallwatch/core';
import type { Environment } from '../files/configFile.ts';
import { unlessAborted } from '../network/deadline.ts';
import { Queue } from './waiting.ts';

const PATIENCE = 2 * MINUTE;

const terminal = new Queue();
const answers = new Map<string, Promise<string | undefined>>();

/**
 * Asks for a secret without showing it, once for each question. Gives nothing if there is no
 * terminal or no answer. Some CI systems give a job a terminal, at which nobody sits.
 */
export function askSecret(question: string, env: Environment): Promise<string | undefined> {
  if (!process.stdin.isTTY || !process.stderr.isTTY || env.CI) return Promise.resolve(undefined);
  const answer = answers.get(question) ?? terminal.run(() => ask(question));
  answers.set(question, answer);
  return answer;
}

async function ask(question: string): Promise<string | undefined> {
  // With no `output`, what is typed is echoed nowhere.
  const lines = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  // On a line of its own, since a command may go on drawing its progress.
  process.stderr.write(`\r\u001B[K${plain(question)}\n`);
  const givenUp = new AbortController();
  const giveUp = (): void => givenUp.abort();
  const timer = setTimeout(giveUp, PATIENCE);
  lines.on('close', giveUp);
  process.on('SIGTERM', giveUp);
  try {
    return (await unlessAborted(lines.question(''), givenUp.signal)) || undefined;
  } catch {
    return undefined;
  } finally {
    clearTimeout(timer);
    process.off('SIGTERM', giveUp);
    lines.close();
  }
}
