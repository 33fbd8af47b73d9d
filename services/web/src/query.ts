import { signal } from '@preact/signals';
import { MINUTE, SECOND } from '@stallwatch/core';
import type { Output, RouteName } from '@stallwatch/gateway';
import { useLayoutEffect, useState } from 'preact/hooks';
import { send, toApiError, type ApiError } from './api.ts';
import { withParams, type Params } from './router.ts';

const REFRESH_MS = 2 * SECOND;
/** How late a refresh may be before what it would replace is marked as old. */
const GRACE_MS = 3 * SECOND;
/** How long the last instant or search stays on show while the next loads, so that the view does not flicker. */
const LINGER_MS = SECOND;
/** How long a change takes to reach the tables that we read. */
const SETTLE_MS = 700;

const refreshCount = signal(0);
let unsharedUntil = 0;

/** How many queries on show are overdue for a refresh. */
export const lateQueries = signal(0);

/** Makes every query refetch now. */
export function refresh(): void {
  refreshCount.value++;
}

/** Makes every query show a change that was just made. */
export function refreshAfterChange(): void {
  unsharedUntil = performance.now() + 2 * SETTLE_MS;
  refresh();
  setTimeout(refresh, SETTLE_MS);
}

document.addEventListener('visibilitychange', () => {
  if (!document.hidden) refresh();
});

export interface Query<T> {
  data?: T;
  failure?: ApiError;
  /** The URL has changed and its reply is pending. Any `data` is of the instant or search before. */
  loading: boolean;
  /** When `data` was current, by this browser's clock, if it should have been refreshed by now. */
  oldSince?: number;
}

interface Outcome<T> {
  url?: string;
  reply?: { data: T; at: number; dueInMs: number };
  failure?: ApiError;
}

/** Whether `ms` have passed since `key` last changed. */
function useElapsed(key: unknown, ms: number | undefined): boolean {
  const [passed, setPassed] = useState<{ key: unknown }>();
  useLayoutEffect(() => {
    if (ms === undefined) return;
    const timer = setTimeout(() => setPassed({ key }), ms);
    return () => {
      clearTimeout(timer);
      setPassed(undefined);
    };
  }, [key, ms]);
  return passed !== undefined && passed.key === key;
}

const topicOf = (url = ''): string =>
  url.replace(/[?&](at|search|all)=[^&]*/g, '').replace('&', '?');

/** Polls the API, less often when replies are slow or the tab is hidden. Without a path it makes no request. */
export function useQuery<Name extends RouteName>(
  path: string | undefined,
  params: Params = {},
  {
    everyMs = params.at === undefined ? REFRESH_MS : 10 * REFRESH_MS,
    timeoutMs,
  }: { everyMs?: number; timeoutMs?: number } = {},
): Query<Output<Name>> {
  const url = path && withParams(path, params);
  const refreshed = refreshCount.value;
  const [last, setLast] = useState<Outcome<Output<Name>>>({});

  useLayoutEffect(() => {
    if (!url) return;
    const left = new AbortController();
    let timer: number | undefined;
    const poll = async (): Promise<void> => {
      const startedAt = performance.now();
      const shared = startedAt >= unsharedUntil;
      const result = await send(url, { shared, timeoutMs, signal: left.signal })
        .then(async (response) => {
          const ageMs = Number(response.headers.get('age')) * SECOND;
          return { data: (await response.json()) as Output<Name>, ageMs };
        })
        .catch((error: unknown) => ({ failure: toApiError(error) }));
      if (left.signal.aborted) return;
      const tookMs = performance.now() - startedAt;
      const delayMs =
        'failure' in result
          ? Math.min(everyMs, 5 * REFRESH_MS)
          : Math.max(everyMs, Math.min(tookMs, 5 * REFRESH_MS));
      if ('failure' in result)
        setLast((before) => ({ ...(before.url === url && before), url, ...result }));
      else {
        const dueInMs = delayMs + Math.max(tookMs, Math.min(result.ageMs, GRACE_MS)) + GRACE_MS;
        setLast({ url, reply: { data: result.data, at: Date.now() - result.ageMs, dueInMs } });
      }
      timer = window.setTimeout(
        () => void poll(),
        document.hidden ? Math.max(delayMs, MINUTE / 2) : delayMs,
      );
    };
    void poll();
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [url, refreshed, everyMs]);

  const loading = url !== undefined && last.url !== url;
  const hasLingered = useElapsed(url, loading ? LINGER_MS : undefined);
  const isShown =
    url !== undefined && (!loading || (!hasLingered && topicOf(last.url) === topicOf(url)));
  const reply = isShown ? last.reply : undefined;
  const isLate = useElapsed(reply, reply?.dueInMs);
  useLayoutEffect(() => {
    if (!isLate) return;
    lateQueries.value++;
    return () => {
      lateQueries.value--;
    };
  }, [isLate]);
  return {
    data: reply?.data,
    failure: isShown && !loading ? last.failure : undefined,
    loading,
    oldSince: isLate ? reply?.at : undefined,
  };
}

/**
 * For what the gateway may have to work out from the event log. It asks for one instant at a time, and
 * skips those that were passed through meanwhile.
 */
export function useCostlyQuery<Name extends RouteName>(
  path: string | undefined,
  { at, ...params }: Params,
): Query<Output<Name>> {
  const [askedAt, setAskedAt] = useState(at);
  const everyMs = askedAt === undefined ? 5 * SECOND : 10 * MINUTE;
  const query = useQuery<Name>(
    path,
    { ...params, at: askedAt },
    { everyMs, timeoutMs: 5 * MINUTE },
  );
  useLayoutEffect(() => {
    if (!query.loading) setAskedAt(at);
  }, [at, query.loading]);
  return askedAt === at ? query : { loading: true };
}
