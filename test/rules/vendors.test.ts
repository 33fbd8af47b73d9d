import { DEFAULT_POLICY, MINUTE, PollWriter, Writer } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { VENDORS } from '@stallwatch/sources';
import { expect, test } from 'vitest';
import { START } from '../support/scenario.ts';

/** The alert on a machine of an invented orchestrator, whose provider lacked the image. */
function alertWith(vendors) {
  const fold = new Fold('default', vendors);
  const poller = { source: 'mine', system: 'acme', witness: 'orchestrator', startedAt: START };
  const writer = new PollWriter(new Writer('default', 'collector'), poller);
  const machine = {
    id: 'mine/machine/1',
    kind: 'machine',
    name: 'web-1',
    phase: 'failed',
    status: 'error',
    refusal: { type: 'image', image: 'focal', available: [] },
  };
  const reading = {
    observed: [machine],
    unknown: [],
    excluded: [],
    coverage: { unread: [], malformed: 0 },
  };
  fold.apply(
    new Writer('default', 'alerter').stamp({ type: 'configured', policy: DEFAULT_POLICY }, START),
  );
  for (const at of [START, START + MINUTE])
    for (const event of writer.read(reading, { at, tookMs: 0, nextInMs: MINUTE }))
      fold.apply(event);
  return fold.alerts[0];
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
