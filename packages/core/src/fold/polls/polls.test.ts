import { expect, test } from 'vitest';
import { PollWriter, project, Site, Writer } from '../../index.ts';

const machine = (name, status = 'Deployed') => ({
  id: `maas/machine/${name}`,
  role: 'machine',
  kind: 'machine',
  layer: 'instance',
  name,
  phase: 'running',
  status,
  message: 'x'.repeat(1000),
});

function collector(id, startedAt) {
  const writer = new PollWriter(new Writer('default', id), {
    source: 'maas',
    system: 'maas',
    witness: 'provider',
    startedAt,
  });
  const poll = (at, observed, more = {}) =>
    writer.read(
      {
        observed,
        unknown: [],
        excluded: [],
        incomplete: false,
        coverage: { unread: [], malformed: 0 },
        ...more,
      },
      { at, tookMs: 0, nextInMs: 60 },
    );
  return Object.assign(poll, {
    startAfresh: () => writer.startAfresh(),
    resend: (ignored) => writer.resend(ignored),
  });
}

function fold(...batches) {
  const site = new Site('default', new Map());
  for (const event of batches.flat()) project(site, event);
  return [...site.all()]
    .filter(({ kind }) => kind === 'machine')
    .map(({ name, status }) => `${name} ${status}`)
    .sort();
}

const many = (status) => Array.from({ length: 1000 }, (_, n) => machine(`m${n}`, status));

test('a poll that finds no change carries no record, until a full one is due', () => {
  const poll = collector('a', 0);
  const sizes = Array.from(
    { length: 62 },
    (_, n) => poll(n * 60_000, [machine('a')])[0].observed.length,
  );
  expect(sizes).toEqual([1, ...Array(59).fill(0), 1, 0]);
});

test('a large poll spans many events, and takes effect only at the last', () => {
  const events = collector('a', 0)(0, many('Deployed'));
  expect(events.length).toBeGreaterThan(3);
  expect(fold(events.slice(0, -1))).toEqual([]);
  expect(fold(events.slice(1))).toEqual([]);
  expect(fold(events)).toHaveLength(1000);
});

test('a collector that is killed in mid-poll leaves the state as it was, for the next to put right', () => {
  const [killed, next] = [collector('a', 0), collector('b', 100)];
  const before = [
    killed(0, [machine('kept'), machine('deleted')]),
    killed(60, many('Ready')).slice(0, -1),
  ];
  expect(fold(...before)).toEqual(['deleted Deployed', 'kept Deployed']);
  expect(fold(...before, next(120, [machine('kept')]))).toEqual(['kept Deployed']);
});

test('differences that follow a lost poll are ignored, and a full poll mends that', () => {
  const poll = collector('a', 0);
  const first = poll(0, [machine('a')]);
  poll(60, [machine('a'), machine('lost')]);
  const after = poll(120, [machine('a', 'Ready'), machine('lost')]);
  expect(fold(first, after)).toEqual(['a Deployed']);
  poll.startAfresh();
  expect(fold(first, after, poll(180, [machine('a', 'Ready'), machine('lost')]))).toEqual([
    'a Ready',
    'lost Deployed',
  ]);
});

test('of two collectors that overlap, the newer is believed, even over a full poll from the older', () => {
  const [old, young] = [collector('a', 0), collector('b', 50)];
  const overlap = [
    old(0, [machine('a'), machine('b')]),
    young(60, [machine('a', 'Ready')]),
    old(61, [machine('a', 'stale'), machine('b', 'stale')]),
  ];
  old.startAfresh();
  overlap.push(old(62, [machine('a', 'stale'), machine('b', 'stale')]));
  expect(fold(...overlap)).toEqual(['a Ready']);
  expect(fold(...overlap, young(120, [machine('a', 'Ready'), machine('c')]))).toEqual([
    'a Ready',
    'c Deployed',
  ]);
});

test('the older collector takes over again when the newer has gone', () => {
  const [old, young] = [collector('a', 0), collector('b', 50)];
  expect(fold(young(60, [machine('a')]), old(500, [machine('b')]))).toEqual(['b Deployed']);
});

test('what was deleted in a part that a new collector could not read goes once it can', () => {
  const [old, young] = [collector('a', 0), collector('b', 50)];
  const inModel = (name) => ({ ...machine(name), scope: 'model' });
  const blind = [
    old(0, [inModel('a'), inModel('b')]),
    young(60, [], {
      coverage: { unread: [{ name: 'm', scope: 'model', error: 'no' }], malformed: 0 },
    }),
  ];
  expect(fold(...blind)).toEqual(['a Deployed', 'b Deployed']);
  expect(fold(...blind, young(120, [inModel('a')]))).toEqual(['a Deployed']);
});

test('a poll that is out of step is answered with the last one in full, once', () => {
  const poll = collector('a', 0);
  const site = new Site('default', new Map());
  const apply = (events) => events.map((event) => project(site, event)).at(-1);
  apply(poll(0, [machine('a')]));
  poll(60, [machine('a', 'Failed deployment')]);
  const { event, outOfStep } = apply(poll(120, [machine('a', 'Failed deployment')]));
  expect(outOfStep).toBe(true);
  expect(poll.resend({ writer: 'another', seq: event.seq })).toEqual([]);
  expect(apply(poll.resend(event)).changes[0].after.status).toBe('Failed deployment');
  expect(poll.resend(event)).toEqual([]);
});

test("a new record did not begin before the last poll that lacked it, whatever its vendor's clock says", () => {
  const poll = collector('a', 0);
  const site = new Site('default', new Map());
  for (const event of [...poll(50_000, []), ...poll(60_000, [{ ...machine('a'), since: 1 }])])
    project(site, event);
  expect(site.get('maas/machine/a').since).toBe(50_000);
});
