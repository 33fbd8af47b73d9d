import { Fleet } from '@stallwatch/simulator';
import { expect, onTestFinished, test } from 'vitest';
import { startFront } from '../servers/clickhouse.ts';
import { freePort } from '../servers/process.ts';
import { deliveringTo } from '../support/alerting.ts';
import { Inbox, RECEIVER_TYPES } from '../support/inbox.ts';
import { during, Product } from '../support/product.ts';

const inboxFor = async (type) => during(await new Inbox(type).listen());

test('a dead receiver delays no other, and gets its backlog in order, across our own restart', async () => {
  const [alive, dead] = [await inboxFor(), during(new Inbox())];
  dead.port = await freePort();
  const { product, run, fail, mend } = await deliveringTo(
    [dead.receiver({ name: 'dead' }), alive.receiver()],
    { ownProcess: true },
  );
  fail('alder');
  await run.until(() => alive.heard.length === 1);
  mend('alder');
  fail('birch');
  await run.until(() => alive.heard.length === 3);
  await run.stop('SIGKILL');

  await product.serve();
  await dead.listen();
  await expect
    .poll(() => dead.heard.toSorted())
    .toEqual(['opened alder', 'opened birch', 'recovered alder']);
  expect(dead.heard[0]).toBe('opened alder');
});

test('retries honour Retry-After, and otherwise wait longer each time', async () => {
  const inbox = await inboxFor();
  const answers = [
    { status: 429, headers: { 'retry-after': '1' }, body: '' },
    { status: 503, body: '' },
    { status: 503, body: '' },
  ];
  const times = [];
  inbox.intercept = () => answers[times.push(Date.now()) - 1];
  const { run, fail } = await deliveringTo([inbox.receiver()]);
  fail('alder');
  await run.until(() => inbox.heard.length === 1);
  // The waits are on the log's clock, which lags and catches up on a busy machine.
  for (const [n, least] of [1000, 400, 800].entries())
    expect(times[n + 1] - times[n]).toBeGreaterThan(0.75 * least);
});

test("a refusal shows in doctor and once in the alert's history, and is tried again", async () => {
  const inbox = await inboxFor('slack');
  inbox.intercept = () => ({ status: 410, body: 'channel_is_archived' });
  const { product, run, fail } = await deliveringTo([inbox.receiver({ groupWait: '0s' })], {
    ownProcess: true,
  });
  fail('alder');
  await run.until(() => inbox.calls.length >= 3);
  const refusals = async () =>
    (await product.command(['timeline', 'alder'])).stdout.match(/refused a notification.*/g);
  await expect.poll(refusals).toEqual([expect.stringContaining('410: channel_is_archived')]);
  expect(await product.command(['doctor'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/slack: It has been failing .* 1 alert waiting: answered 410/),
  });
  expect(run.stderr).not.toContain('a-secret-path');
});

test('receivers that answered 401, 404 or 400 while one machine failed and another recovered end with the truth', async () => {
  const statuses = [401, 404, 400];
  const pagers = await Promise.all(statuses.map(() => inboxFor('pagerduty')));
  const hooks = await Promise.all(statuses.map(() => inboxFor()));
  const inboxes = [...pagers, ...hooks];
  const { product, run, commission, fail, mend } = await deliveringTo(
    inboxes.map((inbox, n) => inbox.receiver({ name: `receiver-${n}`, groupWait: '0s' })),
  );
  fail('alder');
  await run.until(
    () =>
      pagers.every(({ open }) => open.size === 1) && hooks.every(({ heard }) => heard.length === 1),
  );
  for (const [n, status] of statuses.entries())
    pagers[n].intercept = hooks[n].intercept = () => ({ status, body: 'no' });
  mend('alder');
  commission('birch');
  const deliveries = async () => (await product.get('/v1/deliveries')).items;
  await expect.poll(deliveries).toMatchObject(inboxes.map(() => ({ type: 'failing', waiting: 2 })));

  await run.stop();
  for (const inbox of inboxes) inbox.intercept = undefined;
  await product.serve();
  const [{ id }] = await product.alerts('open');
  for (const pager of pagers) await expect.poll(() => [...pager.open]).toEqual([id]);
  for (const hook of hooks)
    await expect
      .poll(() => hook.heard.toSorted())
      .toEqual(['opened alder', 'opened birch', 'recovered alder']);
  await expect.poll(deliveries).toMatchObject(inboxes.map(() => ({ type: 'delivered' })));
});

