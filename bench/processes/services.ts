// The product in embedded mode, without its pollers: their events are posted to a port of its own.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { configSchema, openBackend, runServices } from '@stallwatch/app';
import { sumBy } from '@stallwatch/core';
import { createLogger } from '@stallwatch/runtime';
import { serve } from '../worker.ts';

const GROWING = ['events', 'history', 'alerts', 'activity', 'polls', 'stages'];

let db;

async function mergedSize(table) {
  await db.command(`OPTIMIZE TABLE stored_${table} FINAL`);
  const [{ bytes }] = await db.query(
    `SELECT sum(bytes_on_disk) AS bytes FROM system.parts WHERE active AND table = 'stored_${table}'`,
  );
  return bytes;
}

serve({
  /** What a day like the window would add to the disk. This destroys the window's history. */
  async bytesPerDay({ startedAt, minutes }) {
    const [first, added] = [{}, {}];
    for (const table of GROWING) {
      const whole = await mergedSize(table);
      await db.command(`ALTER TABLE stored_${table} DELETE WHERE at >= ${startedAt / 1000}`);
      first[table] = await mergedSize(table);
      added[table] = ((whole - first[table]) / minutes) * 1440;
    }
    const [{ snapshot }] = await db.query(`SELECT max(bytes) AS snapshot FROM (
      SELECT sum(bytes_on_disk) AS bytes FROM system.parts
      WHERE active AND table = 'stored_snapshot_pieces' GROUP BY partition)`);
    // A day also has 24 full polls, a snapshot and, at this rate of change, 3 baselines.
    const periodic = 24 * first.events + snapshot + 3 * first.history;
    return sumBy(Object.values(added), Number) + periodic;
  },

  async start(settings) {
    const config = configSchema.parse(settings);
    const logger = createLogger('error');
    const backend = await openBackend(config, logger);
    db = backend.db;
    const inlet = createServer(async (request, response) => {
      await backend.log.append(await json(request));
      response.end();
    });
    inlet.keepAliveTimeout = 0;
    await once(inlet.listen(0, '127.0.0.1'), 'listening');
    const url = await new Promise((onReady) => {
      const services = ['gateway', 'projector', 'alerter'];
      const instance = { config, services, logger, onReady, onAlert() {} };
      void runServices(instance, backend, [], new AbortController().signal);
    });
    return { url, logUrl: `http://127.0.0.1:${inlet.address().port}` };
  },
});
