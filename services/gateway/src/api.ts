import { Readable } from 'node:stream';
import { SECOND } from '@stallwatch/core';
import { requireUndamaged, rowsIn, storedTables } from '@stallwatch/store';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { z } from 'zod';
import type { Authorizer } from './access.ts';
import { requireAccess } from './app.ts';
import { callRoute } from './callRoute.ts';
import { HttpError } from './httpError.ts';
import { openApiDocument } from './openapi.ts';
import type { Context, Route } from './route.ts';
import { ROUTES, type RouteName } from './routes/index.ts';
import { SharedReplies } from './sharedReplies.ts';
import type { User } from './trustedProxy.ts';
import type { Workers } from './workers/workers.ts';

export function serveApi(
  app: FastifyInstance,
  { context, workers }: { context: Context; workers: Workers },
  authorizer?: Authorizer,
): void {
  const shared = new SharedReplies();
  for (const [name, route] of Object.entries<Route>(ROUTES)) {
    if (route.access === 'socket' && authorizer) continue;
    const inJson = {
      ...route,
      handle: (input: unknown) => workers.answer(name as RouteName, input, context),
    };
    app.route({
      ...requireAccess(route.access, authorizer),
      method: route.method,
      url: route.path,
      async handler({ method, url, headers, query, body, params, raw }, reply) {
        const given = { ...((method === 'POST' ? body : query) as object), ...(params as object) };
        const user = authorizer?.userOf(raw);
        // For the page. The body cannot say so, since users share replies.
        if (user)
          void reply.headers({
            'stallwatch-user': encodeURIComponent(user.name),
            'stallwatch-access': user.isAdmin ? 'admin' : 'read',
          });
        const input = user ? authoredBy(user, route, given) : given;
        const work = (): Promise<string> => callRoute(inJson, input, context);
        const send = (json: string): FastifyReply => reply.type('application/json').send(json);
        if (route.method !== 'GET')
          return send(await work().finally(() => route.access !== 'read' && shared.clear()));
        if (!/\bmax-stale\b/.test(headers['cache-control'] ?? '')) return send(await work());
        const { json, ageMs } = await shared.get(url, work);
        void reply.header('age', Math.floor(ageMs / SECOND));
        return send(json);
      },
    });
  }
  // It needs no token, so it is made only once.
  let document: object | undefined;
  app.get('/openapi.json', () => (document ??= openApiDocument()));
}

/** A user whom the proxy has signed in acts under that name, and no other. */
function authoredBy({ name }: User, { input }: Route, given: { author?: unknown }): object {
  if (!(input instanceof z.ZodObject && 'author' in input.shape)) return given;
  if (given.author !== undefined && given.author !== name)
    throw new HttpError(403, `You are signed in as ${name}. Give that as the author, or none.`);
  return { ...given, author: name };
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
