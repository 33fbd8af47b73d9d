// The product in embedded mode, without its pollers: their events are posted to a port of its own.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { configSchema, openBackend, runServices, type Instance } from '@stallwatch/app';
import { sumBy, type Event } from '@stallwatch/core';
import { createLogger } from '@stallwatch/runtime';
import type { Database } from '@stallwatch/store';
import { numberOf } from '../query.ts';
import { serve } from '../serve.ts';
import { defined } from '../support.ts';

const GROWING = ['events', 'history', 'alerts', 'activity', 'polls', 'stages'];

let db: Database;

async function mergedSize(table: string): Promise<number> {
  await db.command(`OPTIMIZE TABLE stored_${table} FINAL`);
  return numberOf(
    db,
    `SELECT sum(bytes_on_disk) AS bytes FROM system.parts WHERE active AND table = 'stored_${table}'`,
  );
}

export const methods = serve({
  /** Without the limits of the API, which a query of a million machines can exceed. */
  numberOf: (sql: string) => numberOf(db, sql),

  /** What a day like the window would add to the disk. This destroys the window's history. */
  async bytesPerDay({ startedAt, minutes }: { startedAt: number; minutes: number }) {
    const first: Record<string, number> = {};
    const added: Record<string, number> = {};
    for (const table of GROWING) {
      const whole = await mergedSize(table);
      await db.command(`ALTER TABLE stored_${table} DELETE WHERE at >= ${startedAt / 1000}`);
      first[table] = await mergedSize(table);
      added[table] = ((whole - first[table]) / minutes) * 1440;
    }
    const snapshot = await numberOf(
      db,
      `SELECT max(bytes) AS snapshot FROM (
      SELECT sum(bytes_on_disk) AS bytes FROM system.parts
      WHERE active AND table = 'stored_snapshot_pieces' GROUP BY partition)`,
    );
    // A day also has 24 full polls, a snapshot and, at this rate of change, 5 baselines.
    const periodic = 24 * defined(first.events) + snapshot + 5 * defined(first.history);
    return sumBy(Object.values(added), Number) + periodic;
  },

  async start(settings: { dataDir: string; [key: string]: unknown }) {
    const config = { ...configSchema.parse(settings), dataDir: settings.dataDir };
    const logger = createLogger('error');
    const backend = defined(await openBackend(config, logger));
    db = backend.db;
    const inlet = createServer(async (request, response) => {
      await backend.log.append((await json(request)) as Event[]);
      response.end();
    });
    inlet.keepAliveTimeout = 0;
    await once(inlet.listen(0, '127.0.0.1'), 'listening');
    const url = await new Promise<string>((onReady) => {
      const services = ['gateway', 'projector', 'alerter'] as const;
      const instance: Instance = { config, services, logger, onReady, onAlert() {} };
      void runServices(instance, backend, [], new AbortController().signal);
    });
    return { url, logUrl: `http://127.0.0.1:${(inlet.address() as AddressInfo).port}` };
  },
});