test('a Slack bot threads, and PagerDuty is triggered, acknowledged and resolved under one key', async () => {
  const [slack, pager] = [await inboxFor('slack'), await inboxFor('pagerduty')];
  const { product, run, fail, mend, firstAlert } = await deliveringTo([
    slack.receiver({ token: 'xoxb-test-token', channel: 'C1', groupWait: '0s' }),
    pager.receiver({ groupWait: '0s' }),
  ]);
  const each = (count) =>
    run.until(() => slack.messages.length === count && pager.messages.length === count);
  fail('alder');
  const { id } = await firstAlert();
  await each(1);
  expect((await product.command(['ack', id.slice(0, 8), '-m', 'looking'])).code).toBe(0);
  await each(2);
  mend('alder');
  await each(3);
  expect(slack.messages.map(({ thread_ts: thread }) => thread)).toEqual([
    undefined,
    '1700000000.1',
    '1700000000.1',
  ]);
  expect(slack.messages.map(({ text }) => text)).toEqual([
    expect.stringContaining('WARNING'),
    expect.stringContaining('tester is on it: looking'),
    expect.stringMatching(/alder recovered after \d/),
  ]);
  expect(pager.messages.map((event) => `${event.event_action} ${event.dedup_key}`)).toEqual([
    `trigger ${id}`,
    `acknowledge ${id}`,
    `resolve ${id}`,
  ]);
  await run.until(async () => (await product.alerts('open')).length === 0);
  const late = await product.post('/v1/silences', { alert: id, duration: '1h', author: 'kim' });
  expect(late.status).toBe(409);
});

test('an ack through the API stops reminders, survives a restart and shows in the history', async () => {
  const inbox = await inboxFor();
  const { product, run, fail, commission, firstAlert } = await deliveringTo(
    [inbox.receiver({ remindEvery: '500ms' })],
    { ownProcess: true },
  );
  fail('alder');
  const { id } = await firstAlert();
  await run.until(() => inbox.heard.includes('reminder alder'));
  await product.post(`/v1/alerts/${id}/ack`, { author: 'kim', comment: 'new disk' });
  await run.until(() => inbox.heard.includes('acknowledged alder'));
  await run.stop('SIGKILL');

  const again = await product.serve();
  // Another failure would join alder's incident, and share its ack.
  commission('birch');
  await again.until(() => inbox.heard.includes('reminder birch'));
  expect(inbox.heard.slice(inbox.heard.indexOf('acknowledged alder'))).not.toContain(
    'reminder alder',
  );
  await expect
    .poll(async () => (await product.command(['timeline', 'alder'])).stdout)
    .toMatch(/kim .* acknowledged: new disk/);
});

test('trouble that was already there is one digest in chat, and pages nobody', async () => {
  const [slack, pager] = [await inboxFor('slack'), await inboxFor('pagerduty')];
  const { run, fail } = await deliveringTo(
    [slack.receiver({ groupWait: '0s' }), pager.receiver({ groupWait: '0s' })],
    {
      hosts: { alder: 'Failed deployment', birch: 'Commissioning' },
      rules: { 'provider-failed': { after: '0s' }, 'operation-stalled': { after: '2s' } },
    },
  );
  await run.until(() => slack.messages.length > 0);
  fail('cedar');
  await run.until(() => slack.messages.length > 1 && pager.messages.length > 0);
  expect(slack.messages.map(({ text }) => text.split('.')[0])).toEqual([
    'ALREADY THERE: 2 problems',
    'WARNING: provider-failed on cedar',
  ]);
  expect(pager.messages).toMatchObject([
    { payload: { summary: expect.stringContaining('cedar') } },
  ]);
});

test('doctor --notify tries every type of receiver, and names one that fails without its URL', async () => {
  const inboxes = await Promise.all(RECEIVER_TYPES.map(inboxFor));
  const broken = await inboxFor();
  broken.intercept = ({ url }) => ({ status: 404, body: `nothing at ${url.pathname}` });
  const product = await during(new Product()).configure({
    receivers: [...inboxes.map((inbox) => inbox.receiver()), broken.receiver({ name: 'broken' })],
  });
  const { code, stdout, stderr } = await product.command(['doctor', '--notify']);
  expect(code).toBe(1);
  for (const { type, messages } of inboxes) {
    expect(stdout).toContain(`${type}: It took a test message.`);
    expect(JSON.stringify(messages)).toContain('stallwatch test message');
  }
  expect(stdout).toContain('broken: The test message failed: answered 404');
  expect(stdout + stderr).not.toContain('a-secret-path');
});

