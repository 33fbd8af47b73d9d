// The entry of a worker thread. The build makes it dist/worker.js.
import { DamagedStore, UserError } from '@stallwatch/core';
import { LastInstant } from '@stallwatch/review';
import type { Database } from '@stallwatch/store';
import { createBirpc } from 'birpc';
import type { Context, Route } from '../route.ts';
import { ROUTES } from '../routes/index.ts';
import type { Host, Job, Outcome } from './job.ts';

const past = new LastInstant();

export default async function answer({ route: name, input, port }: Job): Promise<Outcome> {
  const host = createBirpc<Host>(
    {},
    {
      post: (data) => port.postMessage(data),
      on: (receive) => port.on('message', receive),
      // The job as a whole has a time limit.
      timeout: -1,
    },
  );
  const query: Database['query'] = async (sql, params) => {
    const rows = await host.query(sql, params);
    if ('damage' in rows) throw new DamagedStore(rows.damage);
    return rows;
  };
  const route: Route = ROUTES[name];
  // A route that names a worker uses nothing else of its context.
  const context = { db: { query }, policyOf: host.policyOf, past } as unknown as Context;
  try {
    return { json: JSON.stringify(await route.handle(input, context)) };
  } catch (error) {
    if (error instanceof DamagedStore) return { damage: error.message };
    if (!(error instanceof UserError)) throw error;
    return { userError: error.message, code: error.code, details: error.details };
  }
}
