import { randomUUID } from 'node:crypto';
import { Writer } from '@stallwatch/core';
import { describeFault, faultOf } from '@stallwatch/runtime';
import { expect, onTestFinished } from 'vitest';

export const tick = (site = 'default') =>
  new Writer(site, randomUUID()).stamp({ type: 'tick', upSince: 0 }, 1);

/** What `ping` says. */
export const healthOf = (log) =>
  log.ping().then(
    () => 'ok',
    (error) => describeFault(faultOf(error)),
  );

/** Subscribes until the test ends. `held` has an entry for each partition that is open. */
export function member(log, { group = 'alerter', sites = [], close = async () => {} } = {}) {
  const stop = new AbortController();
  const [entries, held] = [[], new Set()];
  const open = async (partition) => {
    held.add(partition);
    return {
      read: async (some) => void entries.push(...some),
      close: () => [held.delete(partition), close()][1],
    };
  };
  const done = log.subscribe({ group, sites, open }, stop.signal);
  const end = () => [stop.abort(), done][1];
  onTestFinished(end);
  return { entries, held, end };
}

export function listener(log) {
  const stop = new AbortController();
  const heard = [];
  const options = { sites: ['default'], types: ['tick'] };
  const done = log.listen(options, (event) => heard.push(event), stop.signal);
  const end = () => [stop.abort(), done][1];
  onTestFinished(end);
  const hears = async (writer = log) => {
    heard.length = 0;
    await expect.poll(() => writer.append([tick()]).then(() => heard.length)).toBeGreaterThan(0);
  };
  return { hears, end };
}