test('check finds trouble and tells nobody', async () => {
  const inbox = await inboxFor();
  const { maas } = new Fleet();
  maas.add('alder');
  maas.set('alder', 'Failed deployment');
  const product = await during(new Product()).configure({ receivers: [inbox.receiver()] });
  const file = product.write('machines.json', maas.data().machines);
  expect(await product.json('check', file)).toMatchObject([{ rule: 'provider-failed' }]);
  expect(inbox.calls).toEqual([]);
});

test('a silence survives a restart, its alert is recorded, and is announced when it ends', async () => {
  const inbox = await inboxFor();
  const { product, run, fail } = await deliveringTo([inbox.receiver()], { ownProcess: true });
  const { id } = await product.json('silence', 'name=ald*', '--for', '1h', '-m', 'rack work');
  const post = (keys) => product.post('/v1/silences', { duration: '1h', author: 'kim', ...keys });
  await post({ match: { name: 'birch' }, startsAt: 'in 1h' });
  for (const mistake of [
    { match: { rule: 'provder-*' } },
    { match: { severity: 'critcal' } },
    { match: { name: '*' }, startsAt: '2099-12-31T23:30:00Z' },
  ])
    expect((await post(mistake)).status).toBe(400);
  await run.stop('SIGKILL');
  const again = await product.serve();
  fail('alder');
  fail('birch');
  await again.until(async () => inbox.heard.length > 0 && (await product.alerts()).length === 2);
  expect(inbox.heard).toEqual(['opened birch']);
  expect((await product.command(['alerts'])).stdout).toMatch(/silenced .* alder/);
  expect(await product.json('silence', '--list')).toMatchObject([
    { id, author: 'tester', comment: 'rack work' },
    { match: { name: 'birch' }, author: 'kim' },
  ]);

  expect((await product.command(['silence', '--end', id])).code).toBe(0);
  await expect.poll(() => inbox.heard).toEqual(['opened birch', 'opened alder']);
  await expect
    .poll(async () => (await product.command(['timeline', 'alder'])).stdout)
    .toMatch(/silenced for .*: rack work[^]*silence ended[^]*notified/);
});

test('500 machines failing together make one chat message', async () => {
  const inbox = await inboxFor('discord');
  const { run, fail, product } = await deliveringTo([inbox.receiver({ groupWait: '1s' })]);
  for (let n = 0; n < 500; n++) fail(`host-${n}`);
  await run.until(async () => (await product.get('/v1/deliveries')).items.length > 0);
  expect(inbox.messages.map(({ content }) => content)).toEqual([
    '**WARNING: MAAS says “Failed deployment”: 500 machines**',
  ]);
});

test("an alerter that has lost its log says so, and the dead man's switch goes unpinged meanwhile", async () => {
  const clickhouse = await startFront();
  onTestFinished(clickhouse.stop);
  const [inbox, deadMan] = [await inboxFor(), await inboxFor()];
  deadMan.intercept = () => ({ body: 'ok' });
  const { run } = await deliveringTo([inbox.receiver()], {
    clickhouse: clickhouse.config,
    watchdog: { after: '2s', interval: '200ms', url: `${deadMan.origin}/ping` },
  });
  await run.until(() => deadMan.calls.length >= 2);

  // A busy machine can be slow enough to lose the log before this, so only the latest word of it counts.
  // The projector may tell of the same outage in between.
  const latest = () =>
    inbox.messages.findLast(({ type }) => type.startsWith('stallwatch.log-'))?.type;
  const nextComplaint = (from = run.stderr.length) =>
    run.until(() => run.stderr.slice(from).includes('Cannot write to the log'));

  await clickhouse.kill();
  await nextComplaint();
  await run.until(() => latest() === 'stallwatch.log-lost');
  const pings = deadMan.calls.length;
  await nextComplaint();
  expect(deadMan.calls).toHaveLength(pings);

  await clickhouse.start();
  await run.until(() => latest() === 'stallwatch.log-back' && deadMan.calls.length > pings);
});
