import { project, Site } from '@stallwatch/core';
import { MAX_INCIDENTS, registry } from '@stallwatch/runtime/metrics';
import { VENDORS } from '@stallwatch/sources';
import { expect, onTestFinished, test } from 'vitest';
import { Scenario } from '../../../test/support/scenario.ts';
import { AlertState } from './alertState.ts';
import { measure } from './measure.ts';

test('only so many incidents get a series, and a critical one always does', async () => {
  const s = new Scenario({ rules: { 'provider-failed': { after: '0s' } } });
  for (let n = 0; n < MAX_INCIDENTS + 5; n++) {
    const word = [...String(n)].map((digit) => 'ghijklmnop'[digit]).join('');
    s.maas.add(`spare${n}`);
    s.maas.set(`spare${n}`, 'Failed deployment', `the x${word} broke`);
  }
  s.poll().now += 60_000;
  s.deploying('prod/0', 'cedar').maas.set('cedar', 'Failed deployment', 'no disk');
  s.run('2m');

  const site = new Site('default', VENDORS);
  const state = new AlertState(site, {});
  for (const event of s.events) state.apply(project(site, event));
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  measure(state, () => site.now, stop.signal);
  const { values } = await registry.getSingleMetric('stallwatch_incident_age_seconds').get();
  expect(values).toHaveLength(MAX_INCIDENTS);
  expect(values[0]).toMatchObject({
    value: 120,
    labels: { subject: 'prod/0', scope: 'prod', severity: 'critical', state: 'active' },
  });
});
