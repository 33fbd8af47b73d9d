import { signal } from '@preact/signals';
import { SECOND } from '@stallwatch/core';
import type { Output, RouteName } from '@stallwatch/gateway';
import { useEffect, useState } from 'preact/hooks';
import { withParams, type Params } from './router.ts';
import { session, signOut } from './session.ts';

const REFRESH_MS = 2 * SECOND;
const TIMEOUT_MS = 30 * SECOND;

export interface Candidate {
  id: string;
  name: string;
  kind: string;
  source: string;
  scope: string;
}

/** Why a request failed. The status is 0 when the gateway gave no answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly candidates: Candidate[] = [],
    /** The token is missing, or is not the one that this request needs. */
    readonly needsToken = false,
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
  token?: string | null;
}

export async function request<Name extends RouteName>(
  url: string,
  { method, body, token = session.value.token }: RequestOptions = {},
): Promise<Output<Name>> {
  const response = await fetch(url, {
    method,
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(body && { 'content-type': 'application/json' }),
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return (await response.json()) as Output<Name>;
  // An error from a proxy in front of the gateway may not be JSON.
  const { error, candidates } = (await response.json().catch(() => ({}))) as {
    error?: string;
    candidates?: Candidate[];
  };
  if (response.status === 401 && token === session.value.token) signOut();
  throw new ApiError(
    response.status,
    error ?? `The answer was HTTP ${response.status}. Check the gateway, and any proxy before it.`,
    candidates,
    response.status === 401 || response.headers.has('www-authenticate'),
  );
}

const refreshCount = signal(0);

/** Makes every query refetch now. */
export function refresh(): void {
  refreshCount.value++;
}

document.addEventListener('visibilitychange', () => {
  if (!document.hidden) refresh();
});

export interface Query<T> {
  data?: T;
  failure?: ApiError;
  /** The URL has changed and its reply is pending. Any `data` is from the previous URL. */
  loading: boolean;
}

/**
 * Polls the API, less often when replies are slow or the tab is hidden, to spare the gateway.
 * Without a path it makes no request.
 */
export function useQuery<Name extends RouteName>(
  path: string | undefined,
  params: Params = {},
  intervalMs = params.at === undefined ? REFRESH_MS : 10 * REFRESH_MS,
): Query<Output<Name>> {
  const url = path ? withParams(path, params) : '';
  const refreshed = refreshCount.value;
  const [last, setLast] = useState<{ url?: string; data?: Output<Name>; failure?: ApiError }>({});

  useEffect(() => {
    let active = true;
    let timer: number | undefined;
    async function poll(): Promise<void> {
      const startedAt = performance.now();
      const result = await request<Name>(url).then(
        (data) => ({ data, failure: undefined }),
        (error: unknown) => ({ failure: toApiError(error) }),
      );
      if (!active) return;
      setLast((before) => ({ ...(before.url === url && before), url, ...result }));
      const delayMs = Math.max(
        intervalMs,
        result.failure ? 0 : 5 * (performance.now() - startedAt),
      );
      timer = window.setTimeout(() => void poll(), document.hidden ? 15 * delayMs : delayMs);
    }
    if (url) void poll();
    else setLast({});
    return () => {
      active = false;
      clearTimeout(timer);
    };
  }, [url, refreshed, intervalMs]);

  if (!url) return { loading: false };
  const loading = last.url !== url;
  return { data: last.data, failure: loading ? undefined : last.failure, loading };
}
