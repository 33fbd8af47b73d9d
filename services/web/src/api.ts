import { SECOND } from '@stallwatch/core';
import type { Output, RouteName } from '@stallwatch/gateway';
import type { Ack, Candidate } from '@stallwatch/review';
import { currentToken, dropToken, forgetToken, noteUser } from './session.ts';

const TIMEOUT_MS = 30 * SECOND;

interface Details {
  candidates?: Candidate[];
  /** With a 409: the ack of whoever already has the incident. */
  ack?: Ack;
  /** The token is missing, or is not the one that this request needs. */
  needsToken?: boolean;
}

/** Why a request failed. The status is 0 when the gateway gave no answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly details: Details = {},
  ) {
    super(message);
  }
}

export const toApiError = (error: unknown): ApiError =>
  error instanceof ApiError
    ? error
    : new ApiError(0, 'The gateway does not answer. Check that `stallwatch run` is running.');

interface RequestOptions {
  method?: 'POST' | 'DELETE';
  body?: object;
  /** One that has just been typed. Default: the session's. */
  token?: string;
  /** A reply that the gateway has just made for another tab will do. */
  shared?: boolean;
  signal?: AbortSignal;
  timeoutMs?: number;
}

export async function send(url: string, options: RequestOptions): Promise<Response> {
  const { method, body, shared, signal, timeoutMs = TIMEOUT_MS } = options;
  const token = options.token ?? currentToken();
  // `fetch` would throw on such characters in a header, and no valid token has them.
  if (token && /[^!-~]/.test(token)) throw new ApiError(401, '', { needsToken: true });
  const response = await fetch(url, {
    method,
    cache: 'no-store',
    redirect: 'manual',
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(body && { 'content-type': 'application/json' }),
      ...(shared && { 'cache-control': 'max-stale' }),
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]),
  });
  if (response.ok) {
    noteUser(response.headers);
    return response;
  }
  // The gateway never redirects, and its own 401 asks for a token. These are a proxy's.
  const challenge = response.headers.get('www-authenticate');
  if (response.type === 'opaqueredirect' || (response.status === 401 && challenge !== 'Bearer')) {
    if (token && challenge) forgetToken();
    throw new ApiError(401, 'Your sign-in has ended. Reload the page to sign in again.');
  }
  // An error from a proxy in front of the gateway may not be JSON.
  const { error, ...details } = (await response.json().catch(() => ({}))) as Details & {
    error?: string;
  };
  if (response.status === 401 && !options.token) dropToken(token);
  throw new ApiError(
    response.status,
    error ?? `The answer was HTTP ${response.status}. Check the gateway, and any proxy before it.`,
    { ...details, needsToken: response.status === 401 || response.headers.has('www-authenticate') },
  );
}

export const request = async <Name extends RouteName>(
  url: string,
  options: RequestOptions = {},
): Promise<Output<Name>> => (await (await send(url, options)).json()) as Output<Name>;
