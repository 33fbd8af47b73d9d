import { tuningOf, tuningSchema } from '@stallwatch/app';
import { DAY, HOUR, iso, MINUTE, project, restoreSite, Site, Writer } from '@stallwatch/core';
import { VENDORS } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import { Desk } from '../support/desk.ts';

const policyOf = (...maintenance) => tuningOf(tuningSchema.parse({ maintenance }));
const match = { severity: 'warning' };
const NIGHTS = { match, cron: '0 22 * * *', for: '9h', timeZone: 'Europe/Berlin' };
const short = (time) => iso(time).slice(5, 16);

/** A site that sees only ticks and configurations, and every window that it would store. */
class Calendar {
  site = new Site('default', VENDORS);
  uptime = 0;
  #stored = new Map();
  #writer = new Writer('default', 'test');

  constructor(start, ...maintenance) {
    this.now = Date.parse(start);
    this.configure(...maintenance).run(0);
  }

  #log(payload) {
    const event = this.#writer.stamp(payload, this.now, { id: '00000000', uptime: this.uptime });
    for (const one of project(this.site, event).silences) this.#stored.set(one.id, one);
    return this;
  }

  configure(...maintenance) {
    return this.#log({ type: 'configured', policy: policyOf(...maintenance) });
  }

  run(length, step = 10 * MINUTE) {
    for (let passed = 0; passed < length; passed += step) {
      this.now += step;
      this.uptime += step;
      this.#log({ type: 'tick', upSince: this.now - this.uptime });
    }
    return this;
  }

  get windows() {
    return [...this.#stored.values()]
      .filter(({ startsAt, endsAt }) => startsAt < endsAt)
      .map(({ startsAt, endsAt }) => `${short(startsAt)} ${short(endsAt)}`)
      .sort();
  }
}

describe('the windows of a schedule', () => {
  test.each([
    [
      'keep their time of day when summer time begins',
      ['2027-03-27T12:00Z', '0 22 * * *', '9h', 'Europe/Berlin'],
      ['03-27T21:00 03-28T06:00', '03-28T20:00 03-29T05:00'],
    ],
    [
      'start as the clocks change, if they skip the time',
      ['2027-03-13T12:00Z', '30 2 * * *', '1h', 'America/New_York'],
      ['03-14T07:00 03-14T08:00', '03-15T06:30 03-15T07:30'],
    ],
    [
      'start once, if they repeat it',
      ['2027-10-30T12:00Z', '30 2 * * *', '20m', 'Europe/Berlin'],
      ['10-31T00:30 10-31T00:50', '11-01T01:30 11-01T01:50'],
    ],
    [
      'are in UTC unless it says',
      ['2027-10-30T12:00Z', '@daily', '1h', undefined],
      ['10-31T00:00 10-31T01:00', '11-01T00:00 11-01T01:00'],
    ],
    [
      'are one where they touch',
      ['2027-01-01T12:00Z', '* 2-3 * * *', '1m', undefined],
      ['01-02T02:00 01-02T04:00', '01-03T02:00 01-03T04:00'],
    ],
  ])('%s', (_, [start, cron, length, timeZone], windows) => {
    const calendar = new Calendar(start, { match, cron, for: length, timeZone });
    expect(calendar.run(DAY).windows).toEqual(windows);
  });

  test('include one that began in the repeated hour, for a start within it', () => {
    const entry = { ...NIGHTS, cron: '30 2 * * *', for: '2h' };
    expect(new Calendar('2027-10-31T01:10Z', entry).windows[0]).toBe('10-31T01:10 10-31T02:30');
  });

  test('leave no gap if it never stops', () => {
    const { windows } = new Calendar('2027-01-01T00:00Z', {
      match,
      cron: '* * * * *',
      for: '2m',
    }).run(DAY);
    const spans = windows.map((one) => one.split(' '));
    expect(spans.slice(1).map(([from]) => from)).toEqual(spans.slice(0, -1).map(([, to]) => to));
    expect(spans.at(-1)[0] > '01-02T00:00').toBe(true);
  });

  test('follow a reload from its moment on, and keep what was', () => {
    const calendar = new Calendar('2027-01-01T20:00Z', NIGHTS).run(2 * HOUR).configure();
    expect(calendar.windows).toEqual(['01-01T21:00 01-01T22:00']);
    expect(calendar.run(HOUR).configure(NIGHTS).windows).toEqual([
      '01-01T21:00 01-01T22:00',
      '01-01T23:00 01-02T06:00',
      '01-02T21:00 01-03T06:00',
    ]);
  });

  test('go on after a restart, however long it took', () => {
    const calendar = new Calendar('2027-01-01T20:00Z', NIGHTS);
    calendar.site = restoreSite(
      'default',
      VENDORS,
      JSON.parse(JSON.stringify(calendar.site.save())),
    );
    expect(calendar.configure(NIGHTS).windows).toHaveLength(1);
    expect(calendar.run(3 * DAY + 3 * HOUR, 3 * DAY + 3 * HOUR).windows.slice(1)).toEqual([
      '01-04T23:00 01-05T06:00',
      '01-05T21:00 01-06T06:00',
    ]);
  });

  test('stay at their time of day when the clock steps, and when it is put right', () => {
    const calendar = new Calendar('2027-01-01T12:00Z', NIGHTS).run(HOUR);
    for (const by of [HOUR, 400 * DAY, -400 * DAY]) {
      calendar.now += by;
      calendar.run(HOUR);
    }
    expect(calendar.windows).toEqual(['01-01T21:00 01-02T06:00']);
  });
});

