import { signal } from '@preact/signals';
import { SECOND } from '@stallwatch/core';
import type { Output, RouteName } from '@stallwatch/gateway';
import { useEffect, useState } from 'preact/hooks';
import { withParams, type Params } from './address.ts';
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
export class Failure extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly candidates: Candidate[] = [],
  ) {
    super(message);
  }
}

export const failureOf = (error: unknown): Failure =>
  error instanceof Failure
    ? error
    : new Failure(0, 'The gateway does not answer. Check that `stallwatch run` is running.');

interface Call {
  method?: 'POST' | 'DELETE';
  body?: object;
  token?: string | null;
}

export async function request<Name extends RouteName>(
  url: string,
  { method, body, token = session.value.token }: Call = {},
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
  // A proxy in front of the gateway answers in its own way.
  const { error, candidates } = (await response.json().catch(() => ({}))) as {
    error?: string;
    candidates?: Candidate[];
  };
  if (response.status === 401 && token === session.value.token) signOut();
  throw new Failure(
    response.status,
    error ?? `The answer was HTTP ${response.status}. Check the gateway, and any proxy before it.`,
    candidates,
  );
}

const refreshes = signal(0);

/** Makes every query ask again now. */
export function refresh(): void {
  refreshes.value++;
}

document.addEventListener('visibilitychange', () => {
  if (!document.hidden) refresh();
});

export interface Query<T> {
  data?: T;
  failure?: Failure;
  /** The data, if there is any, answers an earlier question. */
  loading: boolean;
}

/**
 * Reads from the API, and keeps reading. The slower the answer, the longer it rests.
 * Without a path it asks nothing.
 */
export function useQuery<Name extends RouteName>(
  path: string | undefined,
  params: Params = {},
  everyMs = params.at === undefined ? REFRESH_MS : 10 * REFRESH_MS,
): Query<Output<Name>> {
  const url = path ? withParams(path, params) : '';
  const round = refreshes.value;
  const [last, setLast] = useState<{ url?: string; data?: Output<Name>; failure?: Failure }>({});

  useEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    async function ask(): Promise<void> {
      const began = performance.now();
      const answer = await request<Name>(url).then(
        (data) => ({ data, failure: undefined }),
        (error: unknown) => ({ failure: failureOf(error) }),
      );
      if (!wanted) return;
      setLast((before) => ({ ...(before.url === url && before), url, ...answer }));
      const restMs = Math.max(everyMs, answer.failure ? 0 : 5 * (performance.now() - began));
      timer = window.setTimeout(() => void ask(), document.hidden ? 15 * restMs : restMs);
    }
    if (url) void ask();
    else setLast({});
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [url, round, everyMs]);

  if (!url) return { loading: false };
  const loading = last.url !== url;
  return { data: last.data, failure: loading ? undefined : last.failure, loading };
}
