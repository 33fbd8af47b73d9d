import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { dirname } from 'node:path';
import { codeOf, messageOf, SECOND, UserError, type Site } from '@stallwatch/core';
import { aborted, tlsOptions, runTasks, type Task, type TlsConfig } from '@stallwatch/runtime';
import type { FastifyInstance } from 'fastify';
import { Authorizer, type Tokens } from './access.ts';
import { serveApi, serveIngest, serveRows } from './api.ts';
import { createApp } from './app.ts';
import { serveHealth, type Health } from './health.ts';
import { Ingest } from './ingest.ts';
import { servePage } from './page.ts';
import type { Context } from './route.ts';
import { socketPath } from './socket.ts';

interface ListenerOptions extends Health {
  listen: { host: string; port: number };
  tls?: TlsConfig;
  tokens: Tokens;
  externalUrl: string;
  /** Absent in a process that is no gateway, and so serves only its health and metrics. */
  gateway?: {
    context: Context;
    /** Where to offer the socket, if this process has the directory to itself. */
    dataDir?: string;
    pageFolder: string;
    /** `folded` has the sites whose state this process holds. */
    heartbeats?: { silentAfter: number; maxAgents: number; folded: ReadonlyMap<string, Site> };
  };
}

export interface Listener {
  port: number;
  run: Task;
}

/** Starts listening, so that a port in use is known before anything else begins. */
export async function openListener(options: ListenerOptions): Promise<Listener> {
  const { logger, listen, gateway } = options;
  const authorizer = new Authorizer(options.tokens, options.externalUrl);
  const { cert, key } = tlsOptions(options.tls);
  const network = createApp({ authorizer, logger, https: cert ? { cert, key } : undefined });
  const apps = [network];
  const ingests = new Map<string, Ingest>();

  serveHealth(network, options, authorizer);
  if (gateway) {
    const { context, heartbeats, pageFolder } = gateway;
    if (heartbeats) {
      for (const site of context.sites)
        ingests.set(site, new Ingest({ site, context, logger, ...heartbeats }));
      serveIngest(network, ingests, authorizer);
    }
    serveApi(network, context, authorizer);
    servePage(network, pageFolder);
  }
  await network.listen(listen).catch((error: unknown) => {
    const why =
      codeOf(error) === 'EADDRINUSE'
        ? 'it is in use, perhaps by another stallwatch'
        : messageOf(error);
    throw new UserError(
      `Cannot listen on ${listen.host}:${listen.port}: ${why}. Choose another address with \`listen\` or --listen.`,
      { cause: error },
    );
  });
  if (gateway?.dataDir) {
    const local = createApp({ logger });
    serveApi(local, gateway.context);
    serveRows(local, gateway.context);
    apps.push(local);
    await listenOnSocket(local, gateway.dataDir).catch(async (error: unknown) => {
      await network.close();
      throw error;
    });
  }

  return {
    port: (network.server.address() as AddressInfo).port,
    async run(signal) {
      const ingesting = [...ingests.values()].map(
        (ingest) => (stop: AbortSignal) => ingest.run(stop),
      );
      await runTasks([aborted, ...ingesting], signal);
      const cutOff = setTimeout(
        () => apps.forEach(({ server }) => server.closeAllConnections()),
        SECOND,
      );
      await Promise.all(apps.map((app) => app.close()));
      clearTimeout(cutOff);
    },
  };
}

async function listenOnSocket(app: FastifyInstance, dataDir: string): Promise<void> {
  const path = socketPath(dataDir);
  try {
    mkdirSync(dirname(path), { recursive: true });
    chmodSync(dirname(path), 0o700);
    // Any socket here is stale, since we hold the directory's lock.
    rmSync(path, { force: true });
    await app.listen({ path });
  } catch (error) {
    throw new UserError(
      `Cannot offer the socket ${path}: ${messageOf(error)}. Choose a data directory on a local disk.`,
      { cause: error },
    );
  }
}
