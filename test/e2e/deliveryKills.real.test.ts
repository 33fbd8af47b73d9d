import { randomInt } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { deliveringTo } from '../support/alerting.ts';
import { Inbox } from '../support/inbox.ts';
import { during } from '../support/product.ts';
import { random } from '../support/random.ts';

const seed = Number(process.env.SEED ?? randomInt(2 ** 31));

test(`killed at random moments while a receiver fails half its requests, every alert arrives and repeats keep their id (SEED=${seed})`, async () => {
  const [killAfter, answerAfter] = [random(seed), random(seed + 1)];
  const inbox = during(await new Inbox().listen());
  inbox.intercept = async (call) => {
    const answer = inbox.calls.length % 2 === 1 ? { status: 503, body: '' } : inbox.answer(call);
    // A slow answer lets a kill fall between a message's arrival and our record of it.
    await setTimeout(answerAfter() * 300);
    return answer;
  };
  const {
    product,
    run: first,
    fail,
    mend,
  } = await deliveringTo([inbox.receiver()], { ownProcess: true });
  const hosts = ['alder', 'birch', 'cedar', 'elm', 'fir', 'hazel'];
  const mendThoseAnnounced = () =>
    hosts.filter((host) => inbox.heard.includes(`opened ${host}`)).forEach(mend);

  let run = first;
  for (const host of hosts) {
    const calls = inbox.calls.length;
    fail(host);
    mendThoseAnnounced();
    await run.until(() => inbox.calls.length > calls);
    await setTimeout(killAfter() * 800);
    await run.stop('SIGKILL');
    run = await product.start();
  }
  await run.until(() => {
    mendThoseAnnounced();
    return hosts.every((host) => inbox.heard.includes(`recovered ${host}`));
  });

  for (const host of hosts) {
    const attempts = inbox.calls
      .map(({ body, headers }) => ({ ...JSON.parse(body), id: headers['webhook-id'] }))
      .filter(({ data }) => data.alerts.some(({ subject }) => subject.name === host));
    const types = attempts.map(({ type }) => type).join(' ');
    expect(types).toMatch(/^(alert\.opened )+(alert\.recovered ?)+$/);
    expect(new Set(attempts.map(({ id }) => id)).size).toBe(2);
  }
}, 240_000);
