import { keepSecret, tokenSchema } from '@stallwatch/runtime';
import { z } from 'zod';
import { looksSecret, namesSecret } from '../likelySecrets.ts';
import { commonKeys } from '../source.ts';

const { tls, proxy, ...common } = commonKeys({ interval: '1m', timeout: '30s' });
const text = z.string({ error: 'write text, and put a number or "true" in quotes' });

/** A command's errors may repeat its credentials. Other values, such as a host's name, must stay readable. */
function hideSecrets(env: Record<string, string>): Record<string, string> {
  for (const [name, value] of Object.entries(env))
    if (namesSecret(name) || looksSecret(name, value)) keepSecret(value);
  return env;
}

export const configSchema = z
  .strictObject({
    type: z.literal('custom'),
    ...common,
    interval: common.interval.describe(
      'The time between runs of `command`, or the longest time between pushes',
    ),
    timeout: common.timeout.describe('How long `command` may run before it is killed'),
    quoteLogs: common.quoteLogs.describe(
      'When `command` fails, quote the last lines of its standard error, with likely secrets masked. They then reach receivers, the history and recordings',
    ),
    witness: z
      .enum(['orchestrator', 'provider'], {
        error:
          'write provider for a system that runs machines, or orchestrator for one that asks for them',
      })
      .describe('A provider runs machines. An orchestrator asks for them, and counts on them'),
    command: z
      .array(text, {
        error: 'write a list of arguments, such as [./list-vms, --json]. No shell is used',
      })
      .refine(([program]) => Boolean(program), 'begin the list with the program to run')
      .optional()
      .describe('A program that prints the records, and its arguments. No shell is used'),
    env: z
      .record(z.string(), text)
      .transform(hideSecrets)
      .optional()
      .describe(
        "Variables for `command`. Of stallwatch's own it gets only `PATH`, `HOME`, `USER`, `LOGNAME`, `LANG`, `LC_ALL`, `TZ` and `TMPDIR`",
      ),
    cwd: z
      .string()
      .optional()
      .describe(
        "The folder in which `command` runs, relative to this file. Without it, this file's",
      ),
    token: tokenSchema
      .optional()
      .describe(
        'In place of `command`: the token with which the records are sent to `PUT /v1/sources/NAME/records`. It has 16 characters or more, and no other use',
      ),
  })
  .superRefine((config, context) => {
    const complain = (key: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [key], message });
    if (config.token === undefined) {
      if (!config.command)
        complain(
          'command',
          'give a `command` that prints the records, or a `token` to push them with',
        );
      return;
    }
    for (const key of ['command', 'env', 'cwd'] as const)
      if (config[key] !== undefined)
        complain(key, 'a source with a `token` runs no command. Remove this key, or the token');
  });
export type Config = z.infer<typeof configSchema>;
