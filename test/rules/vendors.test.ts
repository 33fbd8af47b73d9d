import { VENDORS } from '@stallwatch/sources';
import { expect, test } from 'vitest';
import { Invented } from '../support/invented.ts';

/** The alert on a machine of an invented orchestrator, whose provider lacked the image. */
function alertWith(vendors) {
  const site = new Invented(vendors);
  site.machine('acme', 'orchestrator', {
    name: 'web-1',
    layer: 'instance',
    phase: 'failed',
    status: 'error',
    refusal: { type: 'image', image: 'focal', available: [] },
  });
  return site.run('2m').alerts[0];
}

test("a source that has no commands is not told to run another vendor's", () => {
  expect(alertWith(VENDORS)).toMatchObject({
    summary: 'acme gave up on machine web-1, which never came up.',
    cause: 'The provider has no usable image for focal.',
    suggestion: null,
  });
});

test('its entry in the table is all that its alerts need of it', () => {
  const acme = {
    name: 'Acme',
    commands: { retry: ({ ref }) => `acme retry ${ref}` },
    refusals: { image: { provider: 'Acme Cloud', check: 'acme images' } },
  };
  expect(alertWith(new Map([...VENDORS, ['acme', acme]]))).toMatchObject({
    summary: 'Acme gave up on machine web-1, which never came up.',
    suggestion: 'acme images\n# Once the cause is mended: acme retry web-1',
  });
});
