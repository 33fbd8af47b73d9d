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