describe('quiet hours', () => {
  /** It is an hour before they begin. */
  function evening(type) {
    const desk = new Desk(type);
    desk.now = Date.parse('2027-01-01T20:00Z');
    desk.policy = policyOf(NIGHTS);
    return desk.configure();
  }

  test('hold a warning until they end, and drop one that was over by then', () => {
    const desk = evening('slack');
    desk.wait('2h');
    expect(desk.alert('a', match).alert('b', match).wait('1h')).toEqual([]);
    expect(desk.end('b').wait('419m')).toEqual([]);
    expect(desk.wait('1h')).toEqual(['opened a']);
    expect(short(desk.tried[0].triedAt)).toBe('01-02T06:00');
  });

  test.each([
    ['before', '0s', 'updated a'],
    ['during', '2h', 'opened a'],
  ])('let a warning from %s them page when it turns critical', (_, delay, message) => {
    const desk = evening('pagerduty');
    desk.wait(delay);
    desk.alert('a', match).wait('3h');
    expect(desk.alert('a', { severity: 'critical' }).wait('1m')).toEqual([message]);
  });

  test.each([
    ['slack', [[], ['recovered a']]],
    ['pagerduty', [['recovered a'], []]],
  ])('do not keep from %s the end of what it has heard of', (type, messages) => {
    const desk = evening(type);
    desk.alert('a', match).wait('2h');
    expect([desk.end('a').wait('7h'), desk.wait('2h')]).toEqual(messages);
  });

  test('that a reload removes hold nothing any longer', () => {
    const desk = evening('slack');
    desk.wait('2h');
    desk.alert('a', match).wait('1h');
    desk.policy = policyOf();
    expect(desk.wait('1m')).toEqual(['opened a']);
  });
});

test.each([
  [{ cron: '0 22 * *' }, 'cron'],
  [{ cron: '0 0 22 * * *' }, 'cron'],
  [{ cron: '0 0 30 2 *' }, 'cron'],
  [{ cron: '2099-01-01T00:00:00' }, 'cron'],
  [{ for: '0s' }, 'for'],
  [{ timeZone: 'Europe/Atlantis' }, 'timeZone'],
  [{ match: {} }, 'match'],
  [{ match: { severity: 'warn' } }, 'match.severity'],
  [{ match: { rule: 'agent-lots' } }, 'match.rule'],
])('%j is refused', (wrong, key) => {
  const { error } = tuningSchema.safeParse({ maintenance: [{ ...NIGHTS, ...wrong }] });
  expect(error.issues.map(({ path }) => path.join('.'))).toEqual([`maintenance.0.${key}`]);
});
