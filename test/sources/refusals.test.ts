import { Fleet } from '@stallwatch/simulator';
import { expect, test } from 'vitest';
import { Inbox } from '../support/inbox.ts';
import { during, Product, quickly } from '../support/product.ts';
import { watch } from '../support/watch.ts';

const fleet = async () => during(await new Fleet().listen());

test('the secret that MAAS quotes for a mistyped key reaches no log, receiver or recording', async () => {
  const { maas } = await fleet();
  const signature = `OAuth oauth_signature_method="PLAINTEXT", oauth_consumer_key="simulated-consumer", oauth_token="simulated-token", oauth_timestamp="${Math.floor(Date.now() / 1000)}"`;
  const direct = await fetch(`${maas.origin}/MAAS/api/2.0/machines/`, {
    headers: { authorization: signature },
  });
  const secret = /simulated(\+|%2B)secret/;
  expect(await direct.text()).toMatch(secret);

  const inbox = during(await new Inbox().listen());
  const product = await during(new Product()).configure({
    sources: [quickly(maas, { apiKey: 'simulated-consumer:simulated-token:mistyped' })],
    receivers: [inbox.receiver({ groupWait: '0s', digestWait: '0s' })],
    rules: { 'source-unreachable': { after: '1s' } },
  });
  const run = await product.start();
  await run.until(() => inbox.messages.length > 0);
  const recording = product.spawn(['record']);
  await recording.until(() => recording.stdout.includes('\n'));
  for (const text of [run.output, JSON.stringify(inbox.messages), recording.output]) {
    expect(text).toContain('MAAS answered 401: Invalid signature');
    expect(text).not.toMatch(secret);
  }
});

test.each(['maas', 'nomad', 'openstack'])('no error body from %s is passed on', async (type) => {
  const simulator = (await fleet())[type];
  for (const status of [302, 400, 401, 403, 404, 429, 500, 503]) {
    const [poll] = await watch([simulator.source()]);
    simulator.intercept = () => ({ status, body: 'expected TRUE-SECRET' });
    const { fault } = await poll();
    expect(fault).toEqual({
      error: expect.stringMatching(`answered ${status}$`),
      hint: expect.any(String),
    });
  }
});

test.each([
  ['maas', 'machines', 401, 'Expired timestamp', 'clock'],
  ['maas', 'machines', 401, 'Invalid access token', 'second part'],
  ['nomad', 'jobs', 500, 'No cluster leader', 'leader'],
  ['openstack', 'tokens', 401, 'The account is locked', 'unlock'],
  ['openstack', 'servers', 403, "Policy doesn't allow", 'roles'],
])('%s refusing %s with %i is known by "%s"', async (type, path, status, phrase, advice) => {
  const simulator = (await fleet())[type];
  simulator.intercept = ({ url }) =>
    url.pathname.includes(path) ? { status, body: `Error: ${phrase}: TRUE-SECRET` } : undefined;
  const [poll] = await watch([simulator.source()]);
  expect((await poll()).fault).toEqual({
    error: expect.stringMatching(`answered ${status}: ${phrase}$`),
    hint: expect.stringContaining(advice),
  });
});

test.each([
  [{ error: 'TRUE-SECRET: permission denied' }, 'FullStatus was refused: permission denied'],
  [{ error: 'TRUE-SECRET', 'error-code': 'TRUE-SECRET' }, 'FullStatus was refused'],
])("Juju's refusal %j is told in fixed words", async (fault, error) => {
  const { juju } = await fleet();
  juju.model('prod').fault = fault;
  const [poll] = await watch([juju.source()]);
  expect((await poll()).coverage.unread).toMatchObject([{ error, hint: expect.any(String) }]);
});
