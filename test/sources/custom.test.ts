import { HEALTH_BY_PHASE, iso } from '@stallwatch/core';
import { chosenFields, read, sourceType } from '@stallwatch/sources';
import { describe, expect, test } from 'vitest';
import { read as readPage } from '../docs/pages.ts';
import { Scenario } from '../support/scenario.ts';

/** Custom sources alone: `lab` is a provider, and `plan` an orchestrator. */
class Lists extends Scenario {
  constructor(lists) {
    super({}, { fresh: true });
    this.lists = lists;
  }

  poll() {
    const at = iso(this.now);
    for (const [source, data] of Object.entries(this.lists)) {
      const witness = source === 'plan' ? 'orchestrator' : 'provider';
      this.record({ at, source, type: 'custom', witness, nextInMs: 60_000, data });
    }
    const beats = [...this.agents.keys()].map((hostname) => ({ hostname }));
    this.record({ at, source: 'agents', type: 'heartbeat', data: beats });
    return this;
  }

  next(lists, duration) {
    Object.assign(this.lists, lists);
    this.now += 60_000;
    return this.run(duration);
  }
}

const watch = (lists) => new Lists(lists).poll();
const up = (id, more) => ({ id, phase: 'running', ...more });
const custom = sourceType('custom');
const readingOf = (data, more) => read(custom, data, { name: 'lab', at: 1, ...more });

test("each phase of each sort of record gets the rule that the manual's table gives", () => {
  const rows = /### Phases[^]*?---\s*\|\n((?:\|.*\n)+)/.exec(readPage('docs/sources/custom.md'))[1];
  const [lists, expected, phases] = [{ lab: [], plan: [] }, [], []];
  for (const row of rows.trim().split('\n')) {
    const [words, ...cells] = row.split('|').slice(1, -1);
    for (const [, phase] of words.matchAll(/`(\w+)`/g)) {
      phases.push(phase);
      for (const [index, cell] of cells.entries()) {
        const id = `${phase}-${index}`;
        lists[index === 1 ? 'plan' : 'lab'].push({ id, phase, kind: index === 2 ? 'disk' : 'vm' });
        if (!cell.includes('well')) expected.push(`${/`(.+?)`/.exec(cell)[1]} ${id}`);
      }
    }
  }
  expect(phases.sort()).toEqual(Object.keys(HEALTH_BY_PHASE).sort());
  expect(watch(lists).run('125m').open).toEqual(expected.sort());
});

test("an alert quotes the system by its source's name, has its labels, and recovers", () => {
  const failed = { phase: 'failed', status: 'error', message: 'no space left on local-lvm' };
  const vm = up(101, { name: 'build-7', parent: 'farm', labels: { team: 'ci' } });
  const farm = up('farm', { kind: 'pool', labels: { tier: 2 } });
  const lists = watch({ lab: [vm, farm] }).next({ lab: [{ ...vm, ...failed }, farm] }, '2m');
  expect(lists.alerts).toMatchObject([
    {
      summary: 'build-7 has failed: lab says error.',
      cause: 'lab: no space left on local-lvm.',
      labels: { team: 'ci', tier: '2' },
    },
  ]);
  expect(lists.next({ lab: [vm, farm] }, '3m').ended).toEqual([
    'provider-failed build-7: recovered',
  ]);
});

test('a new stage is progress, and a new message is not', () => {
  const lists = watch({ lab: [] });
  lists.run('35m', (minute) => {
    lists.lists.lab = [
      { id: 'moving', phase: 'provisioning', stage: minute < 20 ? 'copying' : 'booting' },
      { id: 'stuck', phase: 'provisioning', stage: 'copying', message: `try ${minute}` },
    ];
  });
  expect(lists.open).toEqual(['provisioning-stalled stuck']);
});

test('what goes against `wanted` is trouble, and what people stopped is not', () => {
  const lab = [
    { id: 'off', phase: 'stopped', wanted: 'up' },
    { id: 'lingers', phase: 'running', wanted: 'gone', kind: 'volume' },
    { id: 'vanished', phase: 'gone', wanted: 'up' },
    { id: 'paused', phase: 'suspended', wanted: 'stopped' },
    { id: 'backup', phase: 'finished', wanted: 'done', kind: 'job' },
  ];
  const { alerts } = watch({ lab }).run('31m');
  expect(alerts.map(({ summary }) => summary).sort()).toEqual([
    'Volume lingers is not as wanted: it stays running.',
    'off should be up, but lab says stopped.',
    'vanished has failed: lab says gone.',
  ]);
});

