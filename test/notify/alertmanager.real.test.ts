import { receiverConfigSchema, Sender } from '@stallwatch/notify';
import { expect, onTestFinished, test } from 'vitest';
import { startAlertmanager } from '../servers/alertmanager.ts';
import { deliveringTo } from '../support/alerting.ts';
import { during } from '../support/product.ts';
import { altered, HOSTILE, notice, notification } from './messages.ts';

test('a real Alertmanager takes odd text, swaps a changed severity, and ends a notice', async () => {
  const { url, alerts, stop } = await startAlertmanager();
  onTestFinished(stop);
  const config = receiverConfigSchema.parse({ name: 'am', type: 'alertmanager', url });
  const sender = during(new Sender(config, 'https://stallwatch.example'));
  const firingAfter = async (message) => {
    expect(await sender.send(message)).toMatchObject({ result: 'sent' });
    return (await alerts()).map(({ labels }) => `${labels.alertname} ${labels.severity}`);
  };
  expect(await firingAfter(notice('log-lost'))).toEqual(['stallwatch-log-lost critical']);
  expect(await firingAfter(notice('log-back'))).toEqual([]);

  const openedAt = new Date(Date.now() - 60_000).toISOString();
  const one = { ...altered(notification(1, HOSTILE, HOSTILE), { openedAt }), at: Date.now() };
  const changed = (from, severity) => ({
    ...altered(one, { severity }),
    formerSeverity: { [one.key]: from },
  });
  expect(await firingAfter(one)).toEqual(['provider-failed critical']);
  expect(await firingAfter(changed('critical', 'warning'))).toEqual(['provider-failed warning']);
  expect(await firingAfter(changed('warning', 'critical'))).toEqual(['provider-failed critical']);
});

test('a real Alertmanager holds open alerts, even after its own restart, and drops those that end', async () => {
  const alertmanager = await startAlertmanager();
  onTestFinished(alertmanager.stop);
  const { product, fail, mend, commission } = await deliveringTo([
    { name: 'am', type: 'alertmanager', url: alertmanager.url, resendEvery: '500ms' },
  ]);
  const firing = async () =>
    (await alertmanager.alerts()).map(({ labels }) => `${labels.alertname} ${labels.name}`);
  commission('alder');
  await expect.poll(firing).toEqual(['operation-stalled alder']);
  fail('alder');
  await expect.poll(firing).toEqual(['provider-failed alder']);
  await alertmanager.kill();
  await alertmanager.start();
  await expect.poll(firing).toEqual(['provider-failed alder']);
  mend('alder');
  await expect.poll(firing).toEqual([]);
  await product.command(['doctor', '--notify']);
  expect(await firing()).toEqual(['stallwatch-test undefined']);
});
