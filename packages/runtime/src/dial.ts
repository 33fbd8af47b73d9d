import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { codeOf, MINUTE } from '@stallwatch/core';
import { withDeadline } from './deadline.ts';
import { faultOf, RemoteError } from './network.ts';
import { hostOf, isSecure, portOf } from './noProxy.ts';
import { proxyHeaders, type Proxy } from './proxy.ts';
import { proxyError, routeFailed, type Route } from './routes.ts';
import type { TlsOptions } from './tls.ts';

interface DialOptions {
  route: Route;
  tls: TlsOptions;
  socketPath?: string;
  timeout: number;
  signal: AbortSignal;
}

/**
 * A connection on which to send requests for `target`. Through a proxy that is a tunnel if the target
 * uses TLS, and otherwise the connection to the proxy itself. Throws `ROUTE_FAILED` if there is none.
 */
export async function dial(target: URL, options: DialOptions): Promise<Socket> {
  const { route, tls, socketPath, timeout, signal } = options;
  const { host, hint } =
    route === 'direct'
      ? { host: target.host, hint: 'Check the address, and any firewall on the way.' }
      : { host: 'it', hint: `Check ${route.setting}, and that the proxy can reach the server.` };
  try {
    return await withDeadline({ host, hint, timeout, signal }, async (stop) => {
      const socket = await (route === 'direct'
        ? open(target, stop, socketPath)
        : openProxy(route, target, stop));
      return isSecure(target) ? secure(socket, target, tls, stop) : socket;
    });
  } catch (error) {
    signal.throwIfAborted();
    // A TLS failure on a direct connection means that the server was reached, so no other route is
    // tried. Through a proxy, the bad certificate may be the proxy's own.
    const wasReached = route === 'direct' && /CERT|SSL|TLS|VERIFY|EPROTO/.test(codeOf(error) ?? '');
    throw wasReached ? error : routeFailed(route, target, error);
  }
}

async function open(url: URL, signal: AbortSignal, path?: string): Promise<Socket> {
  const socket = connect(path ? { path } : { host: hostOf(url), port: portOf(url) });
  await awaitStep(socket, once(socket, 'connect', { signal }), signal);
  return socket.setNoDelay().setKeepAlive(true, MINUTE);
}

async function secure(
  plain: Socket,
  url: URL,
  options: Partial<TlsOptions>,
  signal: AbortSignal,
): Promise<Socket> {
  // Loaded on first use, so that commands which only read files start quickly.
  const tls = await import('node:tls');
  const host = hostOf(url);
  const servername = isIP(host) ? undefined : host;
  try {
    const socket = tls.connect({
      socket: plain,
      host,
      servername,
      ALPNProtocols: ['http/1.1'],
      ...options,
    });
    await awaitStep(socket, once(socket, 'secureConnect', { signal }), signal);
    return socket;
  } catch (error) {
    // `tls.connect` throws at once for a key that it cannot read.
    plain.destroy();
    throw error;
  }
}

async function openProxy(proxy: Proxy, target: URL, signal: AbortSignal): Promise<Socket> {
  try {
    const plain = await open(proxy.url, signal);
    const socket = isSecure(proxy.url) ? await secure(plain, proxy.url, {}, signal) : plain;
    if (isSecure(target)) await tunnel(socket, proxy, target, signal);
    return socket;
  } catch (error) {
    if (error instanceof RemoteError) throw error;
    // The usual hints are about the server and its `tls` settings, but here the proxy failed.
    throw new RemoteError(
      faultOf(error).error,
      `Check the address in ${proxy.setting}, and that the proxy is up.`,
      { cause: error },
    );
  }
}

async function tunnel(
  socket: Socket,
  proxy: Proxy,
  target: URL,
  signal: AbortSignal,
): Promise<void> {
  const { request } = await import('node:http');
  const authority = `${target.hostname}:${portOf(target)}`;
  const asked = request({
    method: 'CONNECT',
    path: authority,
    headers: { host: authority, connection: 'keep-alive', ...proxyHeaders(proxy) },
    createConnection: () => socket,
  });
  const answered = once(asked.on('error', ignore).end(), 'connect', { signal });
  const [{ statusCode = 0 }] = (await awaitStep(socket, answered, signal)) as [IncomingMessage];
  if (statusCode >= 200 && statusCode < 300) return;
  socket.destroy();
  throw proxyError(proxy, statusCode);
}

/** Waits for a step in setting `socket` up, and closes it if that fails. */
async function awaitStep<T>(socket: Socket, step: Promise<T>, signal: AbortSignal): Promise<T> {
  // An 'error' event between steps would have no listener, and would crash the process.
  socket.on('error', ignore);
  try {
    return await step;
  } catch (error) {
    socket.destroy();
    throw signal.aborted ? signal.reason : error;
  }
}

const ignore = (): void => undefined;
