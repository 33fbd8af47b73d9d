// The worker's end of the calls that `startWorker` makes. Arguments and results travel as JSON.
import { defined } from './support.ts';

type Method = (...args: never) => unknown;

interface Call {
  id: number;
  method: string;
  args: unknown[];
}

export interface Reply {
  id: number;
  result: unknown;
}

/** Answers calls to `methods`. The process ends when the benchmark disconnects, or when one fails. */
export function serve<Methods extends Record<string, Method>>(methods: Methods): Methods {
  process.on('message', async ({ id, method, args }: Call) => {
    const result: unknown = await Reflect.apply(defined(methods[method]), methods, args);
    process.send?.({ id, result } satisfies Reply);
  });
  process.on('disconnect', () => process.exit());
  return methods;
}
