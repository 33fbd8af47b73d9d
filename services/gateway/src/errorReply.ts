import { DamagedStore, UserError } from '@stallwatch/core';
import { describeError, RemoteError, type Logger } from '@stallwatch/runtime';
import { metrics } from '@stallwatch/runtime/metrics';
import type { FastifyError } from 'fastify';
import { BODY_FAULTS } from './body.ts';
import { HttpError, STATUS_OF } from './httpError.ts';

/** The reply to a request that failed. It is counted, and logged if the fault is ours. */
export function errorReplyOf(
  error: unknown,
  route: string | undefined,
  logger: Logger,
): { status: number; headers: Record<string, string>; body: object } {
  const { status, message, details, headers } = httpErrorFor(error);
  if (status >= 500 && !(error instanceof HttpError || error instanceof DamagedStore))
    logger.error({ route }, message);
  metrics.refusedRequests.inc({ status });
  return {
    status,
    headers: status === 503 ? { 'retry-after': '5', ...headers } : headers,
    body: { error: message, ...details },
  };
}

function httpErrorFor(error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof UserError)
    return new HttpError(STATUS_OF[error.code], error.message, { details: error.details });
  if (error instanceof DamagedStore) return new HttpError(503, error.message);
  const { statusCode: status = 500, message } = error as FastifyError;
  const advice: Record<number, string> = BODY_FAULTS;
  if (status < 500) return new HttpError(status, advice[status] ?? message);
  const reason = describeError(error);
  return error instanceof RemoteError
    ? new HttpError(503, reason)
    : new HttpError(500, `${reason}. Run \`stallwatch doctor\`.`);
}
