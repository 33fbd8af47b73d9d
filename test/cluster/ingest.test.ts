import { DEFAULT_POLICY, project, SECOND, Site, Writer } from '@stallwatch/core';
import { Problems, stampNow } from '@stallwatch/runtime';
import { expect, onTestFinished, test } from 'vitest';
import { Ingest } from '../../services/gateway/src/heartbeats/ingest.ts';
import { silent } from '../support/product.ts';

/** A gateway whose log can fail or lose an event, with pine beating ten times in each `silentAfter`. */
function gateway() {
  const site = new Site('default', new Map());
  site.policy = { ...DEFAULT_POLICY, silentAfter: SECOND };
  const writer = new Writer('default', 'gateway');
  const log = { isUp: true, loses: () => false, events: [] };
  const statuses = [];
  const append = async (_, payloads) => {
    if (!log.isUp) throw new Error('no broker');
    const { at, clock } = stampNow();
    for (const event of payloads.map((payload) => writer.stamp(payload, at, clock))) {
      log.events.push(event);
      if (log.loses(event)) continue;
      const { changes, heartbeatsWanted } = project(site, event);
      statuses.push(...changes.map(({ after }) => `${after.name} ${after.status}`));
      if (heartbeatsWanted?.rolls) ingest.resendRoll();
    }
  };
  const ingest = new Ingest({
    site: 'default',
    context: { append, problems: new Problems() },
    logger: silent,
    silentAfter: SECOND,
    maxAgents: 10,
    known: () => site.liveAgents,
    progress: async () => ({ read: 0, end: 0 }),
  });
  const stop = new AbortController();
  const running = ingest.run(stop.signal);
  const answers = [];
  const beat = async (hostname) => ingest.take({ hostname }).logged;
  const note = (error) => answers.push(error?.status ?? 202);
  const beating = setInterval(() => beat('pine').then(note, note), SECOND / 10);
  onTestFinished(() => (clearInterval(beating), stop.abort(), running));
  const of = (name) => statuses.filter((one) => one.startsWith(name));
  return { log, answers, beat, of };
}

test('beats that change nothing are not logged, and the agent that stops is', async () => {
  const { log, beat, of } = gateway();
  await beat('oak');
  await expect.poll(() => of('oak')).toEqual(['oak alive', 'oak silent']);
  const since = log.events.length;
  await expect.poll(() => log.events.length).toBeGreaterThan(since + 2);
  expect(JSON.stringify(log.events.slice(since))).not.toMatch(/pine|oak/);
  expect(of('pine')).toEqual(['pine alive']);
});

test('while the log is down beats get 503, and only the agent that stopped is silent afterwards', async () => {
  const { log, answers, beat, of } = gateway();
  await Promise.all([beat('oak'), beat('pine')]);
  log.isUp = false;
  await expect.poll(() => answers.filter((status) => status === 503).length).toBeGreaterThan(15);
  log.isUp = true;
  await expect.poll(() => of('oak')).toEqual(['oak alive', 'oak silent']);
  expect([of('pine'), answers.at(-1)]).toEqual([['pine alive'], 202]);
});

test('an agent is missed though the event that said so was lost', async () => {
  const { log, beat, of } = gateway();
  log.loses = ({ roll }) => roll.left !== undefined;
  await beat('oak');
  await expect.poll(() => of('oak')).toEqual(['oak alive', 'oak silent']);
  expect(log.events.filter(log.loses)).toHaveLength(1);
});
