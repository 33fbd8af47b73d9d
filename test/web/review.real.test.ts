// The page over a replayed recording. The run that serves it has no source, so its present is empty.
import { readFileSync } from 'node:fs';
import { RULES } from '@stallwatch/rules';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Product } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';
import { button, expectText, link, paramOf, useBrowser } from './browser.ts';

const HOSTILE = `<img src=/x onerror=alert(1)><script>alert(2)</script>${'W'.repeat(200)}`;
const at = (clock) => `at=2026-12-01T${clock}:00Z`;

/** cedar deploys from 09:01, fails at 09:12 and is released at 09:30. MAAS is down at 09:22. */
function incident() {
  const s = new Scenario();
  s.deploying('prod/3', 'cedar').running('prod/0', 'alder').deploying('prod/4', 'twin');
  s.juju.model('prod').addUnit('db/0', '3');
  s.nomad.addJob('twin');
  for (let n = 0; n < 60; n++) s.maas.add(`spare-${n}`);
  const cues = {
    12: () =>
      s.maas
        .set('cedar', 'Failed deployment', 'Installation failed')
        .set('twin', 'Failed deployment', HOSTILE),
    22: () => s.outages.set('maas', 'connection refused'),
    24: () => s.outages.clear(),
    30: () => [s.juju.model('prod').removeMachine('3'), s.maas.set('cedar', 'Ready')],
  };
  return s.run('44m', (minute) => cues[minute + 1]?.());
}

