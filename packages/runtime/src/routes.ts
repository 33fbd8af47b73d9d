import type { Environment } from './configFile.ts';
import { faultOf, RemoteError } from './network.ts';
import { parseProxy, proxyVariable, type Proxy, type ProxyConfig } from './proxy.ts';

/** The way to a server: through this proxy, or directly. */
export type Route = Proxy | 'direct';

export interface RouteOptions {
  proxy?: ProxyConfig;
  /** Which to try first when only the environment names a proxy. Default: direct. */
  prefer?: 'proxy' | 'direct';
  env?: Environment;
}

export const isRouteFailure = (error: unknown): error is RemoteError =>
  error instanceof RemoteError && error.code === 'ROUTE_FAILED';

/** What went wrong on `route`, in words that name its proxy. */
export function routeFailed(route: Route, target: URL, cause: unknown): RemoteError {
  const { error: text, hint } = faultOf(cause);
  const options = { code: 'ROUTE_FAILED', cause } as const;
  if (route === 'direct') return new RemoteError(text, hint, options);
  return new RemoteError(
    `could not reach ${target.host} through the proxy ${route.name}: ${text}`,
    hint ?? `Check the proxy, and its address in ${route.setting}.`,
    options,
  );
}

/** The error for a status that came from the proxy itself, not from the server. */
export function proxyError({ setting }: Proxy, status: number): RemoteError {
  // Tinyproxy answers a wrong password with 401.
  const hint =
    status === 407 || status === 401
      ? `The proxy wants a login. Check the user:password@ in ${setting}.`
      : status < 500
        ? 'Have the proxy allow that host and port, or set `proxy: false`.'
        : 'Check that the server is up and that the proxy can reach it, or set `proxy: false`.';
  return new RemoteError(`it answered ${status}`, hint);
}

/** Chooses between proxy and direct for each server, and remembers which worked. */
export class Routes {
  /** By origin. */
  readonly #worked = new Map<string, 'proxy' | 'direct'>();

  constructor(private readonly options: RouteOptions) {}

  /**
   * Calls `attempt` with each route in turn, while it throws `ROUTE_FAILED`. A result that may be
   * the proxy's own error page is returned only if no other route works.
   */
  async take<T>(
    target: URL,
    attempt: (route: Route) => Promise<T>,
    mayBeProxyError: (result: T) => boolean = () => false,
  ): Promise<T> {
    const { routes, note } = this.#routesTo(target);
    const failures: RemoteError[] = [];
    let fallback: T | undefined;
    for (const route of routes) {
      try {
        const result = await attempt(route);
        if (!mayBeProxyError(result)) {
          this.#worked.set(target.origin, route === 'direct' ? route : 'proxy');
          return result;
        }
        fallback = result;
      } catch (error) {
        if (!isRouteFailure(error)) throw error;
        // In a fixed order, so that the message stays the same from one poll to the next.
        if ((route === 'direct') === (this.options.prefer === 'proxy')) failures.push(error);
        else failures.unshift(error);
      }
    }
    if (fallback !== undefined) return fallback;
    const hints = [...failures.map(({ hint }) => hint), note].filter(Boolean);
    throw new RemoteError(
      failures.map(({ message }) => message).join('; and on the other route, '),
      failures.length > 1 ? hints[0] : hints.join(' ') || undefined,
      { cause: failures[0] },
    );
  }

  #routesTo(target: URL): { routes: Route[]; note?: string } {
    const { proxy: key, prefer = 'direct', env = process.env } = this.options;
    if (key !== undefined) return { routes: [(key && parseProxy(key, '`proxy`')) || 'direct'] };
    const variable = proxyVariable(target, env);
    if (!variable) return { routes: ['direct'] };
    const proxy = parseProxy(env[variable] ?? '', variable);
    if (!proxy) {
      const note = `${variable} was not used. If a proxy is needed, write it as http://host:port.`;
      return { routes: ['direct'], note };
    }
    const first = this.#worked.get(target.origin) ?? prefer;
    return { routes: first === 'proxy' ? [proxy, 'direct'] : ['direct', proxy] };
  }
}
