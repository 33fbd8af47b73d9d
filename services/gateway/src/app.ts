import type { ServerOptions } from 'node:https';
import { MINUTE } from '@stallwatch/core';
import type { Logger } from '@stallwatch/runtime';
import Fastify, { type FastifyInstance, type RouteShorthandOptions } from 'fastify';
import type { Authorizer } from './access.ts';
import { checkDepth, checkValues, MAX_BODY_BYTES, MAX_VALUES } from './body.ts';
import { HttpError } from './httpError.ts';
import { errorReplyOf } from './errorReply.ts';
import type { Access } from './route.ts';

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

interface AppOptions {
  /** Absent for the data directory's socket, which is protected by file permissions. */
  authorizer?: Authorizer;
  logger: Logger;
  https?: ServerOptions;
}

/** A server with no routes yet, and with the limits, headers and errors that all of ours share. */
export function createApp({ authorizer, logger, https }: AppOptions): FastifyInstance {
  const options = {
    bodyLimit: MAX_BODY_BYTES,
    // An agent's stream lasts four minutes. The headers must still come within one.
    requestTimeout: 5 * MINUTE,
    forceCloseConnections: 'idle',
  } as const;
  const app = (https ? Fastify({ ...options, https }) : Fastify(options)) as FastifyInstance;
  // A form on another site can post text/plain without a CORS preflight.
  app.removeContentTypeParser('text/plain');
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.addContentTypeParser<string>(
    'application/json',
    { parseAs: 'string' },
    (request, text, done) => {
      try {
        checkValues(text, MAX_VALUES.api);
      } catch (error) {
        return done(error as HttpError);
      }
      void parseJson(request, text, done);
    },
  );
  app.addHook('onRequest', (request, reply, done) => {
    void reply.headers(HEADERS);
    authorizer?.checkOrigin(request.headers, request.method);
    done();
  });
  app.addHook('preValidation', ({ body }, _, done) => {
    checkDepth(body);
    done();
  });
  app.setNotFoundHandler(() => {
    throw new HttpError(404, "There is no such route. The gateway's /openapi.json lists them.");
  });
  app.setErrorHandler((error, request, reply) => {
    const { status, headers, body } = errorReplyOf(error, request.routeOptions.url, logger);
    return reply.code(status).headers(headers).send(body);
  });
  return app;
}

/** Route options that check the token before the body is read. */
export const requireAccess = (
  access: Access,
  authorizer: Authorizer | undefined,
): RouteShorthandOptions => ({
  onRequest(request, _, done) {
    authorizer?.admit(request.raw, access);
    done();
  },
});
