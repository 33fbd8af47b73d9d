import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { certificateFor } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { alertingOn } from '../support/alerting.ts';
import { Inbox } from '../support/inbox.ts';
import { during, Product, quickly, ROOT } from '../support/product.ts';

const settingsOf = (product) =>
  JSON.parse(readFileSync(join(product.path, 'stallwatch.yaml'), 'utf8'));
const change = (product, more) => product.configure({ ...settingsOf(product), ...more });
const reloads = (run) => run.stderr.split('Reloaded the configuration').length - 1;
const bearer = (token) => ({ authorization: `Bearer ${token}` });

test('SIGHUP takes new sources, rules and receivers, and keeps each deadline and delivery', async () => {
  const { fleet, maas, inbox, product } = await alertingOn(['alder', 'birch'], {
    rules: { 'provider-failed': { after: '0s' }, 'operation-stalled': { after: '1h' } },
  });
  const run = await product.start();
  await product.polled(run, 1);
  maas.set('alder', 'Failed deployment').set('birch', 'Commissioning');
  await expect.poll(() => inbox.heard).toEqual(['opened alder']);
  const [{ since }] = await run.until(
    async () =>
      (await product.get('/v1/pending')).items[0] && (await product.get('/v1/pending')).items,
  );

  const second = during(await new Inbox().listen());
  fleet.nomad.addNode('c1');
  await change(product, {
    sources: [quickly(maas), quickly(fleet.nomad, { site: 'east' })],
    rules: { 'provider-failed': { after: '0s' }, 'operation-stalled': { after: '2s' } },
    receivers: [inbox.receiver(), second.receiver({ name: 'second' })],
  });
  run.child.kill('SIGHUP');
  await expect.poll(() => second.heard.sort()).toEqual(['opened alder', 'opened birch']);
  await expect.poll(() => inbox.heard).toEqual(['opened alder', 'opened birch']);
  expect(inbox.messages[1].data.alerts[0].since).toBe(since);
  await expect
    .poll(() => product.get('/v1/status?search=c1'))
    .toMatchObject({ items: [{ site: 'east' }] });
  expect((await product.post('/v1/heartbeats?site=east', { hostname: 'c1' })).status).toBe(202);

  await change(product, {
    sources: [quickly(maas)],
    ignore: [{ name: 'birch' }],
    receivers: [inbox.receiver()],
  });
  expect((await product.json('reload')).changed.sort()).toEqual(['ignore', 'receivers', 'sources']);
  const polls = fleet.nomad.calls.length;
  await expect.poll(() => inbox.heard.at(-1)).toBe('closed birch');
  await product.polled(run, 1);
  expect([second.heard.length, fleet.nomad.calls.length]).toEqual([2, polls]);
  expect(await run.stop()).toBe(0);
});

test('many reloads at once lose no heartbeat, and repeat no message', async () => {
  const hosts = Array.from({ length: 15 }, (_, n) => `host-${n}`);
  const { maas, inbox, product } = await alertingOn(hosts);
  const run = await product.start();
  await product.polled(run, 1);
  const beats = [];
  for (const hostname of hosts) {
    maas.set(hostname, 'Failed deployment');
    beats.push(product.post('/v1/heartbeats', { hostname }));
    run.child.kill('SIGHUP');
    expect((await product.post('/v1/reload', {})).status).toBe(200);
    await run.until(() => inbox.heard.includes(`opened ${hostname}`));
  }
  expect((await Promise.all(beats)).map(({ status }) => status)).toEqual(hosts.map(() => 202));
  expect(inbox.heard.filter((one) => one.startsWith('opened'))).toHaveLength(hosts.length);
  expect(new Set(inbox.messages.map(({ id }) => id)).size).toBe(inbox.messages.length);
  await expect
    .poll(async () => (await product.get('/v1/status?source=heartbeats&kind=machine')).items)
    .toHaveLength(hosts.length);
});

