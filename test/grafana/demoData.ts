import { catchUp } from '@stallwatch/app';
import { Writer } from '@stallwatch/core';
import { EmbeddedLog } from '@stallwatch/log';
import { Fold } from '@stallwatch/rules';
import { churn, DEMO_SETTINGS, stageIncidents } from '@stallwatch/simulator';
import { VENDORS } from '@stallwatch/sources';
import { logTable, openStore } from '@stallwatch/store';
import { silent } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';

/** The demo's first 110 seconds from `start`, with MAAS down from the 61st to the 74th. */
export function playDemo(start, each = () => {}) {
  const s = new Scenario(DEMO_SETTINGS, { fresh: true });
  s.now = start;
  const checks = new Map();
  const cues = stageIncidents(s, checks);
  for (let second = 1; second <= 110; second++) {
    s.now += 1000;
    churn(s, second);
    for (const cue of cues) if (cue.second === second) cue.act();
    s.agents = new Map([...checks].map(([host, some]) => [host, { checks: some }]));
    s.outages = new Map(second > 60 && second < 75 ? [['maas', 'connect ECONNREFUSED']] : []);
    each(s, second);
    s.poll();
  }
  return s;
}

/** A store that holds a scenario's events, and the alerts that the alerter would have logged. */
export async function storeOf(s, settings) {
  const db = await openStore(settings);
  const log = new EmbeddedLog(logTable(db), silent);
  const fold = new Fold('default', VENDORS);
  const writer = new Writer('default', 'alerter');
  await log.append(
    s.events.flatMap((event) => [
      event,
      ...fold.apply(event).map((change) => writer.stamp({ type: 'alert', ...change }, event.at)),
    ]),
  );
  await catchUp({ db, log }, console);
  return db;
}
