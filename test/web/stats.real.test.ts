// The Stats and Check screens.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { jujuStatus } from '../check/support.ts';
import { twoMonths } from '../review/twoMonths.ts';
import { Product } from '../support/product.ts';
import { button, expectText, link, paramOf, useBrowser, view } from './browser.ts';

const product = new Product();
const open = useBrowser(product);
beforeAll(() => view(product, twoMonths()));
afterAll(() => product.close());

const bars = (page, name) => page.getByRole('figure', { name }).getByRole('listitem');

test('Stats gives the rates of a calendar month, and its stages, and fits a phone', async () => {
  const page = await open('/stats?by=zone&last=7d', { viewport: { width: 375, height: 700 } });
  const stages = page.getByRole('table', { name: 'Durations' }).locator('[data-label=Samples]');
  await expectText(page.getByLabel('Totals')).toMatch(/^55 attempts/);

  await page.getByLabel('Month').selectOption('2025-12');
  await expectText(bars(page, 'Success rate by zone')).toBe(
    'west 33.3% of 3 east 70% of 40 (no zone) 0% of 2',
  );
  await expectText(bars(page, 'Attempts by zone').first()).toBe('east 3 failed, 9 abandoned of 40');
  await expectText(stages).toBe('29');
  expect(await page.getByLabel('Period').locator('[aria-current=true]').count()).toBe(0);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(375);

  await page.getByLabel('Month').selectOption('2026-01');
  await expectText(stages).toBe('3');
  await expectText(bars(page, 'Worst offenders').getByRole('link')).toMatch(/^hangs lemon flaky/);
  await link(page, '30d').click();
  await expectText(stages).toBe('32');
  expect(paramOf(page, 'month')).toBeNull();
});

test('Check shows no green for a paste that was cut, and keeps its paste on Back', async () => {
  const page = await open('/check');
  const findings = page.getByRole('region', { name: 'Findings' });
  const paste = jujuStatus({ db: ['active', 'blocked'] });
  await page.getByLabel('Output').fill(paste.replace(/db\/1 [^]*/, '...'));
  await button(page, 'Check').click();
  await expectText(findings).toMatch(/no all-clear.*1 of the 2 units of db/);
  expect(await findings.locator('.good').count()).toBe(0);

  await page.getByLabel('Output').fill(paste);
  await button(page, 'Check').click();
  await link(page, 'workload-stalled').click();
  await page.goBack();
  await expectText(findings).toMatch(/^1 finding/);
  expect(await page.getByLabel('Output').inputValue()).toBe(paste);
});

test('Check reads a file anew when it is chosen again', async () => {
  const page = await open('/check');
  const chooser = page.getByLabel('Add files');
  for (const [status, verdict] of [
    ['blocked', /^1 finding/],
    ['active', /^Nothing is wrong/],
  ]) {
    product.write('status.txt', jujuStatus({ db: [status] }));
    await chooser.setInputFiles(`${product.path}/status.txt`);
    await expectText(page.getByRole('region', { name: 'Findings' })).toMatch(verdict);
    // A browser tells of no change while the field holds that file.
    expect(await chooser.inputValue()).toBe('');
  }
  await expectText(page.locator('form .muted')).toBe('status.txt');
});
