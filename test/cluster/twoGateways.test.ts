import { MINUTE, project, SECOND, Site, Writer } from '@stallwatch/core';
import { Problems } from '@stallwatch/runtime';
import { expect, onTestFinished, test } from 'vitest';
import { Ingest } from '../../services/gateway/src/ingest.ts';
import { silent } from '../support/product.ts';

/** A gateway whose log can fail, beside one that listens throughout and that no agent uses. */
function twoGateways() {
  const site = new Site('default', new Map());
  const start = Date.now();
  const log = { isUp: true, elapsed: 0, tries: 0, appends: 0 };
  const [ours, other] = ['ours', 'other'].map((name) => new Writer('default', name));
  const append = async (_, payloads) => {
    log.tries++;
    if (!log.isUp) throw new Error('no broker');
    for (const payload of payloads) project(site, ours.stamp(payload, start + log.elapsed));
    log.appends++;
  };
  const problems = new Problems();
  const ingest = new Ingest({
    site: 'default',
    context: { append, problems },
    logger: silent,
    silentAfter: 2 * SECOND,
    maxAgents: 10,
    known: () => site.liveAgents,
    progress: async () => ({ read: 0, end: 0 }),
  });
  const stop = new AbortController();
  const running = ingest.run(stop.signal);
  onTestFinished(() => (stop.abort(), running));

  return {
    log,
    problems,
    /** Lets two more writes fail, and then waits for one that works. */
    async recover() {
      const { tries, appends } = log;
      await expect.poll(() => log.tries).toBeGreaterThan(tries + 1);
      log.isUp = true;
      await expect.poll(() => log.appends).toBeGreaterThan(appends);
    },
    beat: () => ingest.take({ hostname: 'pine' }),
    /** Moves time on, and gives what the other gateway's batch makes of the machine. */
    async statusAt(elapsed) {
      log.elapsed = elapsed;
      // Otherwise ours would seem to have stopped.
      const { appends } = log;
      await expect.poll(() => log.appends).toBeGreaterThan(appends);
      project(
        site,
        other.stamp({ type: 'heartbeats', upSince: start, beats: [] }, start + elapsed),
      );
      return [...site.ofSource('heartbeats')].find(({ name }) => name === 'pine').status;
    },
  };
}

test('an agent that got 503 is not silent for it, though another gateway was listening', async () => {
  const { log, problems, beat, recover, statusAt } = twoGateways();
  await beat();
  expect(await statusAt(MINUTE)).toBe('alive');

  log.isUp = false;
  await expect(beat()).rejects.toMatchObject({ status: 503 });
  await recover();

  expect(await statusAt(2.5 * MINUTE)).toBe('alive');
  expect(await statusAt(3.5 * MINUTE)).toBe('silent');
  expect(problems.list()).toEqual([]);
});

test('a gateway that lost the log and turned nobody away does not put off a silence', async () => {
  const { log, beat, recover, statusAt } = twoGateways();
  await beat();
  expect(await statusAt(MINUTE)).toBe('alive');

  log.isUp = false;
  await recover();

  expect(await statusAt(2.5 * MINUTE)).toBe('silent');
});
