import { UserError } from '@stallwatch/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { aligned, boxed, check, jujuStatus, TABLE_MANGLINGS } from './support.ts';

const uuid = (n) => `1ad50344-cd52-4f44-af06-2bcc4ec4782${n}`;
const many = (lines, pattern) => lines.filter((line) => pattern.test(line)).length;
const POD_ENDINGS = ['46lkv', 'qhgb8', 'x2x4b', 'k5d8j', 'rx4vm'];

/** A box shows a cut at either end by a border or a heading that is not there. */
const isOpenBox = (heading) => (lines) =>
  many(lines, /^\|/) > 0 && (many(lines, heading) === 0 || !lines.at(-1).startsWith('+'));

/**
 * For each vendor: how it prints things that are well or not, which of its lines show trouble, and
 * whether the lines that are left show that others are missing.
 */
const VENDORS = {
  juju: {
    print: (wells) => jujuStatus({ db: wells.map((isWell) => (isWell ? 'active' : 'blocked')) }),
    trouble: /blocked/,
    showsGap(lines, all) {
      const units = lines.flatMap((line) => /^db\/(\d)/.exec(line)?.[1] ?? []);
      if (units.some((n) => many(lines, new RegExp(`^${n} +started`)) === 0)) return true;
      if (many(lines, /^db /) > 0) return units.length < all;
      return units.length > 0 || (many(lines, /^Model/) > 0 && many(lines, /started/) === 0);
    },
  },
  nomad: {
    print: (wells) =>
      [
        'ID       = web\nType     = service\nPriority = 50\nStatus   = running',
        `Summary\n${aligned([
          ['Task Group', 'Queued', 'Starting', 'Running', 'Failed', 'Complete', 'Lost'],
          [
            'app',
            '0',
            ...[false, true].map((is) => `${wells.filter((one) => one === is).length}`),
            '0',
            '0',
            '0',
          ],
        ])}`,
        `Allocations\n${aligned([
          ['ID', 'Node ID', 'Task Group', 'Version', 'Desired', 'Status', 'Created', 'Modified'],
          ...wells.map((isWell, n) => [
            ...[`e1b5730${n}`, '1b4d3209', 'app', '0', 'run'],
            ...[isWell ? 'running' : 'pending', '2h ago', '2h ago'],
          ]),
        ])}`,
      ].join('\n\n'),
    trouble: /pending/,
    showsGap: (lines, all) => many(lines, /^app /) > 0 && many(lines, /^e1b/) < all,
  },
  kubernetes: {
    print: (wells) =>
      [
        aligned([
          ['NAME', 'READY', 'UP-TO-DATE', 'AVAILABLE', 'AGE'],
          ['web', `${wells.length}/${wells.length}`, `${wells.length}`, `${wells.length}`, '9d'],
        ]),
        aligned([
          ['NAME', 'READY', 'STATUS', 'RESTARTS', 'AGE'],
          ...wells.map((isWell, n) => [
            `web-764946dd4b-${POD_ENDINGS[n]}`,
            ...(isWell ? ['1/1', 'Running', '0', '9d'] : ['0/1', 'CrashLoopBackOff', '7', '9d']),
          ]),
        ]),
      ].join('\n\n'),
    trouble: /CrashLoop/,
    showsGap: (lines, all) =>
      many(lines, /^web /) > 0 && many(lines, /RESTARTS|^web-/) > 0 && many(lines, /^web-/) < all,
  },
  maas: {
    print: (wells) =>
      aligned([
        ['HOSTNAME', 'POWER', 'STATUS'],
        ...wells.map((isWell, n) => [
          `metal-${n}`,
          'on',
          isWell ? 'Deployed' : 'Failed deployment',
        ]),
      ]),
    trouble: /Failed/,
    showsGap: (lines) => many(lines, /^HOSTNAME/) > 0 && many(lines, /^metal/) === 0,
  },
  openstack: {
    print: (wells) =>
      boxed([
        ['ID', 'Name', 'Status', 'Networks'],
        ...wells.map((isWell, n) => [
          uuid(n),
          `vm-${n}`,
          isWell ? 'ACTIVE' : 'ERROR',
          'a=192.0.2.1',
        ]),
      ]),
    trouble: /ERROR/,
    showsGap: isOpenBox(/Networks/),
  },
  services: {
    print: (wells) =>
      boxed([
        ['ID', 'Binary', 'Host', 'Status', 'State'],
        ...wells.map((isWell, n) => [
          `${n}`,
          'nova-compute',
          `c${n}`,
          'enabled',
          isWell ? 'up' : 'down',
        ]),
      ]),
    trouble: /down/,
    showsGap: isOpenBox(/Binary/),
  },
  ironic: {
    print: (wells) =>
      boxed([
        ['UUID', 'Name', 'Instance UUID', 'Power State', 'Provisioning State', 'Maintenance'],
        ...wells.map((isWell, n) => [
          ...[
            uuid(n),
            `node-${n}`,
            'None',
            'power on',
            isWell ? 'active' : 'deploy failed',
            'False',
          ],
        ]),
      ]),
    trouble: /failed/,
    showsGap: isOpenBox(/Maintenance/),
  },
};

const MARKS = ['...', '[snip]', '(…)', '<output truncated>', '... 12 more ...', '--More--'];
/** So that there is always something to call well. */
const BESIDE = JSON.stringify([{ system_id: 'abc123', hostname: 'spare', status: 4 }]);

const resultOf = (text) =>
  check(text).then(
    ({ result }) => result,
    (error) => (error instanceof UserError ? 'refused' : Promise.reject(error)),
  );

test.each(Object.entries(VENDORS))(
  '%s: a table of an unwell fleet that shows a cut gets no all-clear',
  async (_, { print, trouble, showsGap }) => {
    expect(await resultOf(`${BESIDE}\n\n${print([true, true, true])}`)).toBe('clear');
    let hidden = 0;
    await fc.assert(
      fc.asyncProperty(
        fc.record({
          size: fc.integer({ min: 1, max: 5 }),
          unwell: fc.nat(),
          ends: fc.tuple(fc.nat(), fc.nat()),
          where: fc.constantFrom('end', 'end', 'start', 'middle'),
          mark: fc.option(fc.constantFrom(...MARKS), { freq: 2 }),
          how: fc.constantFrom('as it is', 'in a fence amid prose', 'quoted', 'double spaced'),
        }),
        async ({ size, unwell, ends, where, mark, how }) => {
          const wells = Array.from({ length: size }, (_, n) => n !== unwell % size);
          const lines = print(wells).split('\n');
          const [a, b] = ends.map((end) => end % lines.length).sort((x, y) => x - y);
          const [from, to] = { end: [b, Infinity], start: [0, a + 1], middle: [a, b + 1] }[where];
          const left = lines.toSpliced(from, to - from);
          const showsTrouble = many(left, trouble) > 0;
          fc.pre(showsTrouble || mark !== null || showsGap(left, size));
          hidden += Number(!showsTrouble && mark === null);
          const text = left.toSpliced(from, 0, ...(mark ? [mark] : [])).join('\n');
          expect(await resultOf(TABLE_MANGLINGS[how](`${BESIDE}\n\n${text}`)), text).not.toBe(
            'clear',
          );
        },
      ),
      { seed: Number(process.env.SEED ?? 20270102), numRuns: 40 },
    );
    expect(hidden).toBeGreaterThan(0);
  },
);
