// Makes the data directory that is asked: a fleet with open alerts, and its history.
import assert from 'node:assert/strict';
import { configSchema, policyOf } from '@stallwatch/app';
import { DAY, HOUR, MINUTE, SECOND, startOfDay, type Alert } from '@stallwatch/core';
import { listAlerts, openStore, pruneSnapshotsAndLog } from '@stallwatch/store';
import { numberOf } from '../query.ts';
import { defined, eventually } from '../support.ts';
import { baselineEvery, Filler } from './fill.ts';
import { BROKEN_EVERY, Recorder, SITE, SNAPSHOT_EVERY } from './recorder.ts';

/** Nothing polls or beats while the questions are asked, and that is not to be taken for an outage. */
export const SETTINGS = {
  sources: [],
  heartbeats: { silentAfter: '24h' },
  // The workload's own failures last two minutes. They are to be pending, and the broken machines to have the alerts.
  rules: { 'provider-failed': { after: '4m' } },
};

const FOLDED = 4 * SNAPSHOT_EVERY;

export interface Past {
  /** The instant that is worst for us: just before a snapshot, and before a new baseline. */
  at: number;
  /** Open then and now. */
  open: Alert;
  ended: Alert;
  rows: Record<string, number>;
}

export async function makePast(options: {
  dataDir: string;
  machines: number;
  days: number;
  seed: number;
}): Promise<Past> {
  const { machines, days, seed } = options;
  const db = await openStore(options);
  const origin = startOfDay(Date.now() - days * DAY);
  const end = startOfDay(Date.now() - (days * DAY) / 2) + baselineEvery(machines) - MINUTE;
  const start = end - FOLDED;
  const policy = policyOf({ ...configSchema.parse(SETTINGS), dataDir: '' }, SITE);
  const recorder = new Recorder(db, { machines, seed, policy, origin });
  await recorder.discover(start);
  recorder.breakSome();
  await recorder.run(start, start + FOLDED / 2);
  const alerts = recorder.state.engine.openAlerts();
  for (const [n, { id }] of alerts.slice(0, Math.ceil(alerts.length / 25)).entries()) {
    const who = { author: 'sam', comment: 'New disks' };
    const times = { startsAt: start, endsAt: Date.now() + DAY };
    const silence = {
      id: `silence${n}`,
      match: { name: `node-${n}` },
      alerts: [],
      ...times,
      ...who,
    };
    await recorder.log({ type: 'acknowledged', alert: id, ...who }, start + FOLDED / 2);
    await recorder.log({ type: 'silenced', silence }, start + FOLDED / 2);
  }
  recorder.mendSome();
  await recorder.run(start + FOLDED / 2, end);

  const [ended] = (await listAlerts(db, { state: 'ended', limit: 1 })).items;
  const restart = Math.floor(Date.now() / SECOND) * SECOND - SNAPSHOT_EVERY;
  const gaps = [
    { from: origin, to: start },
    { from: end, to: restart },
  ];
  const filler = new Filler(db, { machines, origin, gaps });
  await filler.history();
  await filler.deployments();
  await filler.log();
  await filler.alerts();

  await recorder.restart(restart);
  await recorder.run(restart, restart + MINUTE);
  await recorder.run(restart + MINUTE, restart + SNAPSHOT_EVERY, 12 * HOUR);
  await pruneSnapshotsAndLog(db, Date.now());
  await eventually(600, async () =>
    assert.deepEqual(await db.query('SELECT 1 FROM system.merges'), []),
  );

  const open = recorder.state.engine.openAlerts();
  assert.ok(open.length >= machines / BROKEN_EVERY, `Only ${open.length} alerts are open.`);
  const rows: Past['rows'] = { openAlerts: open.length };
  for (const table of ['history', 'alerts', 'attempts', 'stages', 'events'])
    rows[table] = await numberOf(db, `SELECT count() FROM stored_${table}`);
  await db.close();
  const first = open.find(({ openedAt }) => Date.parse(openedAt) < end - FOLDED / 2);
  return { at: end - SECOND, open: defined(first), ended: defined(ended), rows };
}
