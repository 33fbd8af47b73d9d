import assert from 'node:assert/strict';
import { cpus } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { sumBy } from '@stallwatch/core';

/** For a value that is missing only if the benchmark is broken. */
export function defined<T>(value: T | null | undefined): T {
  assert.ok(value !== undefined && value !== null);
  return value;
}

export const percentile = (values: number[], share: number): number | undefined =>
  values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];

export async function timed<T>(work: () => Promise<T>) {
  const started = performance.now();
  const result = await work();
  return { result, seconds: (performance.now() - started) / 1000 };
}

/** Times each of `works` in turn, so that a slow spell of the machine falls on all alike. */
export async function medianSeconds<Name extends string>(
  runs: number,
  works: Record<Name, () => Promise<unknown>>,
): Promise<Record<Name, number>> {
  const times = Object.entries<() => Promise<unknown>>(works).map(([name, work]) => ({
    name,
    work,
    seconds: new Array<number>(),
  }));
  for (let run = 0; run < runs; run++)
    for (const { work, seconds } of times) seconds.push((await timed(work)).seconds);
  const medians = times.map(({ name, seconds }) => [name, defined(percentile(seconds, 0.5))]);
  return Object.fromEntries(medians) as Record<Name, number>;
}

/** Tries `check` until it stops throwing. After `seconds`, its failure is the benchmark's. */
export async function eventually<T>(
  seconds: number,
  check: () => Promise<T>,
  everyMs = 500,
): Promise<T> {
  for (const deadline = Date.now() + seconds * 1000; ; await setTimeout(everyMs)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Starts `work` once in each period, and makes up for any that it is late for. */
export async function every(period: number, work: (turn: number) => unknown, goesOn = () => true) {
  for (let due = Date.now() + period, turn = 0; goesOn(); due += period) {
    await work(turn++);
    if (due > Date.now()) await setTimeout(due - Date.now());
  }
}

type Resource = { close(): unknown } | { stop(): unknown } | { remove(): unknown };
export type Keep = <R extends Resource>(resource: R) => R;

const release = (one: Resource) =>
  'close' in one ? one.close() : 'stop' in one ? one.stop() : one.remove();

/** Runs `work`, and then closes whatever it has passed to `keep`, newest first. */
export async function withResources<T>(work: (keep: Keep) => Promise<T>): Promise<T> {
  const resources: Resource[] = [];
  try {
    return await work((resource) => (resources.push(resource), resource));
  } finally {
    for (const one of resources.reverse()) await release(one);
  }
}

export async function post(url: string, body: string | Buffer): Promise<string> {
  const headers = { 'content-type': 'application/json' };
  const reply = await fetch(url, { method: 'POST', headers, body });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`${url} answered ${reply.status}: ${text}`);
  return text;
}

/** Waits until the machine has next to nothing to do, or for two seconds. */
export async function untilIdle() {
  const busyMs = () => sumBy(cpus(), ({ times }) => times.user + times.sys);
  for (let n = 0, before = -Infinity; n < 20 && busyMs() - before > 30; n++) {
    before = busyMs();
    await setTimeout(100);
  }
}
