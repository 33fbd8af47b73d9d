import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../servers/chromium.ts';

/**
 * Gives a function that opens a page of `product`. The test fails if that page throws, breaks the
 * content security policy, or asks anything of another origin.
 */
export function useBrowser(product) {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  return async (path, options = {}) => {
    const context = await browser.newContext({
      baseURL: product.url,
      timezoneId: 'UTC',
      ...options,
    });
    context.setDefaultTimeout(30_000);
    const faults = [];
    context.on('weberror', (thrown) => faults.push(thrown.error().message));
    context.on(
      'console',
      (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()),
    );
    context.on(
      'request',
      (sent) => new URL(sent.url()).origin !== product.url && faults.push(sent.url()),
    );
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(path);
    return page;
  };
}

/** Polls the text of everything that `locator` finds, as one line. */
export const expectText = (locator) =>
  expect.poll(async () => (await locator.allInnerTexts()).join(' ').replace(/\s+/g, ' '), {
    timeout: 30_000,
  });

export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const link = (within, name) => within.getByRole('link', { name, exact: true });
export const paramOf = (page, name) => new URL(page.url()).searchParams.get(name);

/** The addresses of the API that `page` asks for from now on. */
export function requestsOf(page) {
  const urls = [];
  page.on('request', (sent) => urls.push(sent.url().replace(/^.*?\/v1\//, '')));
  return urls;
}

export async function signIn(page, token) {
  await page.getByLabel('Token', { exact: true }).fill(token);
  await page.keyboard.press('Enter');
  return page;
}

/** Replays a scenario into a data directory, and serves that. */
export async function view(product, { lines }, config = {}) {
  await product.configure(config);
  await product.command(['replay', product.write('r', lines.join('\n')), '--data-dir', 'D']);
  const viewing = product.spawn(['view', '--data-dir', 'D']);
  await viewing.until(() => viewing.stdout.includes('Open '));
}
