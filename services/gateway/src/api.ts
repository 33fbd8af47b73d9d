import { Readable } from 'node:stream';
import { SECOND } from '@stallwatch/core';
import { requireUndamaged, rowsIn, storedTables } from '@stallwatch/store';
import type { FastifyInstance } from 'fastify';
import type { Authorizer } from './access.ts';
import { requireAccess } from './app.ts';
import { callRoute } from './callRoute.ts';
import { HttpError } from './httpError.ts';
import { openApiDocument } from './openapi.ts';
import type { Context, Route } from './route.ts';
import { ROUTES } from './routes/index.ts';
import { SharedReplies } from './sharedReplies.ts';

export function serveApi(app: FastifyInstance, context: Context, authorizer?: Authorizer): void {
  const shared = new SharedReplies();
  for (const route of Object.values<Route>(ROUTES)) {
    if (route.access === 'socket' && authorizer) continue;
    app.route({
      ...requireAccess(route.access, authorizer),
      method: route.method,
      url: route.path,
      async handler({ method, url, headers, query, body, params }, reply) {
        const input = { ...((method === 'POST' ? body : query) as object), ...(params as object) };
        const work = (): Promise<unknown> => callRoute(route, input, context);
        if (route.method !== 'GET')
          return work().finally(() => route.access !== 'read' && shared.clear());
        if (!/\bmax-stale\b/.test(headers['cache-control'] ?? '')) return work();
        const { json, ageMs } = await shared.get(url, work);
        return reply
          .type('application/json')
          .header('age', Math.floor(ageMs / SECOND))
          .send(json);
      },
    });
  }
  app.get('/openapi.json', openApiDocument);
}

/** For `backup`, which cannot open a data directory that we hold. Only for the socket. */
export function serveRows(app: FastifyInstance, { db }: Context): void {
  app.get<{ Params: { table: string } }>(
    '/v1/rows/:table',
    async ({ params: { table } }, reply) => {
      await requireUndamaged(db);
      if (!(await storedTables(db)).includes(table))
        throw new HttpError(
          404,
          'There is no such table. Use `backup` from the release that is running.',
        );
      return reply
        .type('application/x-ndjson')
        .send(Readable.from(rowsIn(db)(table), { objectMode: false }));
    },
  );
}
