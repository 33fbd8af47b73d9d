// The page of a running stallwatch that has tokens, and watches simulated servers.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Fleet } from '@stallwatch/simulator';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Inbox } from '../support/inbox.ts';
import { Product, quickly, ROOT } from '../support/product.ts';
import { button, expectText, hasChromium, link, useBrowser } from './browser.ts';

const tokens = { read: 'read-0123456789abcdef', admin: 'admin-0123456789abcdef' };

test('the page stays small, which it would not with zod in it', () => {
  const assets = join(ROOT, 'dist', 'web', 'assets');
  const sizes = readdirSync(assets).map((name) => statSync(join(assets, name)).size);
  expect(sizes.reduce((a, b) => a + b)).toBeLessThan(140_000);
});

describe.runIf(hasChromium)('the page, live', () => {
  const product = new Product();
  const open = useBrowser(product);
  const fleet = new Fleet().deploying('prod/1', 'alder').deploying('prod/2', 'birch');
  const inbox = new Inbox();
  const get = (path) => product.get(path, { authorization: `Bearer ${tokens.read}` });

  async function signIn(page, token) {
    await page.getByLabel('Token', { exact: true }).fill(token);
    await page.keyboard.press('Enter');
    return page;
  }

  beforeAll(async () => {
    await Promise.all([fleet.listen(), inbox.listen()]);
    await product.configure({
      tokens,
      sources: [quickly(fleet.juju), quickly(fleet.maas)],
      receivers: [inbox.receiver({ name: 'on-call' })],
      rules: { 'provider-failed': { after: '0s' } },
      resolveAfter: '0s',
    });
    const running = await product.start();
    await running.until(async () => (await get('/v1/status?kind=machine')).items.length === 4);
  });
  afterAll(() => Promise.all([product.close(), fleet.close(), inbox.close()]));

  test('signing in leads to the view that was linked to, and signing out forgets the token', async () => {
    const page = await open('/timeline?name=alder');
    await signIn(page, 'not-the-token');
    await expectText(page.getByRole('alert')).toContain('That token was refused');
    await signIn(page, tokens.read);
    await expectText(page.locator('h1')).toBe('alder machine');
    await page.reload();
    await expectText(page.locator('h1')).toBe('alder machine');

    const tab = await page.context().newPage();
    await tab.goto('/fleet');
    await tab.getByLabel('Stay signed in').check();
    await signIn(tab, tokens.admin);
    await expectText(tab.locator('h1')).toBe('Fleet');
    expect(await tab.evaluate('Object.values(localStorage)')).toEqual([tokens.admin]);
    await button(tab, 'Sign out').click();
    await tab.reload();
    await expectText(tab.locator('h1')).toBe('Sign in to stallwatch');
  });

  test('an alert appears, is acknowledged and silenced by keyboard, and goes, without a reload', async () => {
    const page = await signIn(await open('/'), tokens.admin);
    await expectText(page.locator('main')).toContain('No open alerts');
    fleet.maas.set('alder', 'Failed deployment');
    const card = page.getByRole('article', { name: 'prod/1' });
    await expectText(card).toMatch(
      /critical .* juju prod\/1 pending .* maas alder Failed deployment/,
    );

    await page.keyboard.type('ja');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.type('<b>Kim</b>\n');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await expectText(card).toContain('acknowledged by <b>Kim</b>');

    await page.keyboard.type('js');
    await page.getByLabel('For how long').fill('a while');
    await page.keyboard.press('Enter');
    await expectText(page.getByRole('alert')).toContain('write a duration with its unit');
    await page.getByLabel('For how long').fill('90m');
    await page.keyboard.press('Enter');
    await expectText(card).toContain('silenced until');
    const [{ author, startsAt, endsAt }] = (await get('/v1/silences')).items;
    expect([author, Date.parse(endsAt) - Date.parse(startsAt)]).toEqual([
      '<b>Kim</b>',
      90 * 60_000,
    ]);

    fleet.deployed('prod/1', 'alder');
    await expectText(page.locator('main')).toContain('No open alerts');
  });

  test('a receiver that fails is shown as failing, with why, and not as delivered', async () => {
    const receiver = async () => (await get('/v1/deliveries')).items[0];
    fleet.maas.set('birch', 'Failed deployment');
    await expect.poll(() => inbox.heard).toContain('opened prod/2');
    await expect.poll(receiver).toMatchObject({ type: 'delivered' });
    inbox.intercept = () => ({ status: 503, body: 'down' });
    fleet.deployed('prod/2', 'birch');
    await expect.poll(receiver).toMatchObject({ waiting: 1 });

    const page = await signIn(await open('/sources'), tokens.read);
    const row = page.getByRole('row', { name: /^on-call/ });
    await expectText(row).toMatch(/^on-call failing 1 alert waiting: answered 503/);
    expect(await row.innerText()).not.toContain('delivered');
    inbox.intercept = undefined;
  });

  test('a reader is asked for the admin token to add a silence, and can then end it', async () => {
    const page = await signIn(await open('/silences'), tokens.read);
    await button(page, 'New silence').click();
    await page.getByLabel('Your name').fill('Kim');
    await button(page, 'Silence').click();
    await expectText(page.getByRole('alert')).toContain('Fill in at least one');
    await page.getByLabel('Name', { exact: true }).fill('bir*');
    await button(page, 'Silence').click();
    await page.getByLabel('Admin token').fill(tokens.admin);
    await button(page, 'Silence').click();

    const row = page.getByRole('row', { name: 'name=bir*' });
    await button(row, 'End').click();
    await button(page, 'End silence').click();
    await row.waitFor({ state: 'detached' });
    expect((await get('/v1/silences')).items.filter(({ match }) => match)).toEqual([]);

    await fleet.maas.close();
    await page.getByRole('link', { name: /^Alerts/ }).click();
    await expectText(page.locator('main')).toContain('But maas cannot be fully read');
    await link(page, 'sources').click();
    await expectText(page.getByRole('row', { name: /^maas/ })).toMatch(/refused/i);
  });
});
