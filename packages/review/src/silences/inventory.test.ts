import { expect, test } from 'vitest';
import { Inventory } from './inventory.ts';

const machine = (name, zone) => ({
  rule: '',
  site: 'default',
  subject: { kind: 'machine', name, source: 'maas' },
  evidence: [],
  hosts: [name],
  zones: [zone],
});

test.each([
  [{ name: 'alder' }, true],
  [{ name: ['oak', 'B*'] }, true],
  [{ name: 'oak' }, false],
  [{ name: 'birch', zone: 'az2' }, true],
  [{ name: 'birch', zone: 'az1' }, false],
  [{ model: '*' }, false],
  [{ message: 'about a trouble, and so about any thing' }, true],
])('%j fits one of two machines: %s', async (match, fits) => {
  const inventory = new Inventory([machine('Alder', 'az1'), machine('birch', 'az2')]);
  expect(await inventory.has(match)).toBe(fits);
});
