// The entry of a worker thread. The build makes it dist/worker.js.
import { DamagedStore, UserError } from '@stallwatch/core';
import { LastInstant } from '@stallwatch/review';
import type { Database } from '@stallwatch/store';
import { createBirpc } from 'birpc';
import type { Context, Route } from '../route.ts';
import { ROUTES } from '../routes/index.ts';
import type { Damage, Host, Job, Outcome } from './job.ts';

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
  const db: Pick<Database, 'query' | 'queryText'> = {
    query: (sql, params) => host.query(sql, params).then(undamaged),
    queryText: (sql, params) => host.queryText(sql, params).then(undamaged),
  };
  const route: Route = ROUTES[name];
  // A route that names a worker uses nothing else of its context.
  const context = { db, policyOf: host.policyOf, past } as unknown as Context;
  try {
    return { json: JSON.stringify(await route.handle(input, context)) };
  } catch (error) {
    if (error instanceof DamagedStore) return { damage: error.message };
    if (!(error instanceof UserError)) throw error;
    return { userError: error.message, code: error.code, details: error.details };
  }
}

function undamaged<T extends object>(reply: T | Damage): T {
  if ('damage' in reply) throw new DamagedStore(reply.damage);
  return reply;
}
