// The page of `view`, over a night with many incidents.
import { zipSync } from 'fflate';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { NOMAD } from '../check/support.ts';
import { Product } from '../support/product.ts';
import { button, expectText, link, paramOf, useBrowser, view } from './browser.ts';
import { storm } from './storm.ts';

const at = (clock) => `at=2026-12-01T${clock}:00Z`;

describe('the page, in a storm', () => {
  const product = new Product();
  const open = useBrowser(product);
  const scenario = storm();
  const alertOn = (name) => scenario.alerts.findLast(({ subject }) => subject.name === name).id;
  const listed = async (...args) =>
    (await product.json(...args, '--open', '--url', product.url)).length;
  const totals = (page) => page.getByLabel('Totals');

  beforeAll(() => view(product, scenario));
  afterAll(() => product.close());

  test('the front page has the worst first, in compact rows, with the counts of the commands', async () => {
    const page = await open('/');
    const [incidents, alerts] = [await listed('incidents'), await listed('alerts')];
    const critical = [
      await listed('incidents', '--severity', 'critical'),
      await listed('alerts', '--severity', 'critical'),
    ];
    await expectText(totals(page)).toBe(
      `${incidents} incidents, ${critical[0]} critical ${alerts} alerts, ${critical[1]} critical`,
    );
    await expectText(page.locator('header .count.critical')).toBe(`${incidents}`);
    await expectText(page.getByRole('article')).toMatch(
      /^critical No focal image in MAAS 30 machines in lab\S* [^A-Z]* critical Hypervisor c1 is down/,
    );
    await expectText(page.getByRole('region', { name: 'Pending' })).toMatch(
      /^Pending 1 .*prod\/200 provisioning-stalled .* warning in 25m/,
    );
    expect(await page.evaluate('document.body.scrollHeight')).toBeLessThan(2500);

    await button(page.getByRole('article').first(), 'Its alerts').click();
    await expectText(page.getByRole('article').first()).toMatch(
      /lab\/0 .* lab\/2 .* lab\/9 provisioning-failed .* 10 of 30/,
    );
    await link(page, 'Next').click();
    await expectText(page.getByLabel('Pages')).toContain(`51–${incidents} of ${incidents}`);
    await expectText(page.getByRole('article').last()).toMatch(/^warning/);
    await link(page, 'Previous').click();
    await expectText(page.getByLabel('Pages')).toContain('1–50 of');
  });

  test('two actions lead to the critical incidents of one model', async () => {
    const page = await open('/');
    await page.getByLabel('Model or namespace').selectOption('prod');
    await link(page, 'Critical').click();
    const expected = await listed('incidents', '--scope', 'prod', '--severity', 'critical');
    expect(expected).toBe(30);
    await expectText(totals(page)).toContain('30 incidents, 30 critical Open in all');
    await expectText(page.getByRole('article')).not.toContain('preprod');

    // A hypervisor is in no model, and counts for those that it took down.
    await page.getByLabel('Model or namespace').selectOption('shop');
    await expectText(page.getByRole('article')).toMatch(
      /^critical Hypervisor c1 is down 1 hypervisor, and \d+ more affected open for 1h 15m$/,
    );
  });

  test.each([
    [{ Zone: 'east' }, 20, 20],
    [{ Zone: 'east', 'Model or namespace': 'preprod' }, 10, 10],
    [{ Source: 'openstack' }, 1, 12],
    [{ Rule: 'provisioning-failed' }, 30, 30],
  ])('%o filters the alerts and the fleet', async (filters, alerts, machines) => {
    for (const [path, where, text] of [
      ['/alerts', 'Totals', `${alerts} alert`],
      ['/fleet', 'Phases', `${machines} in all`],
    ]) {
      const page = await open(path);
      for (const [label, value] of Object.entries(filters))
        await page.getByLabel(label, { exact: true }).selectOption(value);
      await expectText(page.getByLabel(where)).toMatch(new RegExp(`^${text}`));
    }
  });

  test('namesakes are told apart by their model, and text finds by cause', async () => {
    const page = await open('/fleet?kind=unit&search=mysql');
    await expectText(page.getByRole('rowheader')).toBe(
      'mysql/3 in preprod mysql/3 in prod mysql/30 in prod',
    );
    await page.getByLabel('Filter by text').fill(' prod mysql/3 ');
    await expectText(page.getByRole('rowheader')).toBe('mysql/3 in prod mysql/30 in prod');
    await page.goto('/fleet?search=c1&phase=lost');
    await expectText(page.getByRole('rowheader')).toMatch(/^shop\/0 .* shop\/3 \S+$/);
    await page.goto('/alerts?search=Raid+fan+prod/');
    await expectText(totals(page)).toMatch(/^2 alerts/);
  });

  test('the find box takes an alert’s id, a model and a pasted id, and puts exact matches first', async () => {
    const page = await open('/');
    const systemId = scenario.maas.machine('node-7').system_id;
    for (const [text, heading] of [
      [alertOn('c1').slice(0, 8), 'c1 host-down'],
      [`alert ${alertOn('prod/4')}`, 'prod/4 provider-failed'],
      ['preprod', 'preprod model'],
      [`\u00a0${systemId}\u200b `, 'node-7 machine'],
      [`${systemId.slice(0, 3)} ${systemId.slice(3)}`, 'node-7 machine'],
      ['prod mysql/3', 'mysql/3 in prod unit'],
      ['mysql/3', 'Which “mysql/3”?'],
    ]) {
      await link(page, 'Silences').click();
      await page.getByLabel('Find').fill(text);
      await page.getByLabel('Find').press('Enter');
      await expectText(page.locator('h1')).toBe(heading);
    }
    expect(await page.locator('main li a').allInnerTexts()).toEqual([
      'mysql/3',
      'mysql/3',
      'mysql/30',
    ]);
  });

  test('an incident shows its cause and what stands on what, and `view` offers no action', async () => {
    const page = await open(`/incidents/${alertOn('c1')}`);
    await expectText(page.getByRole('region', { name: 'Cause' })).toContain(
      '4 of its 4 machines were lost together',
    );
    const hypervisor = page
      .getByRole('region', { name: 'What stands on what' })
      .locator('li li')
      .first();
    await expectText(hypervisor).toMatch(
      /^hypervisor c1 host-down machine shop\/0 \(juju-shop-0\) down unit web\/0 lost machine shop\/1/,
    );
    await page.goto(`/incidents/${alertOn('lab/3')}`);
    await expectText(page.getByRole('region', { name: 'What stands on what' })).toMatch(
      /model lab .*lab\/4 .* and 25 more/,
    );
    for (const path of [page.url(), '/', `/alerts/${alertOn('c1')}`, '/silences']) {
      await page.goto(path);
      await expectText(page.getByRole('region', { name: 'Time', exact: true })).toContain(
        'Recorded',
      );
      await expect.poll(() => page.locator('.loading').count()).toBe(0);
      expect(await page.getByRole('button', { name: /Acknowledge|ilence/ }).count(), path).toBe(0);
    }
  });

  test('`why` is on a unit, and `stats` are charts of the command’s figures', async () => {
    const page = await open('/timeline?name=web/1');
    await expectText(page.getByRole('region', { name: 'Why' })).toMatch(
      /unit web\/1 waits on hypervisor c1 .*host-down .*runs on machine shop\/1/,
    );
    await page.goto(`/timeline?name=web/1&${at('21:11')}`);
    await expectText(page.getByRole('region', { name: 'Why' })).toContain('All is well');

    await link(page, 'Stats').click();
    await button(page, 'To the end').click();
    const { total } = await product.json('stats', '--url', product.url);
    await expectText(totals(page)).toMatch(
      new RegExp(`^${total.attempts} attempts .* ${total.incidents} incidents`),
    );
    await link(page.getByLabel('Group by', { exact: true }), 'Zone').click();
    const bars = page.getByRole('figure', { name: 'Attempts by zone' });
    await expectText(bars.getByRole('listitem')).toBe(
      'west 40 failed, 0 abandoned of 40 east 20 failed, 0 abandoned of 20 (no zone) 30 failed, 0 abandoned of 31',
    );
    const [west, east] = await Promise.all(
      [0, 1].map((n) => bars.locator('i').nth(n).boundingBox()),
    );
    expect(west.width / east.width).toBeCloseTo(2, 1);
  });

  test('Back returns to the same place in a list', async () => {
    const page = await open('/fleet');
    const row = link(page, 'preprod/31');
    await row.scrollIntoViewIfNeeded();
    const top = await page.evaluate('scrollY');
    expect(top).toBeGreaterThan(1000);
    await row.click();
    await page.getByLabel('Swimlanes').waitFor();
    expect(await page.evaluate('scrollY')).toBe(0);
    await page.goBack();
    await expect.poll(() => page.evaluate('scrollY')).toBe(top);
  });

  test('twelve hours with no polls are marked on every view and lane', async () => {
    const page = await open(`/?${at('15:00')}`);
    await expectText(page.locator('main')).toContain('No open incident is known');
    for (const path of [
      '/alerts?',
      '/fleet?',
      '/sources?',
      '/silences?',
      '/stats?',
      '/timeline?name=db-0&',
    ]) {
      await page.goto(path + at('15:00'));
      await expectText(page.locator('main')).toContain(
        'juju, maas, nomad and openstack: not polled since 09:10:00',
      );
      await expect.poll(() => page.locator('.loading').count()).toBe(0);
      expect(await page.locator('main .status.good:not(.stale *)').count(), path).toBe(0);
    }
    for (const name of ['juju', 'maas'])
      await page
        .getByRole('group', { name, exact: true })
        .getByTitle(/not polled.*\n.*for 12h/)
        .waitFor();
    await page.locator('.scrubber .gap').waitFor();
  });

  test('a job is not green while it is short of replicas, and the one that crashes is shown', async () => {
    const page = await open('/fleet?kind=job');
    await expectText(page.locator('tbody tr')).toMatch(
      /^api .*failed .*8 of 9 working .*api.app\[8\]: failed.* stuck .*provisioning deployment-stalled running, 1 of 5 working/,
    );
    expect(await page.locator('tbody .good').count()).toBe(0);
    await link(page, 'api').click();
    await expectText(page.getByLabel('Witnesses', { exact: true })).toMatch(
      /api.app\[8\] .*failed/,
    );
    await button(page, 'Show 5 more').waitFor();
  });

  test('the time bar takes what the commands take, and refuses what cannot be', async () => {
    const page = await open('/');
    const field = page.getByLabel('Time shown');
    await expectText(page.getByRole('region', { name: 'Time', exact: true })).toContain('Recorded');
    await field.fill('21:50');
    await field.press('Enter');
    expect(paramOf(page, 'at')).toBe('2026-12-01T21:50:00Z');
    await field.fill('90 minutes ago');
    await field.press('Enter');
    expect(paramOf(page, 'at')).toBe('2026-12-01T21:00:00Z');
    await field.fill('21:50');
    await field.press('Enter');
    for (const [typed, why] of [
      ['2026-11-31 09:00', 'no such date'],
      ['2099-01-01', 'in the future'],
    ]) {
      await field.fill(typed);
      await field.press('Enter');
      expect(await field.evaluate((input) => input.validationMessage)).toContain(why);
      expect(paramOf(page, 'at')).toBe('2026-12-01T21:50:00Z');
    }
  });

  test('Check reads a paste and a dropped archive, and keeps nothing', async () => {
    const page = await open('/check');
    const findings = page.getByRole('region', { name: 'Findings' });
    const events = async () => (await product.get('/v1/sources')).history;
    const before = await events();
    await page
      .getByLabel('Output')
      .fill('db/0  blocked  idle  0  192.0.2.1  <img src=/x> is missing');
    await button(page, 'Check').click();
    await expectText(findings).toMatch(
      /^1 finding.* db\/0 workload-stalled .*<img src=\/x> is missing.*Read the paste/,
    );

    const bytes = [...zipSync({ nodes: Buffer.from(NOMAD['node status']) })];
    const dataTransfer = await page.evaluateHandle((some) => {
      const transfer = new globalThis.DataTransfer();
      transfer.items.add(new File([new Uint8Array(some)], 'dump.zip'));
      return transfer;
    }, bytes);
    await page.getByLabel('Output').dispatchEvent('drop', { dataTransfer });
    await expectText(findings).toMatch(/^2 findings.* c2 agent-lost .*Read nodes in dump.zip/);

    await button(page, 'Clear').click();
    await page.getByLabel('Output').fill('hello');
    await button(page, 'Check').click();
    await expectText(page.getByRole('alert')).toContain('holds no output that stallwatch knows');
    expect(await events()).toEqual(before);
  });

  test('tabs that ask for the same thing share a reply, and a program gets its own', async () => {
    const clock = async (headers) =>
      (await product.get('/v1/sources?at=2026-12-01T21:00Z', headers)).now;
    const inTurn = async (headers) =>
      new Set([...(await Promise.all([clock(headers), clock(headers)])), await clock(headers)])
        .size;
    expect(await inTurn({ 'cache-control': 'max-stale' })).toBe(1);
    expect(await inTurn()).toBeGreaterThan(1);
    const page = await open('/silences');
    expect((await page.waitForRequest('/v1/counts')).headers()['cache-control']).toBe('max-stale');
  });
});