describe('the page, over a replay', () => {
  const product = new Product();
  const open = useBrowser(product);
  const scenario = incident();
  const alertOn = (name) =>
    `/alerts/${scenario.alerts.find(({ subject }) => subject.name === name).id}`;
  const witnesses = (page) => page.getByLabel('Witnesses', { exact: true });
  const lane = (page, name) =>
    page.getByLabel('Swimlanes').getByRole('group', { name, exact: true });

  beforeAll(async () => {
    await product.configure({ sources: [] });
    await product.command([
      'replay',
      product.write('r', scenario.lines.join('\n')),
      '--data-dir',
      'D',
    ]);
    await product.start(['--data-dir', 'D']);
  });
  afterAll(() => product.close());

  test('shows what each witness said at any instant, and keeps the instant between views', async () => {
    const page = await open(`/timeline?name=cedar&${at('09:20')}`);
    await expectText(witnesses(page)).toMatch(
      /juju prod\/3 .* pending for 19m .* maas cedar .* Failed deployment for 8m/,
    );
    await expectText(page.locator('main')).toContain('witnesses disagree, for 8m');

    await page.getByLabel('Time shown').fill('09:40');
    await page.keyboard.press('Enter');
    await expectText(witnesses(page)).toMatch(/no longer listed maas cedar .* Ready for 10m$/);
    expect(paramOf(page, 'at')).toBe('2026-12-01T09:40:00Z');

    await link(page, 'Fleet').click();
    await expectText(page.getByRole('row', { name: 'cedar' })).toMatch(/cedar spare Ready/);
    await page.goBack();
    await page.goBack();
    await page
      .getByRole('link', { name: /^Incidents/ })
      .first()
      .click();
    const incident = page.getByRole('article', { name: 'Installation failed' });
    await button(incident, 'Its alerts').click();
    await expectText(incident).toMatch(
      /prod\/3, and 1 more affected open for 7m .* pending .* Failed deployment/,
    );
    expect(await button(page, 'Acknowledge').count()).toBe(0);
  });

  test('draws lanes, disagreement, outage and alert to one scale, which can be clicked and zoomed', async () => {
    const page = await open('/timeline?name=cedar');
    await expectText(lane(page, 'maas')).toMatch(/Deploying .*Failed deployment .*Ready/);
    await expectText(lane(page, 'Disagreement')).toContain('Witnesses disagree 18m');
    const box = (name, index = 0) => lane(page, name).locator('.bar').nth(index).boundingBox();
    const failed = await box('maas', 1);
    const minute = failed.width / 18;
    const minutesIn = ({ x, width }) => [x - failed.x, width].map((px) => Math.round(px / minute));
    expect(minutesIn(await box('juju'))).toEqual([-11, 29]);
    expect(minutesIn(await box('Disagreement'))).toEqual([0, 18]);
    expect(minutesIn(await box('maas unread'))).toEqual([10, 2]);
    expect(minutesIn(await box('Alerts'))).toEqual([1, 19]);

    const y = failed.y + 10;
    await page.mouse.click(failed.x + 11.5 * minute, y);
    await expectText(witnesses(page)).toMatch(
      /pending for .* was Failed deployment not read since 09:21/,
    );
    expect(paramOf(page, 'at')).toMatch(/^2026-12-01T09:23/);

    const { y: lower } = await box('maas', 1);
    await page.mouse.move(failed.x + 2.5 * minute, lower + 10);
    await page.mouse.down();
    await page.mouse.move(failed.x + 6.5 * minute, lower + 10, { steps: 3 });
    await page.mouse.up();
    await link(page, 'Zoom out').waitFor();
    expect(`${paramOf(page, 'from')} ${paramOf(page, 'to')}`).toMatch(/T09:14.* .*T09:18/);
    await expectText(lane(page, 'maas')).not.toContain('Ready');
  });

  test('an alert answers what, why and what to run, at the instant shown', async () => {
    const page = await open(`${alertOn('prod/3')}?${at('09:20')}`, {
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    await expectText(page.getByRole('region', { name: 'Why' })).toMatch(
      /Juju has not noticed.* Affects db\/0/,
    );
    await button(page, 'Copy').click();
    await page.getByText('Copied.').waitFor();
    expect(await page.evaluate('navigator.clipboard.readText()')).toMatch(
      /^maas \$PROFILE events query/,
    );

    const [report] = await Promise.all([
      page.waitForEvent('download'),
      button(page, 'Report').click(),
    ]);
    expect(readFileSync(await report.path(), 'utf8')).toContain('provider-failed on prod/3');

    await page.getByLabel('Time shown').fill('09:05');
    await page.keyboard.press('Enter');
    await expectText(page.locator('main')).toMatch(/had not opened yet.* pending .* Deploying/);
    await button(page, 'Back to live').click();
    await expectText(page.locator('main')).toMatch(/provider-failed retired/);
  });

  test('every rule has its section of the runbook', async () => {
    const page = await open('/runbook/provider-failed');
    await expectText(page.getByRole('article')).toMatch(/^provider-failed runbook .*Usual causes/);
    expect(await page.getByLabel('Rules').getByRole('link').allInnerTexts()).toEqual(
      RULES.map(({ name }) => name),
    );
    for (const { name } of RULES) {
      await page.getByLabel('Rules').getByText(name, { exact: true }).dispatchEvent('click');
      await expectText(page.getByRole('article')).toMatch(
        new RegExp(`^${name} runbook (?!.*(\\*\\*|\`|\\]\\())`),
      );
    }
  });

  test('the fleet is paged, and filtered by phase, name and kind', async () => {
    const page = await open(`/fleet?${at('09:20')}`);
    const names = page.getByRole('rowheader');
    await expectText(page.getByLabel('Phases')).toBe('63 in all 2 failed 60 spare 1 running');
    await link(page, 'Next').click();
    await expectText(names).toMatch(/^spare-48 .* spare-59 prod\/0 alder$/);
    await link(page, '2 failed').click();
    await expectText(names).toBe('prod/3 cedar prod/4 twin');
    await page.getByLabel('Filter by text').pressSequentially('CED');
    await expectText(names).toBe('prod/3 cedar');
    await page.reload();
    await expectText(names).toBe('prod/3 cedar');
    await link(page, 'Units').click();
    await link(page, 'clear the filters').click();
    await expectText(names).toBe('db/0 in prod');
  });

  test('works by keyboard alone', async () => {
    const page = await open(`/alerts?${at('09:20')}`);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await page.getByRole('listitem').first().waitFor();
    await press('j', 'j', 'k', 'Enter');
    await expectText(page.locator('h1')).toBe('prod/3 provider-failed');
    await page.getByLabel('Swimlanes').waitFor();
    await press('.');
    expect(paramOf(page, 'at')).toBe('2026-12-01T09:22:00Z');
    await press('3');
    await expectText(page.getByRole('table', { name: 'Sources' })).toMatch(
      /maas .* connection refused 1m ago/,
    );
    await press(']');
    await expectText(page.getByRole('table', { name: 'Sources' })).not.toContain('refused');

    // The slider's day counts back from the end of the history, and so can begin after its start at 09:00.
    const start = (await page.locator('.scrubber > span').first().textContent()).slice(-5);
    await page.getByLabel('Rewind', { exact: true }).press('Home');
    await expect.poll(() => paramOf(page, 'at')).toContain(`2026-12-01T${start}:`);
    await press('?');
    await expectText(page.getByRole('dialog')).toContain('Back to live');
    await press('Escape', 'l', '/', ...'alder', 'Enter');
    await expectText(page.locator('h1')).toBe('alder machine');
    expect(paramOf(page, 'at')).toBeNull();
  });

  test("times are shown and typed in the browser's zone", async () => {
    const page = await open(`/timeline?name=cedar&${at('09:20')}`, { timezoneId: 'Asia/Kolkata' });
    await expectText(page.getByRole('region', { name: 'Events' })).toMatch(
      /14:42:00 maas cedar Failed/,
    );
    await expectText(page.getByRole('region', { name: 'Time', exact: true })).toContain(
      'UTC+05:30',
    );
    await page.getByLabel('Time shown').fill('2026-12-01 15:10');
    await page.keyboard.press('Enter');
    expect(paramOf(page, 'at')).toBe('2026-12-01T09:40:00Z');
  });

  test('on a phone no view overflows, and vendor text stays text', async () => {
    const page = await open('/silences', { viewport: { width: 360, height: 740 } });
    for (const [path, text] of [
      ['/alerts?', 'prod/4'],
      ['/?', HOSTILE.slice(0, 30)],
      [`${alertOn('prod/4').replace('alerts', 'incidents')}?`, HOSTILE],
      ['/timeline?name=prod&', HOSTILE],
      ['/check?', 'nothing is stored'],
      ['/stats?', 'Worst offenders'],
      [`${alertOn('prod/4')}?`, HOSTILE],
      ['/timeline?name=prod/4&', HOSTILE],
      ['/fleet?', HOSTILE],
      ['/sources?', 'Last good poll'],
      ['/runbook/agent-lost?', 'Usual causes'],
    ]) {
      await page.goto(path + at('09:20'));
      await expect.poll(() => page.locator('main').textContent()).toContain(text);
      await expect.poll(() => page.locator('.loading').count()).toBe(0);
      expect(await page.locator('main :is(img, script)').count(), path).toBe(0);
      expect(await page.evaluate('document.documentElement.scrollWidth'), path).toBe(360);
    }
  });

  test('is dark when the system is, and remembers being switched', async () => {
    const page = await open('/silences', { colorScheme: 'dark' });
    const isDark = async () =>
      Number(
        (await page.evaluate('getComputedStyle(document.body).backgroundColor')).match(/\d+/),
      ) < 128;
    expect(await isDark()).toBe(true);
    await button(page, 'Switch between light and dark').click();
    expect(await isDark()).toBe(false);
    await page.reload();
    expect(await isDark()).toBe(false);
  });

  test('says what to do when there is nothing to show', async () => {
    const page = await open('/timeline?name=twin');
    await expectText(page.locator('main')).toMatch(/Which “twin”\?.*job/);
    await link(page, 'twin').first().click();
    await page.getByLabel('Swimlanes').waitFor();
    for (const [path, advice] of [
      ['/', /No source is being watched Add one/],
      [`/?${at('09:05')}`, /No open incidents Watching 4 sources/],
      [`/?${at('08:00')}`, /history begins only at 2026-12-01 09:00:00 UTC/],
      ['/?at=soon', /cannot be used, so this is live/],
      ['/timeline?name=ced', /Nothing is called “ced”.* or search by a part/],
      ['/alerts', /Open alerts/],
      ['/fleet/', /Fleet/],
      ['/runbook', /Runbook Choose a rule/],
      ['/alerts/nothing', /There is no alert nothing/],
      ['/runbook/nothing', /no such rule built in .*customRules.* Choose a rule/],
    ]) {
      await page.goto(path);
      await expectText(page.locator('main')).toMatch(advice);
    }
  });

  test('says when it is loading, cut off or out of date, and recovers by itself', async () => {
    const page = await open('/silences');
    const main = page.locator('main');
    await expectText(main).toContain('Nothing is silenced');
    await page.context().setOffline(true);
    await expectText(main).toMatch(/may be out of date.* does not answer.* Nothing is silenced/);
    await page.getByText('Offline').waitFor();
    await link(page, 'Fleet').click();
    await expectText(main).toMatch(/Could not load this .*Check that stallwatch run is running/);
    await page.context().setOffline(false);
    await expectText(main).toContain('No machines');

    await page.route('/v1/silences', () => {});
    await link(page, 'Silences').click();
    await expectText(main).toContain('Loading');

    // As when the projector has stopped.
    await page.route('/v1/sources', async (route) => {
      const json = await (await route.fetch()).json();
      await route.fulfill({ json: { ...json, now: '2099-01-01T00:00:00Z' } });
    });
    await page.reload();
    await expectText(main).toMatch(/Nothing has been recorded since .* stallwatch doctor/);
    await page.unrouteAll({ behavior: 'ignoreErrors' });
  });
});
