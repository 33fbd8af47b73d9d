import { spawn, spawnSync, type SpawnOptionsWithoutStdio } from 'node:child_process';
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

/** Below the range that the system hands out by itself, and apart from other test workers' ports. */
let nextPort = 20_000 + Number(process.env.VITEST_POOL_ID ?? 0) * 2000 + (process.pid % 20) * 100;

export async function freePort() {
  for (;;) {
    const port = nextPort++;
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
    /** Waits until `check` passes, and gives up at once if the process ends. */
    async until<T>(check: () => T | Promise<T>): Promise<T> {
      let last;
      const isRunning = () => child.exitCode === null && child.signalCode === null;
      for (const deadline = Date.now() + 90_000; isRunning() && Date.now() < deadline;) {
        try {
          const result = await check();
          if (result) return result;
        } catch (error) {
          last = error;
        }
        await setTimeout(50);
      }
      throw new Error(`${command} did not get there (${last}):\n${handle.output.slice(-3000)}`);
    },
  };
  child.stdout.on('data', (data) => (handle.stdout += data));
  child.stderr.on('data', (data) => (handle.stderr += data));
  process.once('exit', () => child.kill('SIGKILL'));
  return handle;
}

export type Launched = ReturnType<typeof launch>;

process.setMaxListeners(0);
