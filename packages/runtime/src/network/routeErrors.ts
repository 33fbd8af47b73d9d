import { codeOf, messageOf } from '@stallwatch/core';
import { faultOf, RemoteError } from './network.ts';
import { isSecure } from './noProxy.ts';
import type { Proxy } from './proxy.ts';
import { forwards, type Route } from './routes.ts';

const NO_CONNECTION =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|ETIMEDOUT|CONNECT_TIMEOUT/;

/** Explains why `target` gave no reply: it names the proxy that was used, or one that may be needed. */
export function failedOn({ proxy, hint }: Route, target: URL, cause: unknown): unknown {
  if (proxy) {
    const fault = faultOf(forwards(proxy, target) ? forwardingError(cause, proxy) : cause);
    return new RemoteError(
      `could not reach ${target.host} through the proxy ${proxy.name}: ${fault.error}`,
      fault.hint ?? 'Check that the server is up and that the proxy can reach it.',
      { cause },
    );
  }
  if (!hint || !NO_CONNECTION.test(codeOf(cause) ?? '')) return cause;
  const fault = faultOf(cause);
  return new RemoteError(fault.error, [fault.hint, hint].filter(Boolean).join(' '), { cause });
}

/** Blames the proxy where undici's error for a forwarded request is the proxy's fault. */
function forwardingError(error: unknown, proxy: Proxy): unknown {
  const code = codeOf(error) ?? '';
  // ProxyAgent turns a 407 into an error that has no code of its own.
  if (code === 'UND_ERR_INVALID_ARG' && messageOf(error).includes('407'))
    return proxyRefused(proxy, 407);
  // We connect only to the proxy, so a refused connection or an unknown name is the proxy's.
  return NO_CONNECTION.test(code) ? proxyDown(proxy, error) : error;
}

/** The usual hints are about the server and its `tls` key, which would mislead here. */
export function proxyDown({ url, setting }: Proxy, cause: unknown): RemoteError {
  const trust = isSecure(url) ? ' If its authority is private, set NODE_EXTRA_CA_CERTS.' : '';
  const hint = `Check the address in ${setting}, and that the proxy is up.${trust}`;
  return new RemoteError(faultOf(cause).error, hint, { cause });
}

/** The error for a status that came from the proxy itself, not from the server. */
export function proxyRefused({ setting }: Proxy, status: number): RemoteError {
  // Tinyproxy answers a wrong password with 401.
  const hint =
    status === 407 || status === 401
      ? `The proxy wants a login. Check the user:password@ in ${setting}.`
      : status < 500
        ? 'Have the proxy allow that host and port, or connect without it.'
        : 'Check that the server is up and that the proxy can reach it, or connect without it.';
  return new RemoteError(`it answered ${status}`, hint);
}