test('a bad file is refused whole, people are told, and the old one goes on', async () => {
  const { maas, inbox, product, notices } = await alertingOn(['alder'], {
    watchdog: { after: '2s' },
  });
  const run = await product.start();
  await product.polled(run, 1);
  const good = settingsOf(product);
  for (const [bad, advice] of [
    [{ rulez: {} }, 'Did you mean'],
    [{ receivers: [inbox.receiver({ tls: { ca: 'missing.pem' } })] }, 'Cannot read missing.pem'],
    [{ sources: [quickly(maas, { apiKey: '${UNSET}' })] }, 'UNSET'],
    [{ listen: '127.0.0.1:1' }, '`listen` needs a restart'],
  ]) {
    await product.configure({ ...good, ignore: [{ name: 'alder' }], ...bad });
    const { code, stderr } = await product.command(['reload', '--url', product.url]);
    expect([code, stderr]).toEqual([2, expect.stringContaining('The running configuration stays')]);
    expect(stderr).toContain(advice);
  }
  run.child.kill('SIGHUP');
  maas.set('alder', 'Failed deployment');
  await expect.poll(() => inbox.heard).toEqual(['opened alder']);
  await expect.poll(notices).toMatchObject([{ title: 'stallwatch could not reload' }]);

  await product.configure(good);
  run.child.kill('SIGHUP');
  await expect.poll(() => notices('repaired')).toHaveLength(1);
  expect([reloads(run), notices().length]).toEqual([1, 1]);
});

test('the systemd unit’s command brings a new token from the environment', async () => {
  const [old, fresh] = ['old-0123456789abcdef', 'new-0123456789abcdef'];
  const product = await during(new Product()).configure({
    sources: [],
    tokens: { read: '${READ}' },
  });
  const run = await product.start([], { READ: old });
  const statuses = () =>
    Promise.all(
      [old, fresh].map(
        async (token) =>
          (await fetch(`${product.url}/v1/alerts`, { headers: bearer(token) })).status,
      ),
    );
  const unit = readFileSync(join(ROOT, 'infra/systemd/stallwatch.service'), 'utf8');
  const args = /^ExecReload=.* stallwatch (.*)/m
    .exec(unit)[1]
    .replace('/var/lib/stallwatch', 'stallwatch-data')
    .split(' ');

  await product.command(['reload'], { env: { READ: fresh } });
  expect(await statuses()).toEqual([200, 401]);
  expect(await product.command(args, { env: { READ: fresh } })).toMatchObject({
    code: 0,
    stdout: 'Reloaded, with new tokens.\n',
  });
  run.child.kill('SIGHUP');
  await run.until(() => reloads(run) === 3);
  expect(await statuses()).toEqual([401, 200]);
  expect((await product.post('/v1/reload/env', { env: {} }, bearer(fresh))).status).toBe(404);
  await run.stop();
  expect(await product.command(['reload'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('No `stallwatch run` was reached'),
  });
});

test('a renewed certificate is served, and one with the wrong key is not', async () => {
  const product = await during(new Product()).configure({
    sources: [],
    tls: { cert: 'cert.pem', key: 'key.pem' },
  });
  const install = ({ cert, key }) => [
    product.write('cert.pem', cert),
    product.write('key.pem', key),
  ];
  async function served() {
    const socket = connect({
      host: '127.0.0.1',
      port: Number(new URL(product.url).port),
      rejectUnauthorized: false,
    });
    await once(socket, 'secureConnect');
    const { subject } = socket.getPeerCertificate();
    socket.destroy();
    return subject.CN;
  }
  const [first, second] = [
    await certificateFor('first.example'),
    await certificateFor('second.example'),
  ];
  install(first);
  await product.start();
  install({ ...second, key: first.key });
  expect([(await product.command(['reload'])).code, await served()]).toEqual([2, 'first.example']);
  install(second);
  expect([(await product.command(['reload'])).code, await served()]).toEqual([0, 'second.example']);
});
