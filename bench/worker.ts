import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { sumBy } from '@stallwatch/core';
import type { Reply } from './serve.ts';
import { defined } from './support.ts';

/** What each file of processes/ serves. */
interface Workers {
  agents: typeof import('./processes/agents.ts').methods;
  ceiling: typeof import('./processes/ceiling.ts').methods;
  generator: typeof import('./processes/generator.ts').methods;
  history: typeof import('./processes/history.ts').methods;
  kubernetes: typeof import('./processes/kubernetes.ts').methods;
  services: typeof import('./processes/services.ts').methods;
  producer: typeof import('./processes/producer.ts').methods;
}

interface Worker<Methods> {
  pid: number;
  call<Name extends keyof Methods>(
    method: Name,
    ...args: Methods[Name] extends (...args: infer Args) => unknown ? Args : never
  ): Promise<Methods[Name] extends (...args: never) => infer Result ? Awaited<Result> : never>;
  close(): Promise<void>;
}

export type Generator = Worker<Workers['generator']>;

/** CPU-seconds from /proc: a process's own in user and kernel mode, and then the same of its children that have ended. */
function timesOf(pid: number): number[] {
  const fields = defined(readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]).split(' ');
  return fields.slice(11, 15).map((ticks) => Number(ticks) / 100);
}

export const cpuOf = (pid: number): number => sumBy(timesOf(pid).slice(0, 2), Number);
export const cpuWithChildrenOf = (pid: number): number => sumBy(timesOf(pid), Number);

/** The most megabytes that a process has had resident. */
export const peakOf = (pid: number): number =>
  Number(defined(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8')))[1]) / 1000;

/** Starts a file of processes/. Its `call` runs one of the functions that the file serves. */
export function startWorker<Name extends keyof Workers>(
  name: Name,
  { heapMb }: { heapMb?: number } = {},
) {
  const child = fork(`bench/dist/${name}.js`, {
    execArgv: [
      ...(heapMb ? [`--max-old-space-size=${heapMb}`] : []),
      ...(process.env.PROFILE === name ? ['--cpu-prof'] : []),
    ],
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  const exited = once(child, 'exit');
  const waiting = new Map<number, (result: unknown) => void>();
  let calls = 0;
  child.on('message', ({ id, result }: Reply) => waiting.get(id)?.(result));
  const died = () => exited.then(() => Promise.reject(new Error(`The ${name} process ended.`)));
  return {
    pid: defined(child.pid),
    call(method: string, ...args: unknown[]) {
      const id = calls++;
      child.send({ id, method, args });
      return Promise.race([new Promise((resolve) => waiting.set(id, resolve)), died()]);
    },
    async close() {
      // A profile is written only by a process that ends by itself.
      if (process.env.PROFILE === name) child.disconnect();
      else child.kill('SIGKILL');
      await exited;
    },
  } as Worker<Workers[Name]>;
}
