import { expect, test } from 'vitest';
import { fitsAnyOf } from './selection.ts';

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
])('%j fits one of two machines: %s', (match, fits) => {
  expect(fitsAnyOf([machine('Alder', 'az1'), machine('birch', 'az2')])(match)).toBe(fits);
});
