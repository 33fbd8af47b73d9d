import { catchUp } from '@stallwatch/app';
import { iso, MINUTE, PollWriter, Writer } from '@stallwatch/core';
import { EmbeddedLog } from '@stallwatch/log';
import { rebuildProjection } from '@stallwatch/projector';
import { VENDORS } from '@stallwatch/sources';
import { logTable, openStore } from '@stallwatch/store';
import { expect, onTestFinished, test } from 'vitest';
import { scratchDirectory } from '../servers/process.ts';
import { silent } from '../support/product.ts';
import { START } from '../support/scenario.ts';

/** Each poll gives every machine the poll's number as its status, and lists one machine fewer. */
function polls(site, machines, count) {
  const poller = { source: 'maas', system: 'maas', witness: 'provider', startedAt: 0 };
  const writer = new PollWriter(new Writer(site, 'collector'), poller);
  const rest = { unknown: [], excluded: [], coverage: { unread: [], malformed: 0 } };
  return Array.from({ length: count }, (_, poll) => {
    const observed = Array.from({ length: machines - poll }, (_, n) => ({
      id: `maas/machine/${n}`,
      kind: 'machine',
      name: `m${n}`,
      phase: 'spare',
      status: String(poll),
    }));
    return writer.read(
      { observed, ...rest },
      { at: START + poll * MINUTE, tookMs: 0, nextInMs: 0 },
    );
  });
}

test('a busy site gets a baseline within the day, across a restart, and every instant is still right', async () => {
  const scratch = scratchDirectory();
  const db = await openStore({ dataDir: scratch.path });
  onTestFinished(() => db.close().then(scratch.remove));
  const log = new EmbeddedLog(logTable(db), silent);
  const busy = polls('busy', 4000, 28);
  for (const events of [[...polls('quiet', 3, 1), ...busy.slice(0, 10)], busy.slice(10)]) {
    await log.append(events.flat());
    await catchUp({ db, log }, console);
  }

  async function verify() {
    expect(
      await db.query(
        `SELECT DISTINCT site, at FROM status_history WHERE change = 'baseline' ORDER BY ALL`,
      ),
    ).toEqual([{ site: 'busy', at: iso(START + 25 * MINUTE) }]);
    for (const poll of [24, 25, 27]) {
      const time = iso(START + poll * MINUTE).slice(0, 19);
      expect(
        await db.query(`SELECT site, status, count() AS n FROM status_at(time = '${time}')
          WHERE kind = 'machine' GROUP BY ALL ORDER BY ALL`),
      ).toEqual([
        { site: 'busy', status: String(poll), n: 4000 - poll },
        { site: 'quiet', status: '0', n: 3 },
      ]);
    }
  }
  await verify();
  await rebuildProjection(db, { vendors: VENDORS, logger: console });
  await verify();
});
