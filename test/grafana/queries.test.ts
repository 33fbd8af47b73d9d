import { groupBy, iso } from '@stallwatch/core';
import { listStatus, rejectedRow, stageDurations } from '@stallwatch/store';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { FILES } from '../../infra/grafana/src/index.ts';
import { engines } from '../servers/stores.ts';
import { playDemo, storeOf } from './demoData.ts';
import { expand, fieldType } from './plugin.ts';

// The plugin's macros give times in the server's zone, which need not be UTC.
process.env.TZ = 'America/Denver';

/** Midnight falls within the demo, and with it a baseline of every record. */
const START = Date.parse('2026-12-01T23:59:30Z');
const second = (n) => START + n * 1000;
const ODD = `it's "odd" \\' $__toTime \${site} <b>é</b> \\`;

const demo = playDemo(START, (s, now) => {
  if (now === 1) s.maas.add(ODD);
  if (now !== 12) return;
  const { id } = s.alerts.find(({ subject }) => subject.name === 'prod/3');
  const notification = { id: 'n', kind: 'opened', alerts: [id] };
  s.send({ type: 'notification-sent', ...notification, receiver: 'ops' });
  s.send({ type: 'notification-refused', ...notification, receiver: 'audit', error: '410' });
  s.send({ type: 'acknowledged', alert: id, author: 'tester', comment: '<a href="/">mine</a>' });
});

const QUERIES = Object.entries(FILES).flatMap(([file, text]) => {
  const { panels, templating, annotations } = JSON.parse(text);
  const query = (name, type, { rawSql, format }) => ({
    name: `${file.replace('.json', '')}: ${name}`,
    type,
    sql: rawSql,
    format,
  });
  return [
    ...panels.flatMap(({ title, type, targets }) => targets.map((one) => query(title, type, one))),
    ...(annotations.list ?? []).map((one) =>
      query(`${one.name} (annotation)`, 'annotation', one.target),
    ),
    ...templating.list
      .filter(({ type }) => type === 'query')
      .map((one) => query(`$${one.name}`, 'variable', { rawSql: one.query })),
  ].map((one) => ({ ...one, declared: templating.list.map(({ name }) => name) }));
});

