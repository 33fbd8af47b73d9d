import { describe, expect, test } from 'vitest';
import * as tables from '../../packages/sources/src/juju/statuses.ts';
import { Scenario } from '../support/scenario.ts';
import { holdEachChange } from '../support/wanted.ts';

const WORKLOAD =
  'active allocating blocked error maintenance running terminated unknown unset waiting';

/** From juju/juju. The statuses are the constants of core/status/status.go, unless a comment says otherwise. */
const WORDS = {
  // core/life, and the empty life that FullStatus gives for `alive`.
  LIVES: ['', 'alive', 'dead', 'dying'],
  // ValidModelStatus
  MODELS: ['available', 'busy', 'destroying', 'error', 'suspended'],
  // KnownMachineStatus
  MACHINE_AGENTS: ['down', 'error', 'pending', 'started', 'stopped'],
  // KnownInstanceStatus, and Empty
  INSTANCES: ['', 'allocating', 'error', 'pending', 'provisioning error', 'running', 'unknown'],
  // KnownModificationStatus
  MODIFICATIONS: ['', 'applied', 'error', 'idle', 'unknown'],
  // makeHAStatus in cmd/juju/status
  VOTES: ['adding-vote', 'has-vote', 'no-vote', 'removing-vote'],
  // KnownAgentStatus, with Lost and Running
  UNIT_AGENTS: 'allocating error executing failed idle lost rebooting running'.split(' '),
  // KnownWorkloadStatus, Unset, and what UnitDisplayStatus in caas.go passes on from a pod
  WORKLOADS: WORKLOAD.split(' '),
  OFFERS: ['', ...WORKLOAD.split(' ')],
  // The values for storage, with Pending, Destroying and Error
  STORAGE: 'attached attaching destroying detached detaching error pending'.split(' '),
  RELATIONS: ['', 'broken', 'error', 'joined', 'joining', 'suspended', 'suspending'],
};

test.each(Object.entries(WORDS))('%s has a meaning for each of Juju’s words', (table, words) => {
  expect(Object.keys(tables[table]).sort()).toEqual(words);
});

const prod = (s) => s.juju.model('prod');

/** `web` on `size` machines, related to `db` and to another model's offer, and a controller of three. */
function healthy(size = 2) {
  const s = Object.assign(new Scenario({}, { fresh: true }), { sources: ['juju'] });
  const model = prod(s);
  for (let n = 0; n < size; n++)
    model
      .addMachine(`${n}`)
      .start(`${n}`, `i-${n}`)
      .addUnit(`web/${n}`, `${n}`)
      .workload(`web/${n}`, 'active');
  model.addUnit('db/0', '0').workload('db/0', 'active').relate('web', 'db');
  model.addStorage('data/0', 'db/0', 'attached');
  model.addUnit('ntp/0', 'web/0').workload('ntp/0', 'active');
  model.consume('logs', 'central:admin/shared.logs').relate('web', 'logs');
  for (const n of ['0', '1', '2']) {
    const machine = s.juju.model('controller').addMachine(n).start(n, `c-${n}`).machine(n);
    Object.assign(machine, { 'has-vote': true, 'wants-vote': true });
  }
  return s;
}

const machine = (s, pick) => pick(Object.values(prod(s).machines));
const unit = (s, pick) => prod(s).unit(pick(['web/0', 'web/1', 'db/0', 'ntp/0']));
const application = (s, pick) => pick(Object.values(prod(s).applications));
const offer = (s) => prod(s).remoteApplications.logs;

/** A change for each word of a table, and for one that Juju might add. */
const each = (what, table, key, holderIn) =>
  [...Object.entries(table), ['newfangled', {}]].map(([word, { asWanted }]) => ({
    name: `${what} "${word}"`,
    asWanted,
    apply: (s, pick) => (holderIn(s, pick)[key] = word),
  }));

const { LIVES, WORKLOADS } = tables;

holdEachChange(healthy, [
  ...each('a model', tables.MODELS, 'status', (s) => prod(s).status),
  ...each('a model’s life', LIVES, 'life', prod),
  ...each(
    'a machine agent',
    tables.MACHINE_AGENTS,
    'status',
    (...at) => machine(...at)['agent-status'],
  ),
  ...each('a machine’s life', LIVES, 'life', (...at) => machine(...at)['agent-status']),
  ...each('an instance', tables.INSTANCES, 'status', (...at) => machine(...at)['instance-status']),
  ...each(
    'a modification',
    tables.MODIFICATIONS,
    'status',
    (...at) => machine(...at)['modification-status'],
  ),
  ...each('a unit agent', tables.UNIT_AGENTS, 'status', (...at) => unit(...at)['agent-status']),
  ...each('a unit’s life', LIVES, 'life', (...at) => unit(...at)['agent-status']),
  ...each('a workload', WORKLOADS, 'status', (...at) => unit(...at)['workload-status']),
  ...each('an application', WORKLOADS, 'status', (...at) => application(...at).status),
  ...each('an application’s life', LIVES, 'life', application),
  ...each('a relation', tables.RELATIONS, 'status', (s, pick) => pick(prod(s).relations).status),
  ...each('an offer', tables.OFFERS, 'status', (s) => offer(s).status),
  ...each('an offer’s life', LIVES, 'life', offer),
  ...each('storage', tables.STORAGE, 'status', (s) => prod(s).storage[0].status),
  ...Object.entries(tables.VOTES).map(([word, { asWanted }]) => ({
    name: `a fourth and fifth controller machine "${word}"`,
    asWanted,
    apply(s) {
      for (const n of ['3', '4'])
        Object.assign(s.juju.model('controller').addMachine(n).start(n, `c-${n}`).machine(n), {
          'has-vote': word === 'has-vote' || word === 'removing-vote',
          'wants-vote': word === 'has-vote' || word === 'adding-vote',
        });
    },
  })),
  { name: 'a scale above the units', apply: (s) => (prod(s).applications.web.int = 9) },
  {
    name: 'a scale that the units meet',
    asWanted: 'It has all that it asks for',
    apply: (s) => (prod(s).applications.db.int = 1),
  },
]);

