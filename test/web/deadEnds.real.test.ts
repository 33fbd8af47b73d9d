// The page leads on from each thing that it shows, and shows nothing as better than it was.
import { readFileSync } from 'node:fs';
import { DAY } from '@stallwatch/core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Product } from '../support/product.ts';
import { START } from '../support/scenario.ts';
import { openAt, QUICK_RULES, troubledFleet } from '../support/troubledFleet.ts';
import { button, expectText, link, paramOf, useBrowser, view } from './browser.ts';

const seed = Number(process.env.SEED ?? 1);
const range = (n) => Array.from({ length: n }, (_, index) => index);
const at = (clock) => `at=2026-12-01T${clock}:00Z`;

/** After a troubled fleet's quarter of an hour, polls come 800 ms into each minute from 09:20. One more is three days later. */
function story() {
  const { scenario: s, instants } = troubledFleet(seed);
  s.now = START + 18 * 60_000;
  s.juju.model('prod').addUnit('early/0', '20').workload('early/0', 'blocked', 'needs a key');
  s.now = START + 20 * 60_000 + 800;
  for (const n of range(40)) s.serving(`shop/${n}`, n < 30 ? 'kvm-1' : 'kvm-2');
  s.running('dev/0', 'damson').deploying('ci/1', 'reused');
  const { nomad } = s;
  const [c1, c2] = ['c1', 'c2'].map((name) => nomad.addNode(name));
  const [web, doomed] = ['web', 'doomed'].map((name) => {
    const job = nomad.addJob(name, { Meta: { team: name === 'web' ? 'shop' : 'data' } });
    nomad.deploy(job, 1, { HealthyAllocs: 1 }).deployment.Status = 'successful';
    return { job, first: nomad.place(job, 0, { NodeID: c1.ID }) };
  });
  const crash = (allocation) => {
    nomad.taskEvent(allocation, 'dead', { Type: 'Terminated', ExitCode: 1 });
    allocation.ClientStatus = 'failed';
  };
  const unread = (one) =>
    one.summary.name === 'dev' ? { ...one, status: undefined, error: 'timed out' } : one;
  const cues = {
    2() {
      s.maas.set('reused', 'Failed deployment');
      for (const { first } of [web, doomed]) crash(first);
      doomed.job.Status = 'dead';
    },
    3: () => (web.second = Object.assign(nomad.reschedule(web.job, web.first), { NodeID: c1.ID })),
    4: () => s.juju.model('shop').connected('0', false),
    6() {
      for (const n of range(30)) s.juju.model('shop').connected(`${n}`, false);
      s.juju.model('ci').removeMachine('1');
      s.running('ci/2', 'reused');
      Object.assign(web.second, { ClientStatus: 'lost', DesiredStatus: 'stop' });
      nomad.place(web.job, 0, { NodeID: c2.ID });
    },
    8: () =>
      (s.tamper = (source, data) =>
        source === 'juju' ? { ...data, models: data.models.map(unread) } : data),
    10() {
      s.tamper = (_, data) => data;
      // Nomad collects the allocations, and the job then reads as one that has run to its end.
      nomad.lists.allocations = nomad.lists.allocations.filter((one) => one !== doomed.first);
    },
  };
  s.run('14m', (minute) => cues[minute]?.());
  s.now += 3 * DAY;
  return { s: s.poll(), instants, web };
}