describe.each(engines())('on %s', (_, start) => {
  let backend, db;
  beforeAll(async () => {
    backend = await start();
    db = await storeOf(demo, backend.settings);
    const [table, row] = rejectedRow(
      { epoch: 0, offset: 1e6 },
      { site: '', reason: 'not JSON', body: '{' },
      second(9),
    );
    await db.insert(table, [row]);
    expect(await db.query('SELECT timezone() AS zone')).toEqual([{ zone: process.env.TZ }]);
  });
  afterAll(() => db.close().then(backend.stop));

  const idOf = (name) =>
    `default:${demo.named(name).find(({ witness }) => witness === 'provider').id}`;

  function sqlOf(name, { from = 0, to = 110, ...given } = {}) {
    const { sql, declared } = QUERIES.find((query) => query.name === name);
    const values = { site: '*', search: '', machine: idOf('cedar'), by: 'source', ...given };
    const variables = Object.fromEntries(declared.map((one) => [one, values[one]]));
    return expand(sql, { from: second(from), to: second(to), variables });
  }

  /** `explore` has `readonly = 1`, as Grafana's user does. */
  async function rowsOf(name, options) {
    const { columns, rows } = await db.explore(sqlOf(name, options));
    return rows.map((row) => Object.fromEntries(columns.map((column, n) => [column, row[n]])));
  }
  const valueOf = async (name, options) => Object.values((await rowsOf(name, options))[0])[0];

  /** The columns that each kind of query must give, as `name:type`. */
  const SHAPES = {
    stat: /^\w+:number$/,
    table: /^([\w ]+:(string|number|time),?)+$/,
    timeseries: /^time:time,series:string,\w+:number$/,
    'state-timeline': /^time:time,lane:string,phase:string$/,
    annotation: /^time:time,(timeEnd:time,title:string,)?text:string(,tags:string)?$/,
    variable: /^value:string,label:string$/,
  };

  describe.each(QUERIES)('$name', ({ name, type, sql, format }) => {
    test('gives rows, in the shape that Grafana needs', async () => {
      const described = await db.explore(`DESCRIBE (${sqlOf(name)})`);
      expect(described.rows.map(([column, as]) => `${column}:${fieldType(as)}`).join()).toMatch(
        SHAPES[type],
      );
      if (type !== 'variable') expect(format).toBe(type === 'timeseries' ? 0 : 1);

      const rows = await rowsOf(name, { to: 48 });
      expect(rows.length).toBeGreaterThan(0);
      if (type === 'stat') expect(rows).toHaveLength(1);
      const times = rows.flatMap(({ time }) => time ?? []);
      expect(times).toEqual(times.toSorted());
      expect(sql).not.toContain('stored_');
    });

    test('takes any value of a variable as text', async () => {
      const variables = { site: ODD, search: ODD, machine: ODD, by: ODD };
      const [odd, unknown] = [
        await rowsOf(name, variables),
        await rowsOf(name, { site: 'elsewhere' }),
      ];
      expect(odd).toEqual(unknown);
    });
  });

  describe('the fleet overview', () => {
    test('counts a machine once, however many witnesses it has, at the end of the range', async () => {
      // anchor, alder, birch, elm, cedar, hazel, ivy, juniper, the odd one, two runners and a Nomad node.
      expect(await valueOf('fleet: Machines', { to: 5 })).toBe(12);
      expect(await valueOf('fleet: Failed or lost', { to: 3 })).toBe(0);
      expect(await valueOf('fleet: Failed or lost', { to: 5 })).toBe(1);
      expect(await valueOf('fleet: Open alerts')).toBe(demo.open.length);
      expect(await valueOf('fleet: Open alerts', { site: 'default' })).toBe(demo.open.length);
      expect(await valueOf('fleet: Open alerts', { site: 'elsewhere' })).toBe(0);
    });

    test.each([
      ['orchestrator', 0],
      ['provider', 0],
      ['provider', 20],
      ['orchestrator', 35],
    ])("draws the %ss' phases as `status --at` has them, from second %i", async (witness, from) => {
      const rows = await rowsOf(`fleet: Machines as the ${witness}s see them`, { from });
      for (const at of [36, 52, 110].map(second)) {
        const drawn = new Map(
          rows.filter(({ time }) => Date.parse(time) <= at).map((row) => [row.series, row.total]),
        );
        const { items } = await listStatus(db, { at, kind: 'machine', limit: 1000 });
        const truth = groupBy(
          items.filter((item) => item.witness === witness),
          ({ phase }) => phase,
        );
        expect(new Map([...drawn].filter(([, total]) => total !== 0))).toEqual(
          new Map([...truth].map(([phase, some]) => [phase, some.length])),
        );
      }
    });
  });

  describe('stalls and disagreements', () => {
    test('lists the alerts that were open', async () => {
      const open = async (to) =>
        (await rowsOf('stalls: Open alerts', { to }))
          .map((row) => `${row.Rule} ${row.Subject}`)
          .sort();
      expect(await open(110)).toEqual(demo.open);
      expect(await open(8)).toEqual(['provider-failed prod/3']);
    });

    test('counts open alerts over time, with those from before the range', async () => {
      const rows = await rowsOf('stalls: Open alerts over time', { from: 40 });
      for (const at of [40, 58, 110].map((n) => iso(second(n)))) {
        const open = demo.alerts.filter(
          (alert) =>
            alert.severity === 'critical' && alert.openedAt <= at && !(alert.resolvedAt <= at),
        );
        const drawn = rows.findLast(
          (row) => row.series === 'critical' && Date.parse(row.time) <= Date.parse(at),
        );
        expect(drawn.total).toBe(open.length);
      }
    });

    test('puts witnesses that disagree side by side', async () => {
      expect(await rowsOf('stalls: Witnesses that disagree', { to: 3 })).toEqual([]);
      expect(await rowsOf('stalls: Witnesses that disagree', { to: 6 })).toEqual([
        {
          Machine: 'prod/3',
          Orchestrator: 'prod/3: pending',
          Provider: 'cedar: Failed deployment',
          Agent: '',
          'Unchanged for': 2,
        },
      ]);
    });

    test('gives times to detect and to recover, and none for what has not', async () => {
      const failed = async (to) =>
        (await rowsOf('stalls: By rule', { to })).find(({ Rule }) => Rule === 'provider-failed');
      expect(await failed(20)).toMatchObject({ Open: 1, 'To detect': 6, 'To retire': null });
      expect(await failed(60)).toMatchObject({ Open: 0, 'To recover': null, 'To retire': 49 });
    });
  });

  describe('one machine', () => {
    const story = async (options) =>
      (await rowsOf('machine: What each witness said', options)).map(
        ({ time, lane, phase }) => `${(Date.parse(time) - START) / 1000} ${lane} ${phase}`,
      );

    test('is found by any name, even after it has gone', async () => {
      const first = async (search) => (await rowsOf('machine: $machine', { search }))[0];
      expect(await first('CEDAR')).toEqual({ value: idOf('cedar'), label: 'cedar (maas)' });
      expect(await first(ODD)).toMatchObject({ value: idOf(ODD) });
      expect(await story({ machine: (await first('prod/3')).value })).toEqual(await story());
    });

    test('has a lane for each witness, which begins with the state before the range', async () => {
      expect(await story({ from: 10 })).toEqual([
        '10 juju: prod/3 provisioning',
        '10 maas: cedar failed',
        '50 juju: prod/3 gone',
        '50 maas: cedar spare',
      ]);
    });

    test('has its own alerts as regions, and what people wrote as text', async () => {
      expect(await rowsOf('machine: Alerts (annotation)')).toMatchObject([
        { time: iso(second(7)), timeEnd: iso(second(53)), title: 'provider-failed' },
      ]);
      expect(await rowsOf('machine: Acknowledgements (annotation)')).toMatchObject([
        { text: 'Acknowledged by tester: &lt;a href=&quot;/&quot;&gt;mine&lt;/a&gt;' },
      ]);
    });
  });

  test.each(['source', 'pool', 'zone', 'image'])(
    'durations by %s are those of `stallwatch durations`',
    async (by) => {
      const rows = await rowsOf('durations: Usual times', { by });
      expect(
        rows.map((row) => [row.Source, row.Group, row.Stage, row.Samples, row.p50, row.p95]),
      ).toEqual(
        (await stageDurations(db, { by })).map(
          ({ source, group, stage, samples, p50Seconds, p95Seconds }) => [
            source,
            by === 'source' ? source : group,
            stage,
            samples,
            p50Seconds,
            p95Seconds,
          ],
        ),
      );
    },
  );

  test('pipeline health shows an outage, a refusal, a bad entry and a log that has stopped', async () => {
    expect(await valueOf('pipeline: Sources not fully read', { to: 70 })).toBe(1);
    expect(await valueOf('pipeline: Sources not fully read')).toBe(0);
    expect(await rowsOf('pipeline: Polls')).toContainEqual(
      expect.objectContaining({
        Source: 'maas',
        Polls: 110,
        Failed: 14,
        'Last error': 'connect ECONNREFUSED',
      }),
    );
    expect(await valueOf('pipeline: Notifications refused')).toBe(1);
    expect(await valueOf('pipeline: Log entries set aside')).toBe(1);
    expect(await valueOf('pipeline: Age of the newest event', { to: 400 })).toBe(290);
    expect(await valueOf('pipeline: Age of the newest event', { from: 1000, to: 2000 })).toBe(1000);
  });
});
