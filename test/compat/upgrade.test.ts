import {
  DEFAULT_POLICY,
  MINUTE,
  project,
  readEvent,
  RELEASE,
  restoreSite,
  Writer,
} from '@stallwatch/core';
import { VENDORS } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import { AlertState } from '../../services/alerter/src/alertState.ts';
import { Invented } from '../support/invented.ts';
import { START } from '../support/scenario.ts';
import { jsonIn } from './samples.ts';

/** The alerter without its loops: it folds events, and logs what it decides when it is told to. */
class Alerter {
  told = [];
  #writer = new Writer('default', `alerter ${Math.random()}`);

  constructor(vendors, saved = {}) {
    this.site = restoreSite('default', vendors, saved);
    this.state = new AlertState(this.site, saved);
  }

  fold(event) {
    const step = project(this.site, event);
    if (step) this.state.apply(step);
    return this;
  }

  log({ at, clock }) {
    this.state.retireOrphans();
    const { payloads, changes } = this.state.toLog(this.site.policy);
    for (const payload of payloads) this.fold(this.#writer.stamp(payload, at, clock));
    this.told.push(...changes);
    return this;
  }

  /** What people hear of: each alert that opens or ends. */
  get news() {
    return this.told.flatMap(({ alert: { subject, endReason, preexisting }, revision }) => {
      const kind = endReason ?? (revision === 1 && (preexisting ? 'digest' : 'page'));
      return kind ? `${kind} ${subject.name}` : [];
    });
  }
}

const acme = { name: 'Acme', kinds: ['machine', 'job', 'allocation', 'pump'], commands: {} };
const ACME = new Map([['acme', acme]]);
const OLD_RULES = { 'not-as-wanted': { enabled: false }, 'component-down': { enabled: false } };

/** A site that an earlier release watches, which lacks two rules, and has never heard of pumps. */
class Site extends Invented {
  /** What the polls say that made them. */
  release = undefined;
  unread = [];
  alerter = new Alerter(ACME);
  fold = {
    apply: (event) => {
      const coverage = { ...event.coverage, unread: this.unread };
      this.alerter.fold({ ...event, coverage, release: this.release }).log(event);
    },
  };

  constructor(release) {
    super();
    const policy = { ...DEFAULT_POLICY, rules: OLD_RULES };
    this.alerter.fold(new Writer('default', 'old').stamp({ type: 'configured', policy }, START));
    this.release = release;
    this.elm = this.host('elm');
    this.run('5m');
  }

  host = (name, fields) => this.machine('acme', 'provider', { name, layer: 'hardware', ...fields });

  pump = (fields) =>
    this.add('acme', 'provider', { name: 'pump', role: 'component', kind: 'pump', ...fields });

  upgradeAlerter() {
    const { site, state } = this.alerter;
    const saved = JSON.parse(JSON.stringify({ ...site.save(), ...state.save() }));
    saved.engine.sections.release = this.release ? [this.release] : [];
    saved.site.sections.policy = [DEFAULT_POLICY];
    this.alerter = new Alerter(ACME, saved);
    return this;
  }

  upgrade() {
    this.upgradeAlerter().release = RELEASE;
    return this;
  }

