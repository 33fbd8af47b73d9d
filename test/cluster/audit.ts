import { readEvent, project, Site } from '@stallwatch/core';
import { Engine } from '@stallwatch/rules';
import { VENDORS } from '@stallwatch/sources';
import { expect } from 'vitest';
import { hostOf } from './estate.ts';

const SQL = {
  status: `SELECT concatWithSeparator(' ', site, id, phase, status, subject, toString(toUnixTimestamp64Milli(since))) AS line FROM status`,
  history: `SELECT concatWithSeparator(' ', site, id, toString(intDiv(version, 2)), change, phase, status, subject) AS line FROM status_history WHERE change != 'baseline'`,
  alerts: 'SELECT body AS line FROM alerts',
};

const byId = (a, b) => (a.id < b.id ? -1 : 1);

/** Folds a log's records in memory, in one go: what the tables should hold had nothing gone wrong. */
function undisturbed(records) {
  const sites = new Map();
  const history = [];
  const alerts = new Map();
  for (const { offset, body } of records) {
    const event = readEvent(body);
    const site = sites.get(event.site)?.site ?? new Site(event.site, VENDORS);
    const engine = sites.get(event.site)?.engine ?? new Engine(site);
    sites.set(event.site, { site, engine });
    const step = project(site, event);
    if (!step) continue;
    for (const { alert } of engine.react(step))
      alerts.set(alert.id, JSON.parse(JSON.stringify(alert)));
    for (const { before, after } of step.changes) {
      const { id, phase, status, subject } = after ?? before;
      history.push(
        [
          site.name,
          id,
          offset,
          before ? (after ? 'changed' : 'removed') : 'added',
          phase,
          status,
          subject,
        ].join(' '),
      );
    }
  }
  const status = [...sites.values()].flatMap(({ site }) =>
    [...site.all()].map(({ id, phase, status, subject, since }) =>
      [site.name, id, phase, status, subject, since].join(' '),
    ),
  );
  return {
    status: status.sort(),
    history: history.sort(),
    alerts: [...alerts.values()].sort(byId),
  };
}

/** Checks the tables against an undisturbed replay of the log, and against the estate's own lists. */
export async function audit({ product, estate, records }) {
  const lines = async (sql) => (await product.json('sql', sql)).map(({ line }) => line).sort();
  const expected = undisturbed(records);
  expect(expected.history.length).toBeGreaterThan(1200);
  expect(await lines(SQL.status)).toEqual(expected.status);
  expect(await lines(SQL.history)).toEqual(expected.history);
  const alerts = (await lines(SQL.alerts)).map((body) => JSON.parse(body)).sort(byId);
  expect(alerts).toEqual(expected.alerts);

  expect(alerts.map((alert) => [hostOf(alert), alert.rule, alert.endReason]).sort()).toEqual(
    estate.broken
      .map((host) => [host, 'provider-failed', estate.mended.has(host) ? 'recovered' : null])
      .sort(),
  );
  const stored = new Set(await lines(`SELECT name AS line FROM status WHERE witness = 'agent'`));
  expect(estate.acknowledged.size).toBeGreaterThan(10);
  expect([...estate.acknowledged].filter((host) => !stored.has(host))).toEqual([]);
}