describe('stays quiet', () => {
  test.each(['waiting', 'blocked', 'maintenance', 'terminated'])(
    'for an application that was scaled to nothing while %s, and its relation',
    (status) => {
      const s = healthy().run('2m');
      Object.assign(prod(s).applications.db, { units: null }).status.status = status;
      prod(s).relations[0].status.status = 'joining';
      expect(s.run('70m').alerts).toEqual([]);
    },
  );

  test.each([
    ['peers', (relation) => relation.endpoints.pop()],
    ['a subordinate', (relation) => (relation.scope = 'container')],
  ])('for a relation of %s that stays joining', (_, change) => {
    const s = healthy();
    prod(s).relations[0].status.status = 'joining';
    change(prod(s).relations[0]);
    expect(s.run('70m').alerts).toEqual([]);
  });

  test('for hooks that run now and then', () => {
    const s = healthy();
    const hook = ['executing', 'running update-status hook'];
    s.run('2h', (minute) => prod(s).workload('web/0', 'active', '', minute % 5 ? undefined : hook));
    expect(s.alerts).toEqual([]);
  });

  test('for the machine with no vote in a controller of two', () => {
    const s = healthy();
    s.juju.model('controller').removeMachine('2').machine('1')['has-vote'] = false;
    expect(s.run('70m').alerts).toEqual([]);
  });
});

test('a blocked subordinate with no units has an alert while its principal has some', () => {
  const s = healthy();
  prod(s).unit('web/0').subordinates = null;
  prod(s).applications.ntp.status.status = 'blocked';
  expect(s.run('31m').open).toEqual(['not-as-wanted ntp']);
});

describe('a relation', () => {
  test('has no record while it is well', () => {
    const records = [...healthy().run('1m').fold.site.all()];
    expect(records.filter(({ role }) => role === 'attachment')).toEqual([]);
  });

  test('that is suspended names both ends and where to resume it, and recovers', () => {
    const s = healthy().run('2m');
    const { status } = prod(s).relations[1];
    status.status = 'suspended';
    expect(s.run('31m').open).toEqual(['not-as-wanted web']);
    expect(s.alert.summary).toContain('web:logs logs:logs stays suspended');
    expect(s.alert.cause).toContain('write to the model of central:admin/shared.logs');
    expect(s.alert.suggestion).toContain(
      'juju resume-relation -m central:admin/shared RELATION_ID',
    );
    expect(s.alert.suggestion).toContain('ends when the relation is resumed or removed');
    status.status = 'joined';
    expect(s.run('5m').ended).toEqual(['not-as-wanted web: recovered']);
  });

  test('that cannot be understood keeps its alert', () => {
    const s = healthy();
    prod(s).relations[0].status.status = 'error';
    s.run('31m');
    prod(s).relations[0].status = 'gibberish';
    expect(s.run('10m').open).toEqual(['not-as-wanted web']);
  });

  test('that waits for a unit leaves the alert to that unit', () => {
    const s = healthy();
    prod(s).workload('db/0', 'blocked', 'needs a password').relations[0].status.status = 'joining';
    expect(s.run('70m').open).toEqual(['workload-stalled db/0']);
    expect(s.alert.suggestion).toContain('ends when somebody gives the charm what it asks for');
  });
});

test.each([
  ['web', () => {}],
  ['logs', (model) => model.relations.pop() && (model.remoteApplications.logs.relations = {})],
])('an offer that was taken away is one alert, about %s', (name, change) => {
  const s = healthy().run('2m');
  offer(s).status.status = 'terminated';
  prod(s).relations[1].status.status = 'broken';
  change(prod(s));
  expect(s.run('31m').open).toEqual([`not-as-wanted ${name}`]);
  expect(s.alert.suggestion).toContain('juju remove-saas');
});

test.each([
  'ch:amd64/jammy/postgresql-429',
  'cs:~team/postgresql-7',
  'local:postgresql-0',
  'postgresql',
])('a unit’s alert has the labels of its model and of the charm %s', (charm) => {
  const s = healthy();
  const base = { name: 'ubuntu', channel: '22.04/stable' };
  Object.assign(prod(s).applications.db, { charm, base, 'charm-channel': '14/stable' });
  prod(s).workload('db/0', 'error', 'hook failed: "start"');
  expect(s.run('11m').alert.labels).toEqual({
    owner: 'admin',
    cloud: 'simulated',
    charm: 'postgresql',
    channel: '14/stable',
    base: 'ubuntu@22.04',
  });
});