  get news() {
    return this.alerter.news;
  }
}

const FAILED = { phase: 'failed', status: 'broken' };
const ODD = { phase: 'unknown', status: 'levitating' };
const FLAW = { flaw: { text: 'its disk fails' } };

test.each([undefined, '0.2'])(
  'what only a new rule finds after %s is in a digest, though its deadline comes later',
  (release) => {
    const s = new Site(release);
    Object.assign(s.elm, ODD);
    expect(s.run('10m').upgrade().run('10m').news).toEqual([]);
    expect(s.run('2h').news).toEqual(['digest elm']);
  },
);

test('a restart of the same release makes nothing old', () => {
  const s = new Site(RELEASE);
  Object.assign(s.elm, FAILED);
  expect(s.upgrade().run('5m').news).toEqual(['page elm']);
});

test('a kind of record or a field that only a new release reads pages nobody', () => {
  const s = new Site().upgrade();
  s.pump(FAILED);
  Object.assign(s.elm, FLAW);
  expect(s.run('2h').news).toEqual(['digest pump', 'digest elm']);
});

test('that holds where the collector is upgraded later, and what fails in between pages', () => {
  const s = new Site().upgradeAlerter().run('5m');
  Object.assign(s.elm, ODD);
  s.run('1h').release = RELEASE;
  s.pump(FAILED);
  expect(s.run('1h').news).toEqual(['page elm', 'digest pump']);
});

test('and where a part of the source cannot be read at first', () => {
  const s = new Site().upgrade();
  s.unread = [{ name: 'pumps', scope: 'acme/pump/', error: 'answered 500' }];
  s.run('2m').unread = [];
  s.pump({ ...FAILED, id: 'acme/pump/1' });
  expect(s.run('1h').news).toEqual(['digest pump']);
});

test.each([
  ['just before the upgrade', (s) => Object.assign(s.elm, FAILED) && s.run('1m').upgrade()],
  ['during it', (s) => Object.assign(s.upgrade().elm, FAILED)],
  ['during it, as only a new rule can tell', (s) => Object.assign(s.upgrade().elm, ODD)],
  ['after it', (s) => Object.assign(s.upgrade().run('1m').elm, FLAW)],
])('a machine pages that fails %s', (_, fail) => {
  const s = new Site();
  fail(s);
  expect(s.run('1h').news).toEqual(['page elm']);
});

test('so does one that came and failed during it', () => {
  const s = new Site().upgrade();
  s.host('oak', FAILED);
  expect(s.run('5m').news).toEqual(['page oak']);
});

test('old trouble pages when it gets worse', () => {
  const s = new Site().upgrade();
  const pump = s.pump(FAILED);
  s.run('1h');
  pump.outage = { holdsUp: [] };
  expect(s.run('5m').news).toEqual(['digest pump', 'superseded pump', 'page pump']);
});

test('a service that a new check shows to be down is no worse two minutes later', () => {
  const s = new Site();
  const groups = [{ name: '', wanted: 1, placed: 1, working: 1 }];
  const job = s.add('acme', 'provider', { name: 'web', role: 'workload', kind: 'job', groups });
  s.run('5m').upgrade();
  job.groups = [{ ...groups[0], working: 0 }];
  expect(s.run('1h').news).toEqual(['digest web']);
});

test('old trouble neither ends an open alert that follows from it, nor hides a new one', () => {
  const s = new Site();
  Object.assign(s.elm, { phase: 'provisioning', status: 'deploying' });
  expect(s.run('40m').news).toEqual(['page elm']);
  s.upgrade().pump({ ...FAILED, outage: { holdsUp: ['provisioning'] } });
  s.run('10m').host('oak', { phase: 'provisioning', status: 'deploying' });
  expect(s.run('40m').news).toEqual(['digest pump', 'page oak']);
});

test('an open alert stays if the new release would have told of it under another rule', () => {
  const s = new Site();
  Object.assign(s.elm, { phase: 'provisioning', status: 'deploying' });
  s.run('40m');
  const { site, state } = s.alerter;
  const [{ id }] = state.engine.openAlerts();
  // The same word of the vendor's now has another meaning.
  site.get(s.elm.id).phase = s.elm.phase = 'failed';
  expect(s.upgrade().run('1h').news).toEqual([]);
  expect(s.alerter.state.engine.openAlerts()).toMatchObject([{ id }]);
});

describe('an alert that 0.2 logged after its last snapshot', () => {
  const logged = jsonIn('0.2', 'events.ndjson').map((one) => readEvent(JSON.stringify(one)));
  const opened = logged.findLast(({ type }) => type === 'alert');
  const live = logged.filter(({ writer }) => !writer.startsWith('replay'));
  const last = live.findLast(({ type }) => type === 'poll');

  const withDeadline = (after) => (event) =>
    event.type === 'configured'
      ? { ...event, policy: { ...event.policy, rules: { 'provider-failed': { after } } } }
      : event;
  const withId = (id) => (event) =>
    event === opened ? { ...event, alert: { ...event.alert, id, incident: id } } : event;

  test.each([
    ['later', withDeadline(MINUTE), opened.alert.id],
    ['sooner', withId('0123456789abcdef'), '0123456789abcdef'],
  ])("is kept where today's rules would have opened it %s", (_, alter, id) => {
    const alerter = new Alerter(VENDORS);
    for (const event of live) alerter.fold(alter(event));
    const writer = new Writer('default', last.writer);
    for (let minute = 1; minute <= 5; minute++) {
      const at = last.at + minute * MINUTE;
      const clock = { ...last.clock, uptime: last.clock.uptime + minute * MINUTE };
      const seq = last.seq + minute;
      const poll = { ...last, ...writer.stamp({}, at, clock), seq, continues: seq - 1 };
      alerter.fold({ ...poll, nextInMs: MINUTE }).log(poll);
    }
    expect(alerter.news).toEqual([]);
    expect(alerter.state.engine.openAlerts()).toMatchObject([{ id }]);
  });
});
