import { DAY, isAmiss } from '@stallwatch/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';

/**
 * Shows that no single change to a healthy fleet stays silent. `healthy(size)` gives a `Scenario`. Each of
 * `changes` has a `name`, `apply(s, pick)`, which changes the thing that `pick` takes from a list, and, if no alert
 * is due, the table's `asWanted`.
 */
export function holdEachChange(healthy, changes) {
  const seed = Number(process.env.SEED ?? 1);
  const cases = changes.map((change) => [change.name, change]);
  test.each(cases)(`%s, held, has an alert unless it is as wanted (SEED=${seed})`, (_, change) => {
    const holds = fc.property(fc.integer({ min: 2, max: 5 }), fc.nat(), (size, choice) => {
      const s = healthy(size).run('1m');
      expect(amissIn(s)).toEqual([]);
      change.apply(s, (things) => things[choice % things.length]);
      // Erasing disks has a day, which is the longest that any rule allows.
      s.run('2m').now += DAY;
      s.run('3m');
      if (change.asWanted) expect([s.alerts, amissIn(s)]).toEqual([[], []]);
      else expect([s.open.length > 0, unaccountedIn(s)]).toEqual([true, []]);
    });
    fc.assert(holds, { seed, numRuns: 2, endOnFailure: true });
  });
}

const amissIn = (s) => [...s.fold.site.all()].filter(isAmiss);

/** The records that are not well, and that no open alert is about or lists. */
export function unaccountedIn(s) {
  const { site } = s.fold;
  const open = s.alerts.filter(({ resolvedAt }) => !resolvedAt);
  const names = new Set(open.flatMap(({ affected }) => affected));
  const subjects = new Set(
    open
      .flatMap(({ subject, evidence }) => [subject, ...evidence])
      .map(({ id }) => site.get(id)?.subject),
  );
  const isTold = (record) =>
    subjects.has(record.subject) ||
    site.records(record.subject).some(({ name }) => names.has(name));
  // An application is not well whenever one of its units is not.
  const isToldByPart = ({ id }) => site.dependents(id, 'replica').some(isTold);
  return amissIn(s)
    .filter((record) => !isTold(record) && !isToldByPart(record))
    .map(({ id, status }) => `${id} ${status}`);
}
