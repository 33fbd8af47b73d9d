import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { codeOf, formatDuration } from '@stallwatch/core';
import { peek } from '../files/fileBytes.ts';
import { textOf } from '../files/textFile.ts';
import { unlessAborted, waitAtMost } from '../network/deadline.ts';
import { RemoteError } from '../network/network.ts';

export interface CommandOptions {
  /** Its whole environment. */
  env: Record<string, string | undefined>;
  timeout: number;
  signal: AbortSignal;
  cwd?: string;
  maxBytes?: number;
  /** Picks what is safe to show from the end of its standard error. Without this, none of that is shown. */
  quote?: (stderr: string) => string | undefined;
}

const MAX_BYTES = 16 * 2 ** 20;
const STDERR_KEPT = 8000;
const TRY_IT = 'Run it by hand, as the user that runs stallwatch, to see why.';

const START_HINTS: Record<string, string> = {
  ENOENT:
    'Check that it is installed and on the PATH, or give its full path. For a script, check its #! line too. No shell is used, so write each argument as an item of its own.',
  EACCES: 'Make it executable for the user that runs stallwatch, as with chmod +x.',
};

/**
 * What a program prints. It gets no shell and no input, and whatever it started ends with it.
 * Errors name only the program, since its arguments may hold secrets.
 */
export async function outputOf(command: string[], options: CommandOptions): Promise<string> {
  const [program = '', ...args] = command;
  const { timeout, signal, maxBytes = MAX_BYTES, quote } = options;
  signal.throwIfAborted();
  const child = await start(program, args, options);
  const kill = (): void => killGroup(child.pid);
  process.on('exit', kill);
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-STDERR_KEPT);
  });
  const closed = once(child, 'close');
  const failure = (what: string, hint: string): RemoteError => {
    const said = quote?.(stderr);
    return new RemoteError(`${program} ${what}${said ? `: ${said}` : ''}`, hint);
  };
  const printed = peek(child.stdout, 2)
    .then(({ bytes }) => textOf(bytes, maxBytes))
    .catch(() => {
      throw failure(`printed over ${maxBytes / 2 ** 20} MiB`, 'Make it print less.');
    });
  // Standard error is not waited for: a daemon that it started, such as ssh's control master, may hold that open.
  const finished = Promise.all([printed, once(child, 'exit')]);
  try {
    if (!(await waitAtMost(timeout, unlessAborted(finished, signal))))
      throw failure(
        `did not finish within ${formatDuration(timeout)}, and was killed`,
        `${TRY_IT} If it is only slow, raise \`timeout\`.`,
      );
    if (child.exitCode === 0) return await printed;
    await waitAtMost(100, closed);
    const { exitCode, signalCode } = child;
    throw failure(signalCode ? `was ended by ${signalCode}` : `exited with ${exitCode}`, TRY_IT);
  } finally {
    process.off('exit', kill);
    kill();
    child.stdout.destroy();
    child.stderr.destroy();
  }
}

async function start(program: string, args: string[], { env, cwd }: CommandOptions) {
  try {
    // `detached` gives it a process group, so that a script's hung `ssh` can be killed along with the script.
    const child = spawn(program, args, {
      env,
      cwd,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    await once(child, 'spawn');
    return child;
  } catch (error) {
    const code = codeOf(error) ?? 'no reason given';
    throw new RemoteError(`${program} could not be started (${code})`, START_HINTS[code] ?? TRY_IT);
  }
}

function killGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // The whole group has already ended.
  }
}