describe(`the page, over a troubled fleet (seed ${seed})`, () => {
  const product = new Product();
  const open = useBrowser(product);
  const { s, instants, web } = story();
  const alertOn = (name) => s.alerts.findLast(({ subject }) => subject.name === name);
  const region = (page, name) => page.getByRole('region', { name, exact: true });
  const witnesses = (page) => page.getByLabel('Witnesses', { exact: true });
  const settled = (page) =>
    expect.poll(() => page.locator('.loading').count(), { timeout: 30_000 }).toBe(0);

  beforeAll(() => view(product, s, { rules: QUICK_RULES }));
  afterAll(() => product.close());

  test('nothing is green beside its open alert, though every witness is well or it is mended', async () => {
    const time = instants.at(-1);
    const page = await open(`/fleet?at=${time}`);
    const alerted = page.locator('tbody tr:has(a.badge)');
    await expectText(alerted).toContain('power-control-lost');
    expect(await alerted.locator('.good').count()).toBe(0);
    await page.getByRole('link', { name: 'running, unwell' }).click();
    await expect.poll(() => page.locator('tbody .good').count()).toBe(0);

    const { id, subject } = openAt(s, time).find(({ rule }) => rule === 'power-control-lost');
    for (const path of [`/alerts/${id}?`, `/incidents/${id}?`, `/timeline?name=${subject.id}&`]) {
      await page.goto(`${path}at=${time}`);
      await expectText(witnesses(page)).toContain('Deployed');
      await settled(page);
      expect(await page.locator('main .status.good').count(), path).toBe(0);
    }
  });

  test('a crashed job is first in the fleet, and labels filter the list', async () => {
    const page = await open(`/fleet?kind=job&${at('09:33')}`);
    const first = page.locator('tbody tr').first();
    await expectText(first).toMatch(/^doomed .* failed workload-failed dead.* team=data/);
    expect(await first.locator('.good').count()).toBe(0);
    await link(page, 'team=shop').click();
    await expectText(page.getByRole('rowheader')).toBe('web in default');
    await page.goto(`/incidents/${alertOn('doomed').id}?${at('09:33')}`);
    await link(page, 'team=data').click();
    await expectText(page.getByRole('article')).toMatch(/^critical [^\n]*doomed/);
    expect(await page.getByRole('article').count()).toBe(1);
  });

  test('an allocation has its id and leads to its node, which lists it, and is not green once replaced', async () => {
    const page = await open(`/timeline?name=web&${at('09:33')}`);
    const replicas = region(page, 'Replicas');
    const row = (within, { ID }) => within.getByRole('row').filter({ has: page.getByTitle(ID) });
    await expectText(row(replicas, web.first)).toMatch(/failed on c1/);
    await expectText(row(replicas, web.second)).toMatch(/lost on c1/);
    await expectText(page.locator(':is(.bar, .status).good')).not.toMatch(/failed|lost/);
    await link(row(replicas, web.first), 'c1').click();
    await expectText(page.locator('h1')).toBe('c1 in nomad machine');
    const ran = region(page, 'What ran on it');
    await expectText(ran).toMatch(/doomed.app\[0\] .* failed on c1 from 09:20:00/);
    await link(row(ran, web.second), 'web.app[0]').click();
    await expectText(page.locator('h1')).toMatch(/^web/);
  });

  test('a superseded incident leads to its successor, which shows why first, and all that it hit', async () => {
    const page = await open(`/?state=ended&search=agent-lost&scope=shop&${at('09:33')}`);
    await link(page, 'superseded').waitFor();
    await page.goto(`/incidents/${alertOn('shop/0').id}?${at('09:33')}`);
    await expectText(page.locator('main')).toMatch(/superseded .*The trouble goes on/);
    await link(page, 'the critical alert host-down on kvm-1').click();
    await expectText(page.locator('h1')).toContain('kvm-1');
    await expectText(region(page, 'Why')).toMatch(/hypervisor kvm-1 .*host-down/);
    await expectText(page.locator('main h2')).toMatch(/^Cause What to run Why .* What stands on/);

    const [cause, picture] = ['Cause', 'What stands on what'].map((name) => region(page, name));
    await button(cause, 'and 10 more').click();
    await expectText(cause).toContain(
      range(30)
        .map((n) => `shop/${n}`)
        .join(' '),
    );
    await link(picture, 'and 25 more').click();
    await expectText(picture).toMatch(/shop\/9 .*shop\/10 .*shop\/29/);
    await link(picture, 'kvm-1').click();
    await expectText(region(page, 'What ran on it')).toMatch(/^What ran on it 30 shop\/0 .*down/);
  });

  test('an unreadable model hatches only its own lanes, and a new machine has none of the last one’s alerts', async () => {
    const page = await open(`/timeline?name=dev/0&${at('09:33')}`);
    await expectText(page.locator('.outage')).toContain('partly read');
    await page.goto(`/timeline?name=ci/2&${at('09:27')}&last=all`);
    await expectText(witnesses(page)).toContain('ci/2');
    await expectText(page.locator('main')).not.toMatch(/partly read|Failed deployment/);
    expect(await page.locator('.alarm, .heading .badge.critical').count()).toBe(0);
    await page.goto(`/timeline?name=reused&${at('09:27')}&last=all`);
    await expectText(page.locator('.alarm')).toContain('provider-failed');
  });

  test('a timeline and the fleet give one age for a state that began before it was seen', async () => {
    const page = await open(`/fleet?kind=unit&search=early&${at('09:25')}`);
    await expectText(page.locator('tbody tr')).toMatch(/blocked juju for 7m /);
    await link(page, 'early/0').click();
    await expectText(witnesses(page)).toMatch(/blocked for 7m /);
  });

  test('rewound, Find and a report know nothing later, and a typed second has its event', async () => {
    const page = await open(`/find?text=ci/2&${at('09:25')}`);
    await expectText(page.locator('main')).toContain('Nothing was called “ci/2”');
    await page.goto(`/find?text=${alertOn('kvm-1').id}&${at('09:25')}`);
    await expectText(page.locator('main')).toContain('Nothing was called');

    await page.goto(`/alerts/${alertOn('ci/1').id}?${at('09:25')}`);
    const [report] = await Promise.all([
      page.waitForEvent('download'),
      button(page, 'Report').click(),
    ]);
    const markdown = readFileSync(await report.path(), 'utf8');
    expect(markdown).toContain('1 still open');
    expect(markdown).not.toMatch(/09:2[6-9]|retired/);

    await page.goto(`/timeline?name=reused&${at('09:21')}`);
    await expectText(region(page, 'Events')).toMatch(/09:22:00 maas reused Failed/);
    await page.getByLabel('Time shown').fill('09:22:00');
    await page.keyboard.press('Enter');
    await expectText(witnesses(page)).toContain('Failed deployment');
    const args = ['--at', '2026-12-01 09:22:00 UTC', '--search', 'reused', '--source', 'maas'];
    expect(await product.json('status', ...args, '--url', product.url)).toMatchObject([
      { phase: 'failed' },
    ]);
  });

  test('on a history of days the slider stays between its labels', async () => {
    const page = await open('/silences?at=2026-12-02T20:00:00Z');
    const labels = page.locator('.scrubber > span');
    await expectText(labels).toBe('Dec 2 09:34 Dec 3 09:34');
    const slider = page.getByLabel('Rewind', { exact: true });
    for (const [key, time] of [
      ['End', '03T09:34'],
      ['Home', '02T09:34'],
      ['End', '03T09:34'],
    ]) {
      await slider.press(key);
      await expect.poll(() => paramOf(page, 'at')).toContain(time);
      await expectText(labels).toBe('Dec 2 09:34 Dec 3 09:34');
    }
  });

  test('an unknown address is a page, and 1970 is before the history', async () => {
    const page = await open('/incident/7');
    await expectText(page.locator('main')).toContain('There is no such page');
    const [icon, title] = await Promise.all(
      ['.empty > .icon', '.empty h2'].map((one) => page.locator(one).boundingBox()),
    );
    expect(icon.y + icon.height).toBeLessThanOrEqual(title.y);
    const reply = await fetch(`${product.url}/incident/7`);
    expect([reply.status, await reply.json()]).toEqual([404, { error: expect.any(String) }]);
    await page.goto('/fleet?at=1970-01-01');
    await expectText(page.locator('main')).toMatch(/The history begins only at .* No machines/);
  });

  test('on a phone every filter is in view', async () => {
    const page = await open(`/fleet?${at('09:33')}`, { viewport: { width: 360, height: 740 } });
    await page.locator('tbody tr').first().waitFor();
    for (const control of await page.locator('.filters > *, .tabs a').all()) {
      const { x, width } = await control.boundingBox();
      expect(x + width).toBeLessThanOrEqual(360);
    }
  });
});
