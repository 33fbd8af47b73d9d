// Import this file with `await import`, so that commands which only read files do not load undici.
import assert from 'node:assert';
import { Socket } from 'node:net';
import { SECOND } from '@stallwatch/core';
import { Agent, buildConnector, Pool, ProxyAgent, type Dispatcher } from 'undici';
import { unlessAborted, withDeadline } from './deadline.ts';
import { RemoteError } from './network.ts';
import { hostOf, portOf } from './noProxy.ts';
import { proxyHeaders, type Proxy } from './proxy.ts';
import { proxyDown, proxyRefused } from './routeErrors.ts';
import { forwards, type Route } from './routes.ts';
import type { TlsOptions } from './tls.ts';

interface Limits {
  /** For each step of connecting. */
  timeout: number;
  /** Destroys every socket. An agent's own `destroy` leaves those that are still connecting. */
  signal: AbortSignal;
}

export interface ConnectOptions extends Limits {
  tls: TlsOptions;
  socketPath?: string;
}

const MAX_CONNECT_TIMEOUT = 10 * SECOND;

/** The undici agent that sends requests for `target` by `route`. */
export function agentFor({ proxy }: Route, target: URL, options: ConnectOptions): Dispatcher {
  const { tls, socketPath, signal } = options;
  const limits = { timeout: Math.min(options.timeout, MAX_CONNECT_TIMEOUT), signal };
  if (!proxy) return new Agent({ connect: connector(limits, { socketPath, ...tls }) });
  return new ProxyAgent({
    // The login goes as a header, since undici throws on a password in the URL that has a bare %.
    uri: proxy.url.origin,
    headers: proxyHeaders(proxy),
    // Plain HTTP is forwarded, because Squid refuses CONNECT to port 80.
    proxyTunnel: false,
    requestTls: { ...tls, timeout: limits.timeout },
    clientFactory: () => new Tunnels(proxy, limits),
    ...(forwards(proxy, target) && {
      factory: (origin: string | URL) => new Pool(origin, { connect: connector(limits) }),
    }),
  });
}

/**
 * undici's connector, with a signal for each socket. Node 20 never removes a socket's listener from
 * its signal, so one that was shared by all would keep every closed socket in memory.
 */
const connector =
  ({ timeout, signal }: Limits, options?: buildConnector.BuildOptions): buildConnector.connector =>
  (address, done) => {
    signal.throwIfAborted();
    const own = new AbortController();
    const abort = (): void => own.abort();
    const forget = (): void => signal.removeEventListener('abort', abort);
    buildConnector({ ...options, timeout, signal: own.signal })(address, (...result) => {
      const [error, socket] = result;
      if (error) forget();
      else socket.once('close', forget);
      done(...result);
    });
    signal.addEventListener('abort', abort);
  };

/** A TLS socket to `target` by `route`, for a client that cannot use an agent, such as ws. */
export async function secureSocket(
  { proxy }: Route,
  target: URL,
  { tls, ...limits }: ConnectOptions,
): Promise<Socket> {
  const port = String(portOf(target));
  const httpSocket = proxy && (await openTunnel(proxy, `${target.hostname}:${port}`, limits));
  const address = { protocol: 'https:', host: target.host, hostname: hostOf(target), port };
  try {
    return await new Promise((resolve, reject) => {
      connector(limits, tls)({ ...address, httpSocket }, (error, socket) =>
        error ? reject(error) : resolve(socket),
      );
    });
  } catch (error) {
    // If the TLS key is unreadable, Node throws before it takes over the tunnel, which would stay open.
    httpSocket?.destroy();
    throw error;
  }
}

async function openTunnel(proxy: Proxy, authority: string, limits: Limits): Promise<Socket> {
  const tunnels = new Tunnels(proxy, limits);
  try {
    const headers = { host: authority, ...proxyHeaders(proxy) };
    const { socket } = await tunnels.connect({ path: authority, headers });
    assert(socket instanceof Socket);
    return socket;
  } finally {
    await tunnels.destroy();
  }
}

/**
 * Sends CONNECT requests, and blames the proxy when one fails. ProxyAgent's own client reports the
 * proxy's bad certificate just as it does the server's, and waits five minutes for one that hangs.
 */
class Tunnels extends Pool {
  constructor(
    private readonly proxy: Proxy,
    private readonly limits: Limits,
  ) {
    const connect = connector(limits);
    // undici would check an https:// proxy's certificate against the name in the Host header, which
    // is the server's. With no `servername`, it checks the proxy's own name.
    super(proxy.url.origin, {
      connect: (address, done) => connect({ ...address, servername: undefined }, done),
    });
  }

  override async connect(
    request: Omit<Dispatcher.ConnectOptions, 'origin'>,
  ): Promise<Dispatcher.ConnectData> {
    const hint = `Check ${this.proxy.setting}, and that the proxy can reach the server.`;
    const reply = await withDeadline({ host: 'it', hint, ...this.limits }, (signal) =>
      unlessAborted(super.connect({ ...request, signal }), signal),
    ).catch((error: unknown) => {
      throw error instanceof RemoteError ? error : proxyDown(this.proxy, error);
    });
    if (reply.statusCode === 200) return reply;
    reply.socket.on('error', () => undefined).destroy();
    throw proxyRefused(this.proxy, reply.statusCode);
  }
}
