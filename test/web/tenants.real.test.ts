// The page over the history of a host with many tenants, and of an alert that gave way.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Product } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';
import { expectText, link, paramOf, useBrowser, view } from './browser.ts';

const TENANTS = 510;
const rules = { 'provisioning-stalled': { after: '1m' } };

/** `busy` is handed to a new machine every second, and `slow` stalls and then fails. */
function history() {
  const s = new Scenario({ rules });
  s.deploying('prod/1', 'slow').running('ci/0', 'busy').run('3m');
  for (let n = 1; n <= TENANTS; n++) {
    s.now += 1000;
    s.juju.model('ci').removeMachine(`${n - 1}`);
    s.running(`ci/${n}`, 'busy').poll(['juju', 'maas']);
  }
  s.maas.set('slow', 'Failed deployment');
  return s.run('3m', undefined, ['juju', 'maas']);
}

describe('the page, over a long history', () => {
  const product = new Product();
  const open = useBrowser(product);
  const scenario = history();

  beforeAll(() => view(product, scenario, { rules }));
  afterAll(() => product.close());

  test('a host keeps its own lane and its own name, and says that tenants are left out', async () => {
    const page = await open(`/timeline?name=${scenario.maas.machine('busy').system_id}`);
    await expectText(page.locator('h1')).toBe('busy machine');
    await expectText(page.getByRole('group', { name: 'maas', exact: true })).toContain('busy');
    await expectText(page.locator('main')).toContain('the oldest records or changes are left out');
  });

  test.each([3, 400])(
    'the timeline of removed machine %i ends with it, and leads on to its host',
    async (n) => {
      const page = await open(`/timeline?name=ci/${n}`);
      await expectText(page.locator('main')).toContain(`ci/${n} was removed, and this ends at`);
      expect(await page.getByLabel('Witnesses', { exact: true }).count()).toBe(0);
      await link(page, 'busy').click();
      await expectText(page.getByLabel('Witnesses', { exact: true })).toContain(`ci/${TENANTS}`);
    },
  );

  test('an alert that gave way to a worse one says so first', async () => {
    const { id } = scenario.alerts.find(
      ({ endReason, subject }) => endReason === 'superseded' && subject.name === 'prod/1',
    );
    const page = await open(`/alerts/${id}`);
    const worse = link(page, 'the critical alert provider-failed on prod/1');
    expect((await worse.boundingBox()).y).toBeLessThan(300);
    await expectText(page.locator('main')).toContain('The trouble goes on');
    await expectText(page.locator('main')).not.toContain('That is over');
  });

  test('the slider’s keys move it on a short history', async () => {
    const page = await open('/silences');
    const slider = page.getByLabel('Rewind', { exact: true });
    await slider.press('Home');
    await expect.poll(() => paramOf(page, 'at')).toBe('2026-12-01T09:00:00Z');
    await slider.press('ArrowRight');
    await expect.poll(() => paramOf(page, 'at')).toBe('2026-12-01T09:00:10Z');
    await slider.press('End');
    await expect.poll(() => paramOf(page, 'at')).toBeNull();
    await slider.press('ArrowLeft');
    await expect.poll(() => paramOf(page, 'at')).toBe('2026-12-01T09:15:20Z');
  });
});
