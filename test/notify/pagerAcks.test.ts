import { eventsFrom, openAt, receiverConfigSchema, Sender } from '@stallwatch/notify';
import { describe, expect, test } from 'vitest';
import { Desk } from '../support/desk.ts';
import { PagerDuty } from '../support/pagerDuty.ts';
import { during } from '../support/product.ts';

const by = (author, id = author) => ({ ack: { id, author, comment: 'there' }, isPaging: false });
const PAGING = { isPaging: true };

/** A desk whose pager has the incident `a`. Each `wait` restarts it from a snapshot. */
function paged(fields) {
  const desk = new Desk('pagerduty').alert('a', fields);
  desk.wait('1m');
  const open = () => openAt(desk.outbox, 'ops', desk.now);
  const hear = (standing, [asked] = open()) => {
    const events = eventsFrom(desk.outbox, 'ops', asked, standing);
    for (const event of events) desk.log(event);
    desk.now += 1000;
    return events.map(({ type }) => type);
  };
  const holder = (id = 'a') => desk.outbox.acks.of(desk.outbox.tracked.get(id).alert)?.author;
  const ackHere = (author) => {
    const incident = { id: 'a', severity: 'critical' };
    desk.log({ type: 'acknowledged', alert: 'a', incident, author, comment: '' });
  };
  return { desk, open, hear, holder, ackHere };
}

describe('an ack at the pager', () => {
  test('is for the whole incident, counts once, and is not sent back', () => {
    const { desk, hear, holder } = paged();
    desk.alert('b', { incident: 'a' }).wait('2m');
    expect(hear(by('Ana'))).toEqual(['acknowledged']);
    expect([holder('a'), holder('b')]).toEqual(['Ana', 'Ana']);
    expect(desk.wait('1h')).toEqual([]);
    expect(hear(by('Ana'))).toEqual([]);
  });

  test('is sent on if a second service still pages for it', () => {
    const { desk, hear } = paged();
    hear({ ...by('Ana'), isPaging: true });
    expect(desk.wait('1m')).toEqual(['acknowledged a']);
    expect(hear(by('Ana'))).toEqual([]);
  });

  test('ends when it times out there, and can be made again', () => {
    const { desk, hear, holder } = paged();
    hear(by('Ana'));
    desk.wait('30m');
    expect([hear(PAGING), hear(PAGING), holder()]).toEqual([['unacknowledged'], [], undefined]);
    hear(by('Ana', 'second'));
    expect(holder()).toBe('Ana');
    expect(desk.wait('1h')).toEqual([]);
  });

  test('stays when the incident is resolved there', () => {
    const { hear, holder } = paged();
    hear(by('Ana'));
    hear({ isPaging: false });
    expect(holder()).toBe('Ana');
  });

  test('does not come back once it is undone here, even after a restart', () => {
    const { desk, hear, holder } = paged();
    hear(by('Ana'));
    desk.log({ type: 'unacknowledged', alert: 'a', incident: 'a', author: 'kim' }).wait('1m');
    hear(by('Ana'));
    expect(holder()).toBeUndefined();
  });

  test('neither takes back nor undoes one that was since made here', () => {
    const { desk, hear, holder, ackHere } = paged();
    hear(by('Ana'));
    ackHere('kim');
    desk.wait('1m');
    expect([hear(by('Ana')), hear(PAGING), holder()]).toEqual([[], [], 'kim']);
  });

  test('does not cover a warning that has become critical, which has a key of its own', () => {
    const { desk, open, hear, holder } = paged({ severity: 'warning' });
    const asked = open();
    desk.alert('a', { severity: 'critical' });
    expect(hear(by('Ana'))).toEqual([]);
    desk.wait('1m');
    expect(hear(by('Ana'), asked)).toEqual([]);
    expect(open()).toEqual([{ thread: 'a', key: 'a-2' }]);
    hear(by('Kim'));
    expect(holder()).toBe('Kim');
  });

  test('of a warning lapses when it becomes critical', () => {
    const { desk, hear, holder } = paged({ severity: 'warning' });
    hear(by('Ana'));
    expect(desk.alert('a', { severity: 'critical' }).wait('1m')).toEqual(['updated a']);
    expect(holder()).toBeUndefined();
  });
});

test('an ack of ours stays while the pager has yet to act on it', () => {
  const { hear, holder, ackHere } = paged();
  ackHere('kim');
  expect([hear(PAGING), holder()]).toEqual([[], 'kim']);
});

test('only what the pager has open is asked about', () => {
  const { desk, open } = paged();
  desk.alert('unsent').alert('old', { preexisting: true });
  expect(open()).toEqual([{ thread: 'a', key: 'a' }]);
  desk.end('a');
  expect(open()).toEqual([]);
});

describe("PagerDuty's REST API", () => {
  const { signal } = new AbortController();
  async function api(more) {
    const pagerDuty = during(await new PagerDuty().listen());
    const config = receiverConfigSchema.parse(pagerDuty.receiver(more));
    return { pagerDuty, answers: during(new Sender(config, '')).answers };
  }

  test("gives a person's ack, on whichever page, and never our own", async () => {
    const { pagerDuty, answers } = await api();
    pagerDuty.trigger('k');
    pagerDuty.acknowledge('k');
    expect(await answers.standingOf('k', signal)).toEqual({ isPaging: false });
    pagerDuty.set('k', 'resolved');
    pagerDuty.trigger('k');
    pagerDuty.acknowledge('k', 'Ana Ruiz');
    pagerDuty.pageSize = 1;
    expect((await answers.standingOf('k', signal)).ack.author).toBe('Ana Ruiz');
    expect(await answers.standingOf('unknown', signal)).toBeUndefined();
  });

  test('waits as long as a 429 asks', async () => {
    const { pagerDuty, answers } = await api();
    pagerDuty.intercept = () => ({ status: 429, headers: { 'ratelimit-reset': '1' }, body: '' });
    await expect(answers.check(signal)).rejects.toThrow('429');
    const refusedAt = performance.now();
    pagerDuty.intercept = undefined;
    await answers.check(signal);
    expect(performance.now() - refusedAt).toBeGreaterThan(900);
  });

  test('takes no other reply for an empty list', async () => {
    const { pagerDuty, answers } = await api();
    pagerDuty.intercept = () => ({ body: '<p>Sign in</p>' });
    await expect(answers.standingOf('k', signal)).rejects.toMatchObject({
      hint: expect.stringContaining('apiUrl'),
    });
  });
});
