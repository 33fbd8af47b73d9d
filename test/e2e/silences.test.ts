import { expect, test } from 'vitest';
import { alertingOn } from '../support/alerting.ts';
import { quickly } from '../support/product.ts';

test('a silence says what it matches, warns of what we do not know, and mentions one that overlaps', async () => {
  const { fleet, maas, product } = await alertingOn(['c2']);
  fleet
    .deploying('prod/0', 'alder')
    .deploying('prod/1', 'cedar')
    .maas.set('cedar', 'Failed deployment');
  await product.configure({
    sources: [quickly(maas), quickly(fleet.juju)],
    rules: { 'provider-failed': { after: '0s' } },
  });
  await product.polled(await product.serve(), 2);
  const silence = (...args) => product.command(['silence', ...args]);

  const { stdout } = await silence('model=prod', '--dry-run');
  expect(stdout).toMatch(
    /^Nothing was silenced.* 1 open alert\.\n.*3 things.*\n.*provider-failed on prod\/1\n.*pending +provisioning-stalled on prod\/0\n$/,
  );
  expect(await product.json('silence', '--list')).toEqual([]);
  expect((await product.command(['alerts'])).stderr).toContain('Pending, with no alert yet: 1.');
  expect(await product.json('alerts', '--pending')).toMatchObject([
    { rule: 'provisioning-stalled', subject: { name: 'prod/0' } },
  ]);

  expect(await silence('name=c22')).toMatchObject({
    code: 0,
    stderr: 'Warning: Nothing matches name=c22. The nearest is name=c2.\n',
  });
  expect((await silence('model=admin/prod', '--dry-run')).stderr).toContain(
    'The nearest is model=prod.',
  );
  expect((await silence('model=prod', 'name=c2', '--dry-run')).stderr).toContain(
    'Nothing matches all of',
  );

  const { id } = await product.json('silence', 'host=alder');
  expect((await silence('model=prod', '--dry-run')).stderr).toMatch(
    new RegExp(`^It overlaps silence ${id} by tester, on host=alder, .*\n$`),
  );
  expect((await silence('model=prod', '--start', 'in 3h', '--dry-run')).stderr).toBe('');
});

test('a window of maintenance holds an alert back, is listed, and ends only with a reload', async () => {
  const maintenance = [
    { match: { name: 'cedar' }, cron: '* * * * *', for: '1h', comment: 'racks' },
  ];
  const { maas, inbox, product } = await alertingOn(['alder', 'cedar'], { maintenance });
  const run = await product.serve();
  await product.polled(run, 1);
  maas.set('cedar', 'Failed deployment', 'no disk').set('alder', 'Failed deployment', 'no memory');
  const told = () =>
    inbox.messages.flatMap(({ data }) => data.alerts.map(({ subject }) => subject.name));
  await run.until(async () => (await product.alerts('open')).length === 2 && told().length > 0);

  const [window] = await product.json('silence', '--list');
  expect(window).toMatchObject({
    comment: 'racks',
    openAlerts: 1,
    maintenance: { cron: '* * * * *' },
  });
  expect(await product.command(['silence', '--end', window.id])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('stallwatch reload'),
  });
  expect(told()).toEqual(['alder']);

  const at = new Date().toISOString();
  await product.configure({
    sources: [quickly(maas)],
    receivers: [inbox.receiver()],
    rules: { 'provider-failed': { after: '0s' } },
  });
  await product.command(['reload']);
  await run.until(() => told().includes('cedar'));
  await expect.poll(() => product.json('silence', '--list')).toEqual([]);
  for (const query of [`at=${at}`, 'state=ended'])
    expect((await product.get(`/v1/silences?${query}`)).items).toMatchObject([{ id: window.id }]);
});
