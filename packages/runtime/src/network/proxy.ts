import { z } from 'zod';
import type { Environment } from '../files/configFile.ts';
import { RemoteError } from './network.ts';
import { bypassesProxy, isSecure, portOf } from './noProxy.ts';
import { basicAuth } from '../telemetry/secrets.ts';

const ADVICE = 'write a URL such as http://proxy.example:3128, or false for none';

/** The `proxy` key, which wins over the environment. */
export const proxySchema = z.union(
  [
    z.literal(false),
    // A bare word, such as "none", is more likely a mistake than a host.
    z.string().refine((text) => text.includes(':') && proxyUrl(text) !== undefined, ADVICE),
  ],
  { error: ADVICE },
);
export type ProxyConfig = z.infer<typeof proxySchema>;

export interface Proxy {
  url: URL;
  /** For messages, so without credentials. */
  name: string;
  /** Where the operator set it: the key, or a variable. */
  setting: string;
}

function proxyUrl(text: string): URL | undefined {
  const full = text.includes('://') ? text : `http://${text}`;
  if (!URL.canParse(full)) return undefined;
  const url = new URL(full);
  // An unescaped / or # in a password makes its first part parse as the port, which messages show.
  const isMisread = (url.pathname + url.search + url.hash).includes('@');
  return /^https?:$/.test(url.protocol) && !isMisread ? url : undefined;
}

export function parseProxy(text: string, setting: string): Proxy {
  const url = proxyUrl(text.trim());
  // The value is not quoted, since it may hold a password.
  if (!url)
    throw new RemoteError(
      `${setting} is not the URL of an HTTP proxy`,
      'Write it as http://proxy.example:3128, with any password percent-encoded, or unset it.',
    );
  return { url, name: `${url.hostname}:${portOf(url)}`, setting };
}

/** The variable that sets a proxy for `target`, if one does. Lower case wins, as it does for curl. */
export function proxyVariable(target: URL, env: Environment): string | undefined {
  const lower = isSecure(target) ? 'https_proxy' : 'http_proxy';
  const variable = [lower, lower.toUpperCase()].find((name) => env[name]?.trim());
  return variable && !bypassesProxy(target, env.no_proxy || env.NO_PROXY || '')
    ? variable
    : undefined;
}

export function proxyHeaders({ url }: Proxy): Record<string, string> {
  const login = basicAuth(url);
  return login ? { 'proxy-authorization': login } : {};
}
