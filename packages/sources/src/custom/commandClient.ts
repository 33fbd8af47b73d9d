import { statSync } from 'node:fs';
import { UserError } from '@stallwatch/core';
import { outputOf, type Environment } from '@stallwatch/runtime';
import { lastLines } from '../logText.ts';
import type { Client } from '../source.ts';
import type { Config } from './config.ts';
import { MAX_BYTES, parseList } from './list.ts';

/** The rest of our environment holds the credentials of other sources and of receivers. */
const INHERITED = ['PATH', 'HOME', 'USER', 'LOGNAME', 'LANG', 'LC_ALL', 'TZ', 'TMPDIR'];

export function commandClient(command: string[], config: Config, ours: Environment): Client {
  const { name, cwd, timeout, quoteLogs } = config;
  if (cwd !== undefined && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new UserError(`Source ${name}: there is no folder ${cwd}. Make it, or change \`cwd\`.`);
  const env = { ...Object.fromEntries(INHERITED.map((key) => [key, ours[key]])), ...config.env };
  const quote = (stderr: string): string =>
    quoteLogs ? lastLines(stderr) : stderr && 'set `quoteLogs: true` to see what it said';
  return {
    async poll(signal) {
      const options = { env, cwd, timeout, signal, quote, maxBytes: MAX_BYTES };
      return { data: parseList(await outputOf(command, options)) };
    },
    close: () => Promise.resolve(),
  };
}
