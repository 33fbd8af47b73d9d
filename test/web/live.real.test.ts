// The page of a running stallwatch that has tokens, and watches simulated servers.
import { Fleet } from '@stallwatch/simulator';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Inbox } from '../support/inbox.ts';
import { Product, quickly } from '../support/product.ts';
import { button, expectText, link, requestsOf, signIn, useBrowser } from './browser.ts';

const tokens = { read: 'read-0123456789abcdef', admin: 'admin-0123456789abcdef' };

describe('the page, live', () => {
  const product = new Product();
  const open = useBrowser(product);
  const fleet = new Fleet()
    .deploying('prod/1', 'alder')
    .deploying('prod/2', 'birch')
    .running('prod/3', 'cedar')
    .running('dev/1', 'damson');
  const inbox = new Inbox();
  let running;
  const get = (path) => product.get(path, { authorization: `Bearer ${tokens.read}` });
  const configure = (more = {}) =>
    product.configure({
      tokens,
      sources: [quickly(fleet.juju), quickly(fleet.maas)],
      receivers: [
        inbox.receiver({ name: 'on-call' }),
        inbox.receiver({ name: 'spare', match: { site: 'other' } }),
      ],
      rules: { 'provider-failed': { after: '0s' } },
      resolveAfter: '0s',
      ...more,
    });
  const reconfigure = async (more) => {
    await configure(more);
    expect((await product.command(['reload'])).code).toBe(0);
  };

  beforeAll(async () => {
    await Promise.all([fleet.listen(), inbox.listen()]);
    await configure();
    running = await product.start();
    await running.until(async () => (await get('/v1/status?kind=machine')).items.length === 8);
  });
  afterAll(() => Promise.all([product.close(), fleet.close(), inbox.close()]));

  test('signing in leads to the view that was linked to, and signing out ends it in every tab', async () => {
    const page = await open('/timeline?name=alder');
    for (const wrong of ['not-the-token', 'naïve €']) {
      await signIn(page, wrong);
      await expectText(page.getByRole('alert')).toContain('That token was refused');
    }
    await signIn(page, tokens.admin);
    await expectText(page.locator('h1')).toBe('alder machine');
    await page.reload();
    await expectText(page.locator('h1')).toBe('alder machine');

    const tab = await page.context().newPage();
    await tab.goto('/fleet');
    await tab.getByLabel('Stay signed in').check();
    await signIn(tab, tokens.admin);
    await expectText(tab.locator('h1')).toBe('Fleet');
    // This one is elsewhere at the time, and so hears nothing.
    const away = await page.context().newPage();
    await away.goto('/healthz');
    await away.evaluate((token) => sessionStorage.setItem('stallwatch.token', token), tokens.admin);

    await button(tab, 'Sign out').click();
    await away.goto('/');
    for (const one of [tab, page, away]) {
      await expectText(one.locator('h1')).toBe('Sign in to stallwatch');
      expect(await one.evaluate('JSON.stringify([localStorage, sessionStorage])')).not.toContain(
        tokens.admin,
      );
    }
  });

  test('a token that has been changed is said to be, and a late refusal of it does not undo the next sign-in', async () => {
    const page = await open('/silences');
    await page.getByLabel('Stay signed in').check();
    await signIn(page, tokens.read);
    await expectText(page.locator('h1')).toBe('Silences');
    const slow = await page.context().newPage();
    const held = [];
    await slow.route('/v1/**', (route) => void held.push(route));
    await slow.goto('/silences');
    await expect.poll(() => held.length).toBeGreaterThan(0);

    await reconfigure({ tokens: { ...tokens, read: 'read-changed-0123456789' } });
    onTestFinished(() => reconfigure());
    await expectText(page.getByRole('alert')).toContain('has probably been changed');
    await page.getByLabel('Stay signed in').check();
    await signIn(page, tokens.admin);
    await expectText(page.locator('h1')).toBe('Silences');
    await slow.unrouteAll({ behavior: 'ignoreErrors' });
    for (const route of held) await route.continue().catch(() => {});
    await expectText(slow.locator('main')).toContain('Nothing is silenced');
    await page.reload();
    await expectText(page.locator('main')).toContain('Nothing is silenced');
  });

  test('an incident appears, is acknowledged and silenced by keyboard, and goes, without a reload', async () => {
    const page = await signIn(await open('/'), tokens.admin);
    await expectText(page.locator('main')).toMatch(
      /No open incidents.* Pending 2 .*prod\/1 provisioning-stalled .* warning in/,
    );
    fleet.maas.set('alder', 'Failed deployment');
    const row = page.getByRole('article');
    await row.waitFor();
    await page.keyboard.type('jo');
    await expectText(row).toMatch(
      /critical .* juju prod\/1 .*pending .* maas alder .*Failed deployment/,
    );

    await page.keyboard.type('a');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.type('  \n');
    await expectText(page.getByRole('alert')).toBe(
      'Write a name, so that others know whom to ask.',
    );
    await page.keyboard.type('<b>Kim</b>\n');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await expectText(row).toContain('acknowledged by <b>Kim</b>');

    await row.getByRole('link').first().focus();
    await page.keyboard.type('s');
    await page.getByLabel('For how long').fill('a while');
    await page.keyboard.press('Enter');
    await expectText(page.getByRole('alert')).toContain('write a duration with its unit');
    await page.getByLabel('For how long').fill('90m');
    await page.keyboard.press('Enter');
    await expectText(page.getByLabel('Preview')).toBe(
      'Covers 1 open alert: provider-failed on prod/1.',
    );
    expect((await get('/v1/silences')).items).toEqual([]);
    await page.keyboard.press('Enter');
    await expectText(row).toContain('silenced until');
    const [{ author, startsAt, endsAt }] = (await get('/v1/silences')).items;
    expect([author, Date.parse(endsAt) - Date.parse(startsAt)]).toEqual([
      '<b>Kim</b>',
      90 * 60_000,
    ]);

    await page.getByLabel('Nobody has it').check();
    await expectText(page.locator('main')).toContain('No incident matches');
    await link(page, 'Clear').click();
    fleet.deployed('prod/1', 'alder');
    await expectText(page.locator('main')).toContain('No open incidents');
  });

  describe('with an alert open', () => {
    let id;
    const hush = async () => (await get(`/v1/alerts/${id}`)).hush;
    const fill = async (page, fields) => {
      for (const [label, value] of Object.entries(fields))
        await page.getByRole('dialog').getByLabel(label).first().fill(value);
    };
    const submit = (page, name) => button(page.getByRole('dialog'), name).click();

    beforeAll(async () => {
      fleet.maas.set('birch', 'Failed deployment');
      await running.until(
        async () => (id = (await get('/v1/alerts?state=open&search=birch')).items[0]?.id),
      );
      await running.until(() => inbox.heard.includes('opened prod/2'));
    });

    test('the second to acknowledge is told of the first, and can take over or undo it', async () => {
      const [kim, sam] = await Promise.all(
        [`/incidents/${id}`, `/alerts/${id}`].map(async (path) =>
          signIn(await open(path), tokens.admin),
        ),
      );
      for (const page of [kim, sam]) await button(page, 'Acknowledge').click();
      await fill(kim, { 'Your name': 'Kim', Comment: 'reseating the disk' });
      await submit(kim, 'Acknowledge');
      await expectText(kim.getByLabel('Who has it')).toMatch(
        /^Kim has had this since .*: reseating the disk/,
      );

      await fill(sam, { 'Your name': 'Sam' });
      await submit(sam, 'Acknowledge');
      await expectText(sam.getByRole('dialog')).toMatch(/reseating the disk.*Kim has this already/);
      expect(await hush()).toMatchObject({ acknowledgedBy: 'Kim' });
      await submit(sam, 'Hand over');
      await expectText(kim.getByLabel('Who has it')).toMatch(
        /^Sam has had this since .*, after Kim\./,
      );

      // A handover to somebody else keeps one's own name, and lends them nobody's words.
      await sam.evaluate("localStorage.removeItem('stallwatch.author')");
      await button(sam, 'Hand over').click();
      await fill(sam, { 'Who takes it': 'Lee' });
      await submit(sam, 'Hand over');
      await expectText(kim.getByLabel('Who has it')).toMatch(/^Lee has had this .*, after Sam\./);
      await button(sam, 'Undo').click();
      expect(await sam.getByLabel('Your name').inputValue()).toBe('');
      await sam.keyboard.press('Escape');

      await button(kim, 'Undo').click();
      await submit(kim, 'Undo');
      await button(sam, 'Acknowledge').waitFor();
      expect(await hush()).toBeNull();
      await expectText(sam.getByRole('region', { name: 'Events' })).toMatch(
        /Kim acknowledged.* Sam acknowledged.* Kim undid/,
      );
    });

    test('a silence whose reply is lost is not made twice, a closed dialog hides no failure, and its end is its ender’s', async () => {
      const page = await signIn(await open(`/alerts/${id}`), tokens.admin);
      const made = async () =>
        (await get('/v1/silences')).items.filter(({ alerts }) => alerts.includes(id));
      const preview = async () => {
        await button(page, 'Silence').click();
        await fill(page, { 'Your name': 'Kim' });
        await submit(page, 'Preview');
        await page.getByLabel('Preview').waitFor();
      };
      await preview();
      const held = [];
      await page.route('/v1/silences', async (route) => {
        if (route.request().method() !== 'POST') return route.continue();
        await route.fetch();
        held.push(route);
      });
      await submit(page, 'Silence');
      await expect.poll(() => held.length).toBe(1);
      await page.keyboard.press('Escape');
      await held[0].abort();
      await expectText(page.getByRole('alert')).toMatch(
        /“Silence prod\/2” failed. It is not known whether that was done/,
      );
      await button(page, 'Dismiss').click();
      await page.unroute('/v1/silences');
      await preview();
      await submit(page, 'Silence');
      await page.getByRole('dialog').waitFor({ state: 'detached' });
      await expectText(page.getByLabel('Who has it')).toMatch(
        /^Kim silenced provider-failed on prod\/2/,
      );

      await button(page, 'End silence').click();
      await fill(page, { 'Your name': 'Sam' });
      await submit(page, 'End silence');
      await expect.poll(made).toEqual([]);
      await link(page, 'Silences').click();
      await link(page, 'Ended').click();
      await expectText(page.locator('tbody tr')).toMatch(
        /^provider-failed on prod\/2 Kim [\d: -]+ ended by Sam ?$/,
      );
      expect((await get(`/v1/report?alert=${id}`)).markdown).toMatch(/Sam .*silence ended/);
    });

    test('on a phone, a silence is made only as previewed, and says what its end will do', async () => {
      const headers = { authorization: `Bearer ${tokens.admin}` };
      for (const more of [{}, { startsAt: 'in 1h' }]) {
        const silence = {
          match: { rule: 'provider-failed' },
          duration: '1h',
          author: 'Lee',
          ...more,
        };
        const made = await (await product.post('/v1/silences', silence, headers)).json();
        onTestFinished(() =>
          fetch(`${product.url}/v1/silences/${made.id}`, { method: 'DELETE', headers }),
        );
      }
      const page = await signIn(
        await open('/', { viewport: { width: 360, height: 560 } }),
        tokens.admin,
      );
      await button(page.getByRole('article'), 'Silence').waitFor();
      await link(page, 'Silences').click();
      await page.getByRole('table', { name: 'Upcoming' }).waitFor();
      const current = page.getByRole('table', { name: 'Current' }).locator('tbody tr');
      const lees = current.filter({ hasText: 'Lee' });
      expect(await lees.count()).toBe(1);

      await button(page, 'New silence').click();
      await fill(page, { 'Your name': 'Kim' });
      const name = page.getByLabel('Name', { exact: true });
      await name.fill('cedar');
      const held = [];
      await page.route('/v1/silences', (route) =>
        route.request().method() === 'POST' ? void held.push(route) : route.continue(),
      );
      await submit(page, 'Preview');
      await expect.poll(() => held.length).toBe(1);
      await name.fill('birch');
      await held[0].continue();
      await submit(page, 'Preview');
      await expect.poll(() => held.length).toBe(2);
      await held[1].continue();
      await expectText(page.getByLabel('Preview')).toContain('Covers 1 open alert');
      await page.unrouteAll({ behavior: 'ignoreErrors' });
      const { y, height } = await button(page, 'Silence').boundingBox();
      expect(y + height).toBeLessThan(560);
      await submit(page, 'Silence');

      const kims = current.filter({ hasText: 'name=birch' });
      await button(kims, 'End').click();
      await expectText(page.getByRole('dialog')).toMatch(
        /birch\. Another silence will still hold back 1 open alert/,
      );
      await submit(page, 'End silence');
      await kims.waitFor({ state: 'detached' });
      await button(lees, 'End').click();
      await expectText(page.getByRole('dialog')).toContain(
        'Notifications for 1 open alert will be sent again',
      );
    });

    test('on a phone, a tap on the chart says that it rewound, and the way back stays in view', async () => {
      const page = await signIn(
        await open(`/alerts/${id}`, { viewport: { width: 360, height: 500 }, hasTouch: true }),
        tokens.admin,
      );
      await page
        .getByRole('group', { name: 'juju', exact: true })
        .locator('.bar')
        .last()
        .tap({ force: true });
      await expectText(page.getByRole('status')).toMatch(
        /Rewound to .* Go back to live to acknowledge/,
      );
      await link(page, 'Back to live to acknowledge').waitFor();
      await page.evaluate('scrollTo(0, 600)');
      expect((await button(page, 'Back to live').boundingBox()).y).toBeGreaterThanOrEqual(0);
      await button(page, 'Back to live').tap();
      await button(page, 'Acknowledge').waitFor();
    });

    test('a view that was left asks for nothing more', async () => {
      const page = await signIn(await open('/alerts?search=birch'), tokens.read);
      for (let visit = 0; visit < 10; visit++) {
        await link(page.getByLabel('Alerts'), 'prod/2').click();
        if (visit % 2) await page.getByLabel('Swimlanes').waitFor();
        await page.goBack();
      }
      await link(page, 'Silences').click();
      await expectText(page.locator('h1')).toBe('Silences');
      const urls = requestsOf(page);
      await expect.poll(() => urls.filter((url) => url === 'silences').length).toBeGreaterThan(2);
      expect(
        urls.filter((url) => !/^(silences|sources|counts|deliveries|outline)/.test(url)),
      ).toEqual([]);
    });

    test('when the API hangs, the page stops calling itself live, and one list never stands in for another', async () => {
      const page = await signIn(await open('/'), tokens.read);
      const mode = page.getByRole('region', { name: 'Time', exact: true }).getByRole('status');
      await page.getByRole('article').waitFor();
      await expectText(mode).toBe('Live');
      const held = [];
      await page.route('/v1/incidents?*', (route) => void held.push(route));
      await expectText(mode).toBe('Delayed');
      await expectText(page.locator('main')).toMatch(
        /This is from .*, and the gateway has not answered since/,
      );

      await link(page, 'Ended').click();
      await page.getByRole('heading', { name: 'Ended incidents' }).waitFor();
      expect(await page.getByRole('article').count()).toBe(0);
      await page.unrouteAll({ behavior: 'ignoreErrors' });
      for (const route of held) await route.continue().catch(() => {});
      await expectText(page.getByRole('article')).toContain('prod/1');
      await expectText(mode).toBe('Live');
    });

    test('a receiver is shown as untried, failing, refusing and mended, each as it is', async () => {
      const page = await signIn(await open('/sources'), tokens.read);
      const row = page.getByRole('row', { name: /^on-call/ });
      await expectText(row).toMatch(/^on-call delivered/);
      await expectText(page.getByRole('row', { name: /^spare/ })).toMatch(
        /^spare not tried yet .*doctor --notify/,
      );

      inbox.intercept = () => ({ status: 503, body: 'down' });
      fleet.deployed('prod/2', 'birch');
      await expectText(row).toMatch(/^on-call failing 1 alert waiting: answered 503/);
      await expectText(page.locator('main')).toContain(
        'Notifications are not getting through to on-call',
      );
      inbox.intercept = () => ({ status: 404, body: 'no such hook' });
      await expectText(row).toMatch(
        /^on-call failing .*404.*Check the receiver's url and credentials/,
      );
      inbox.intercept = undefined;
      await expectText(row).toMatch(/^on-call delivered/);
    });
  });

  test('a reader is asked for the admin token to add a silence, sees what it covers first, and can then end it', async () => {
    const page = await signIn(await open('/silences'), tokens.read);
    const problem = page.getByRole('alert');
    await button(page, 'New silence').click();
    await page.getByLabel('Your name').fill('Kim');
    await button(page, 'Preview').click();
    await expectText(problem).toContain('Fill in at least one');
    await page.getByLabel('Name', { exact: true }).fill('birtch');
    await button(page, 'Preview').click();
    for (const [token, text] of [
      ['guess', 'That token is wrong'],
      [tokens.read, 'That token can only read'],
    ]) {
      await page.getByLabel('Admin token').fill(token);
      await button(page, 'Preview').click();
      await expectText(problem).toContain(text);
    }
    await page.getByLabel('Admin token').fill(tokens.admin);
    await button(page, 'Preview').click();
    await expectText(page.getByLabel('Preview')).toContain('The nearest is name=birch');
    await page.getByLabel('Name', { exact: true }).fill('bir*');
    await button(page, 'Preview').click();
    await expectText(page.getByLabel('Preview')).toContain('It matches 1 thing: prod/2');
    await button(page, 'Silence').click();

    const row = page.getByRole('row', { name: 'name=bir* 0 open alerts' });
    await button(row, 'End').click();
    await button(page, 'End silence').click();
    await row.waitFor({ state: 'detached' });
    expect((await get('/v1/silences')).items.filter(({ match }) => match)).toEqual([]);
  });

  test('a machine that changes phase between two pages is on just one of them', async () => {
    for (let n = 0; n < 70; n++) fleet.maas.add(`spare-${n}`);
    fleet.maas.set('spare-69', 'Broken');
    const page = await signIn(await open('/fleet?search=spare'), tokens.read);
    const names = () => page.getByRole('rowheader').allInnerTexts();
    await expectText(page.getByLabel('Pages')).toContain('1–50 of 70');
    await expect.poll(async () => (await names())[0]).toMatch(/^spare-69/);
    const first = await names();
    const next = await link(page, 'Next').getAttribute('href');

    // Sorted afresh, the one would come again on the second page, and the other have left it for the first.
    fleet.maas.set('spare-69', 'Ready').set('spare-60', 'Broken');
    await expect.poll(async () => (await names())[0]).toMatch(/^spare-60/);
    await page.goto(next);
    await expectText(page.getByLabel('Pages')).toMatch(/51–70 of 70 .*In the order of/);
    expect(new Set([...first, ...(await names())]).size).toBe(70);
    await expectText(page.getByRole('row', { name: 'spare-60' })).toContain('Broken');
    fleet.maas.set('spare-61', 'Broken');
    await expectText(page.getByLabel('Phases')).toBe('70 in all 2 offline 68 spare');
  });

  test('what cannot be read is marked as old, with since when, and is no all-clear', async () => {
    const page = await signIn(await open('/fleet?search=cedar'), tokens.read);
    const row = page.getByRole('row', { name: 'cedar' });
    await expectText(row).toMatch(/running started .* Deployed maas for/);
    await fleet.maas.close();
    await expectText(row).toMatch(
      /running\? started juju for .* was Deployed maas not read since [\d:]{8}/,
    );
    expect(await row.locator('.good').allInnerTexts()).toEqual(['started']);

    await page.getByRole('link', { name: /^Incidents/ }).click();
    await expectText(page.locator('main')).toMatch(
      /maas: unreachable since .* No open incident is known That is not an all-clear/,
    );
    await link(page, 'sources').first().click();
    await expectText(page.getByRole('row', { name: /^maas/ })).toMatch(/refused/i);
  });
});
