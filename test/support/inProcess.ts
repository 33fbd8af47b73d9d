import { PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { ROOT } from '../servers/process.ts';

const MAIN = pathToFileURL(`${ROOT}dist/main.js`);
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

interface Surroundings {
  cwd: string;
  env: object;
  input?: string | Buffer;
}

let runs = 0;
let last: Promise<unknown> = Promise.resolve();

/**
 * Runs the built program in this process, which saves loading it again for each command. Commands
 * take turns, since each borrows the working directory, the environment and the standard streams.
 */
export function runInProcess(args: string[], surroundings: Surroundings) {
  const result = last.then(() => run(args, surroundings));
  last = result.catch(() => undefined);
  return result;
}

async function run(args: string[], { cwd, env, input = '' }: Surroundings) {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const output = { stdout: text(stdout), stderr: text(stderr) };
  const stdin = Readable.from([Buffer.from(input)], { objectMode: false });
  const argv = [process.execPath, 'stallwatch', ...args];
  const giveBack = borrowProcess(cwd, { argv, env, stdin, stdout, stderr });
  let code;
  try {
    // The query makes Node run this module again. Those that it imports stay loaded.
    await import(`${MAIN.href}?run=${runs++}`);
    code = process.exitCode ?? 0;
  } finally {
    giveBack();
  }
  stdout.end();
  stderr.end();
  return { code, stdout: await output.stdout, stderr: await output.stderr };
}

/** Gives a function that puts the process back as it was. */
function borrowProcess(cwd: string, properties: Record<string, unknown>) {
  const ownCwd = process.cwd();
  const own = Object.entries(Object.getOwnPropertyDescriptors(process)).filter(
    ([name]) => name in properties,
  );
  const ownListeners = new Set(SIGNALS.flatMap((signal) => process.listeners(signal)));
  process.chdir(cwd);
  for (const [name, value] of Object.entries(properties))
    Object.defineProperty(process, name, { value });

  return () => {
    process.chdir(ownCwd);
    process.exitCode = undefined;
    Object.defineProperties(process, Object.fromEntries(own));
    for (const signal of SIGNALS)
      for (const listener of process.listeners(signal))
        if (!ownListeners.has(listener)) process.off(signal, listener);
  };
}
