import type { Environment } from '../files/configFile.ts';
import { isSecure } from './noProxy.ts';
import { parseProxy, proxyVariable, type Proxy, type ProxyConfig } from './proxy.ts';

/**
 * How a server is reached: directly, or through one proxy. A failure never changes it, or a
 * credential could go through a proxy that the operator did not choose.
 */
export interface Route {
  /** Unset for a direct connection. */
  proxy?: Proxy;
  /** What to suggest if a direct connection fails while the environment has a proxy. */
  hint?: string;
}

export interface RouteOptions {
  proxy?: ProxyConfig;
  /** What the operator calls `proxy`, for messages. Default: the key of that name. */
  proxySetting?: string;
  /** Without `proxy`, use the environment's proxy. Default: connect directly. */
  useEnvProxy?: boolean;
  env?: Environment;
}

/** Throws if the proxy is misconfigured. Connecting directly instead would bypass the operator's choice. */
export function routeTo(target: URL, options: RouteOptions): Route {
  const { proxy, proxySetting = '`proxy`', useEnvProxy, env = process.env } = options;
  if (proxy !== undefined) return routeOfKey(proxy, proxySetting);
  const variable = proxyVariable(target, env);
  if (!variable) return {};
  if (useEnvProxy) return { proxy: parseProxy(env[variable] ?? '', variable) };
  return {
    hint: `${variable} is set, but does not apply here. If this server needs a proxy, set ${proxySetting}.`,
  };
}

/** The route by the `proxy` key alone, ignoring HTTP_PROXY and the like, as sources do. */
export const routeOfKey = (proxy: ProxyConfig | undefined, setting = '`proxy`'): Route =>
  proxy ? { proxy: parseProxy(proxy, setting) } : {};

export const describeRoute = ({ proxy }: Route): string =>
  proxy
    ? `through the proxy ${proxy.name}, which ${proxy.setting} names`
    : 'directly, with no proxy';

/**
 * Whether the proxy is handed each request to pass on, and so can read it and answer it. undici
 * does that only if neither the server nor the proxy uses TLS, and otherwise opens a tunnel.
 */
export const forwards = (proxy: Proxy, target: URL): boolean =>
  !isSecure(target) && !isSecure(proxy.url);
