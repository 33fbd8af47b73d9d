import { spawn, spawnSync, type SpawnOptionsWithoutStdio } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const onPath = (command: string) =>
  spawnSync('sh', ['-c', `command -v ${command}`], { encoding: 'utf8' }).stdout?.trim() ||
  undefined;

export const succeeds = (command: string, ...args: string[]) =>
  spawnSync(command, args, { timeout: 30_000 }).status === 0;

export const hasDocker = () => succeeds('docker', 'info');

/** Each worker has its own ports, below the range that the system hands out by itself. */
const PORTS = 2000;
const FIRST_PORT = 20_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 6) * PORTS;
/** Another run of the tests on this machine has the same ranges, so each starts at a random place. */
let portsTried = randomInt(PORTS);

export async function freePort() {
  for (;;) {
    const port = FIRST_PORT + (portsTried++ % PORTS);
    const server = createServer().listen(port, '127.0.0.1');
    if (await once(server, 'listening').catch(() => false)) {
      await once(server.close(), 'close');
      return port;
    }
  }
}

export function scratchDirectory() {
  const path = mkdtempSync(join(tmpdir(), 'stallwatch-test-'));
  return { path, remove: () => rmSync(path, { recursive: true, force: true, maxRetries: 5 }) };
}

interface Program {
  name: string;
  hasEnded: () => boolean;
  output: () => string;
}

/** Waits until `check` passes, and gives up at once if the program that should bring that about ends. */
export async function until<T>(check: () => T | Promise<T>, program: Program): Promise<T> {
  let last;
  const deadline = performance.now() + 120_000;
  while (!program.hasEnded() && performance.now() < deadline) {
    const started = performance.now();
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      last = error;
    }
    // A costly check is made less often, or it would starve the work that it waits for.
    await setTimeout(Math.min(2000, 50 + 8 * (performance.now() - started)));
  }
  throw new Error(`${program.name} did not get there (${last}):\n${program.output().slice(-3000)}`);
}

/** A child process whose output is kept, for tests to read and failures to show. */
export function launch(command: string, args: string[], options: SpawnOptionsWithoutStdio = {}) {
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'pipe'], ...options });
  const exited = once(child, 'close').then(
    ([code, signal]): number | NodeJS.Signals => code ?? signal,
  );
  const handle = {
    child,
    stdout: '',
    stderr: '',
    exited,
    get output() {
      return this.stdout + this.stderr;
    },
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
    until: <T>(check: () => T | Promise<T>): Promise<T> =>
      until(check, {
        name: command,
        hasEnded: () => child.exitCode !== null || child.signalCode !== null,
        output: () => handle.output,
      }),
  };
  child.stdout.on('data', (data) => (handle.stdout += data));
  child.stderr.on('data', (data) => (handle.stderr += data));
  process.once('exit', () => child.kill('SIGKILL'));
  return handle;
}

export type Launched = ReturnType<typeof launch>;

process.setMaxListeners(0);