describe('links', () => {
  test.each([{ hostname: 'Build-7' }, { instanceId: 101 }])(
    'an orchestrator and a provider that share %o have one alert when the instance goes',
    (link) => {
      const lists = watch({ plan: [up('ci/0', link)], lab: [up('vm', link), up('other')] });
      const lost = { ...up('ci/0', link), phase: 'lost' };
      expect(lists.next({ plan: [lost], lab: [up('other')] }, '10m').open).toEqual([
        'instance-missing ci/0',
      ]);
      expect(lists.alert.summary).toBe('plan counts on ci/0 (vm), but lab no longer lists it.');
    },
  );

  test("a machine's heartbeats are a witness of its alert", () => {
    const lists = watch({ lab: [up('vm', { kind: 'droplet', hostname: 'build-7' })] });
    lists.agents.set('build-7', {});
    lists.run('3m').agents.clear();
    expect(lists.run('10m').open).toEqual(['agent-lost vm']);
    expect(lists.alert.evidence.map(({ source }) => source)).toEqual(['lab', 'heartbeats']);
  });

  test.each([[[]], [[up('node/1', { kind: 'hypervisor', name: 'pve1' })]]])(
    'guests that are lost together have one alert for their host, listed or not: %#',
    (hosts) => {
      const guests = [...'abcdefgh'].map((id, n) =>
        up(id, { hostname: id, host: n < 3 ? 'pve1' : 'pve2' }),
      );
      const lists = watch({ lab: [...hosts, ...guests] });
      for (const { id } of guests) lists.agents.set(id, {});
      lists.run('5m');
      for (const id of 'abc') lists.agents.delete(id);
      expect(lists.run('15m').open).toEqual(['host-down pve1']);
    },
  );
});

describe('a bad record', () => {
  test.each([
    ['text', 'record 2: write an object with an `id` and a `phase`'],
    [{ name: 'b', phase: 'running' }, 'record 2 (b): `id` is missing (write text'],
    [{ id: 'b' }, 'record 2 (id b): `phase` is missing (write one of spare,'],
    [{ id: 'b', phase: 'fine' }, 'record 2 (id b): `phase` is wrong (write one of spare,'],
    [up('b', { wanted: 'on' }), '`wanted` is wrong (write one of up, done, stopped, gone)'],
    [up('b', { labels: { team: ['ci'] } }), '`labels.team` is wrong (write text)'],
    [up('b', { kind: 'source' }), '`kind` is wrong (write a noun'],
    [up('b', { parent: 'b' }), '`parent` or `host` leads in a circle'],
  ])('%j is named, also when replayed, and is not well', (bad, text) => {
    const data = [up('a'), bad];
    const reading = readingOf(data);
    expect(reading.coverage.badRecords).toEqual([expect.stringContaining(text)]);
    const running = reading.observed.filter(({ phase, flaw }) => phase === 'running' && !flaw);
    expect(running.map(({ name }) => name)).toEqual(['a']);
    expect(readingOf(JSON.parse(JSON.stringify(chosenFields(custom, data))))).toEqual(reading);
  });

  test.each([
    [[up('b', { labels: 'ci' })]],
    [[{ name: 'b', phase: 'running' }]],
    [[up('b'), up('b')]],
    [[{ id: 'b', phase: 'fine' }]],
  ])('%j ends no alert, and people hear of it until it is mended', (bad) => {
    const lists = watch({ lab: [up('a'), { id: 'b', phase: 'failed' }] }).run('2m');
    lists.next({ lab: [{ id: 'a', phase: 'failed' }, ...bad] }, '10m');
    expect(lists.open).toEqual([
      'component-down its list of records',
      'provider-failed a',
      'provider-failed b',
    ]);
    expect(lists.named('lab')[0].message).toMatch(/^\d bad records?: record 2 \(/);
    expect(lists.next({ lab: [up('a'), up('b')] }, '4m').open).toEqual([]);
  });

  test('closes no circle with the parent that it had before', () => {
    const lists = watch({ lab: [up('a', { parent: 'b' }), up('b')] });
    lists.next({ lab: [{ id: 'a' }, { id: 'b', phase: 'failed', parent: 'a' }] }, '2m');
    expect(lists.open).toEqual(['provider-failed b']);
  });

  test('in a chain of any length is one that is too deep, and only the first are named', () => {
    const chain = Array.from({ length: 5000 }, (_, n) => up(n, { parent: n + 1 }));
    const { coverage } = readingOf(chain);
    expect([coverage.malformed, coverage.badRecords.length]).toEqual([5000 - 17, 100]);
  });

  test('is no trouble if it is excluded', () => {
    const reading = readingOf([up('a'), { id: 'tmp-1' }, up('tmp-2')], { exclude: ['tmp-*'] });
    expect(reading.observed.map(({ name }) => name)).toEqual(['a']);
  });
});

test.each(['vm', 'volume'])('a list of %s that is empty for one poll loses nothing', (kind) => {
  const lab = [{ id: 'a', kind, phase: 'failed' }];
  const lists = watch({ lab }).run('11m').next({ lab: [] }, '0s');
  expect(lists.named('a')).toHaveLength(1);
  expect(lists.next({ lab }, '5m').alerts).toMatchObject([{ resolvedAt: null }]);
});

test('an orchestrator may end its last record by listing it as gone', () => {
  const lists = watch({ plan: [up('a')] }).next({ plan: [{ id: 'a', phase: 'gone' }] }, '0s');
  expect([lists.next({ plan: [] }, '5m').named('a'), lists.alerts]).toEqual([[], []]);
});

test('a message loses its colour codes', () => {
  const { observed } = readingOf([up('a', { message: '\u001B[31mno space\u001B[0m' })]);
  expect(observed[0].message).toBe('no space');
});

test('only chosen fields are kept, and null or empty ones are as good as none', () => {
  const raw = { id: 7, phase: 'Running', name: null, kind: '', wanted: '', password: 'hunter2' };
  const kept = chosenFields(custom, [{ ...raw, labels: { team: 'ci', api_token: 'hunter2' } }]);
  expect(kept).toEqual([{ id: '7', phase: 'running', labels: { team: 'ci' } }]);
});
