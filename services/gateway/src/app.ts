import type { ServerOptions } from 'node:https';
import { DamagedStore, MINUTE, UserError } from '@stallwatch/core';
import { describeError, RemoteError, type Logger } from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import Fastify, {
  type FastifyError,
  type FastifyInstance,
  type RouteShorthandOptions,
} from 'fastify';
import type { Authorizer } from './access.ts';
import { HttpError, STATUS_OF } from './httpError.ts';
import type { Access } from './route.ts';

const MAX_BODY_BYTES = 8 * 2 ** 20;
const MAX_DEPTH = 16;

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

const ADVICE: Record<number, string> = {
  400: 'The body is not valid JSON. Check its quoting.',
  413: `The body is over ${MAX_BODY_BYTES} bytes. Send less at a time.`,
  415: 'Send JSON, with "Content-Type: application/json".',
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
    requestTimeout: MINUTE,
    forceCloseConnections: 'idle',
  } as const;
  const app = (https ? Fastify({ ...options, https }) : Fastify(options)) as FastifyInstance;
  // A form on another site can post text/plain without a CORS preflight.
  app.removeContentTypeParser('text/plain');
  addJsonParser(app);
  app.addHook('onRequest', (request, reply, done) => {
    void reply.headers(HEADERS);
    authorizer?.checkOrigin(request.headers, request.method);
    done();
  });
  app.addHook('preValidation', ({ body }, _, done) => {
    if (nestsDeeper(body, MAX_DEPTH))
      throw new HttpError(
        400,
        `The body nests over ${MAX_DEPTH} levels deep. Send it flat, as /openapi.json shows.`,
      );
    done();
  });
  app.setNotFoundHandler(() => {
    throw new HttpError(404, "There is no such route. The gateway's /openapi.json lists them.");
  });
  app.setErrorHandler((error: FastifyError, request, reply) => {
    const { status, message, details, headers } = httpErrorFor(error);
    if (status >= 500 && !(error instanceof HttpError || error instanceof DamagedStore))
      logger.error({ route: request.routeOptions.url }, message);
    if (status === 503) void reply.header('retry-after', '5');
    metrics.refusedRequests.inc({ status });
    return reply
      .code(status)
      .headers(headers)
      .send({ error: message, ...details });
  });
  return app;
}

/**
 * Fastify refuses a whole body for one `__proto__` or `constructor.prototype`. A list of heartbeats comes
 * from many machines, so there such a key is dropped, like any other that we do not know.
 */
function addJsonParser(app: FastifyInstance): void {
  const refusing = app.getDefaultJsonParser('error', 'error');
  const dropping = app.getDefaultJsonParser('remove', 'remove');
  app.addContentTypeParser<string>(
    'application/json',
    { parseAs: 'string' },
    (request, body, done) => {
      const parse = request.routeOptions.url === '/v1/heartbeats' ? dropping : refusing;
      void parse(request, body, done);
    },
  );
}

function httpErrorFor(error: FastifyError): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof UserError)
    return new HttpError(STATUS_OF[error.code], error.message, { details: error.details });
  if (error instanceof DamagedStore) return new HttpError(503, error.message);
  const status = error.statusCode ?? 500;
  if (status < 500) return new HttpError(status, ADVICE[status] ?? error.message);
  const reason = describeError(error);
  return error instanceof RemoteError
    ? new HttpError(503, reason)
    : new HttpError(500, `${reason}. Run \`stallwatch doctor\`.`);
}

function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  const inner: unknown[] = Array.isArray(value) ? value : Object.values(value);
  return inner.some((one) => nestsDeeper(one, levels - 1));
}

/** Route options that check the token before the body is read. */
export const requireAccess = (
  access: Access,
  authorizer: Authorizer | undefined,
): RouteShorthandOptions => ({
  onRequest(request, _, done) {
    authorizer?.admit(request.headers, access);
    done();
  },
});
