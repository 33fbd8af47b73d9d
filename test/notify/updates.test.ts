import { describe, expect, test } from 'vitest';
import { cardOf } from '../../packages/notify/src/card.ts';
import { describeAlert } from '../../services/cli/src/alertText.ts';
import { Desk } from '../support/desk.ts';
import { Scenario } from '../support/scenario.ts';
import { notification } from './messages.ts';

const says = (phase) => ({
  evidence: [
    {
      ...{
        id: 'a',
        name: 'a',
        source: 'nomad',
        role: 'machine',
        kind: 'machine',
        witness: 'orchestrator',
      },
      ...{ phase, status: phase, health: 'unwell', message: '', since: null },
    },
  ],
});
const cardFor = (message) => cardOf({ ...message, externalUrl: '' });

function thread(fields, type = 'googlechat', config = {}) {
  const desk = new Desk(type, config).alert('a', fields);
  desk.wait('1m');
  return desk;
}

/** What is sent while the alert goes four times through these states, and stays in each for `each`. */
const loop = (desk, states, each) =>
  [1, 2, 3, 4].flatMap(() => states.flatMap((state) => desk.alert('a', state).wait(each)));

describe('a thread', () => {
  const RETRIES = [{ retrying: true }, { retrying: undefined }];

  test.each([
    ['a job that crashes', [says('running'), says('provisioning')], '10m', 0],
    ['a node that drops out briefly', [says('lost'), says('running')], '2m', 0],
    ['a node that drops out for long', [says('lost'), says('running')], '10m', 1],
    ['retries that fail at once', RETRIES, '15s', 0],
    ['retries that take long to fail', RETRIES, '10m', 2],
  ])('on %s gets few updates', (_, states, each, updates) => {
    expect(loop(thread(says('running')), states, each)).toHaveLength(updates);
  });

  test('hears of a fault that lasts, however much else changes meanwhile, and is shown it', () => {
    const desk = thread(says('running')).alert('a', says('lost'));
    expect(loop(desk, RETRIES, '45s')).toEqual(['updated a']);
    const calm = thread(says('running')).alert('a', says('lost'));
    calm.wait('6m');
    expect(cardFor(calm.sent[1]).facts[0].lines).toEqual(['nomad: a is lost']);
  });

  test('hears that it is milder, and at once that it is critical again', () => {
    const desk = thread();
    expect(desk.alert('a', { severity: 'warning' }).wait('6m')).toEqual(['updated a']);
    expect(desk.alert('a', { severity: 'critical' }).wait('15s')).toEqual(['updated a']);
  });

  test('is reminded on time while news that never lasts keeps coming', () => {
    const desk = thread(says('running'), 'googlechat', { remindEvery: '6m' });
    expect(loop(desk, [says('lost'), says('failed')], '1m')).toEqual(['reminder a']);
  });
});

test('a webhook still gets each change', () => {
  expect(loop(thread({}, 'webhook'), [says('lost'), says('running')], '15s')).toHaveLength(8);
});

describe('the witnesses', () => {
  const shown = (alert) => [
    cardFor({ ...notification(1), alerts: [alert] }).facts.some(
      ({ label }) => label === 'Witnesses',
    ),
    describeAlert(alert).includes('Witnesses'),
  ];

  test('are left out where the only one calls a job running that never started', () => {
    const s = new Scenario();
    s.nomad.addNode('c1');
    const job = s.nomad.addJob('template');
    s.nomad.deploy(job, 1).deployment.Status = 'failed';
    expect(s.run('1m').alert.evidence[0].status).toBe('running');
    expect(shown(s.alert)).toEqual([false, false]);
  });

  test('are shown where there are two, or where one names a fault that the words do not', () => {
    const [alert] = notification(1).alerts;
    expect(shown(alert)).toEqual([true, true]);
    expect(shown({ ...alert, evidence: alert.evidence.slice(1) })).toEqual([false, false]);
    const other = { ...says('lost').evidence[0], name: 'prod/77' };
    expect(shown({ ...alert, evidence: [other] })).toEqual([true, true]);
  });
});
