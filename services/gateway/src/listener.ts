import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { dirname } from 'node:path';
import { Server as TlsServer } from 'node:tls';
import { codeOf, messageOf, SECOND, UserError } from '@stallwatch/core';
import { aborted, runTasks, type Certificate, type Task } from '@stallwatch/runtime';
import type { PushedSource } from '@stallwatch/sources/push';
import type { FastifyInstance } from 'fastify';
import { Authorizer, type AccessSettings } from './access.ts';
import { serveApi, serveRows } from './api.ts';
import { createApp } from './app.ts';
import { serveHealth, type ProbeOptions } from './health.ts';
import { Ingests, type HeartbeatSettings, type IngestAccess } from './heartbeats/ingests.ts';
import { serveHeartbeats } from './heartbeats/route.ts';
import { Streams } from './heartbeats/streams.ts';
import { servePage } from './page.ts';
import { Pushes, servePushes } from './pushRoute.ts';
import type { Context } from './route.ts';
import { socketPath } from './socket.ts';
import { Workers } from './workers/workers.ts';

/** Node's own 511 connections are a fraction of a second's heartbeats. The kernel may allow fewer. */
const BACKLOG = 16_384;

/** What a reload can change. */
export interface ListenerSettings extends AccessSettings {
  /** From `serverCertificate`. */
  certificate: Certificate | undefined;
  sites: string[];
  heartbeats: HeartbeatSettings & { streamsPerAddress: number };
  pushed: PushedSource[];
}

interface ListenerOptions extends ProbeOptions, ListenerSettings {
  listen: { host: string; port: number };
  /** Absent in a process that is no gateway, and so serves only its health and metrics. */
  gateway?: {
    context: Context;
    /** Where to offer the socket, if this process has the directory to itself. */
    dataDir?: string;
    pageFolder: string;
    /** Without it, no heartbeats or pushes are taken. */
    ingest?: IngestAccess;
  };
}

export interface Listener {
  port: number;
  run: Task;
  /** No connection is dropped. */
  reconfigure(settings: ListenerSettings): void;
}

/** Starts listening, so that a port in use is known before anything else begins. */
export async function openListener(options: ListenerOptions): Promise<Listener> {
  const { logger, listen, gateway } = options;
  const authorizer = new Authorizer(options);
  const network = createApp({ authorizer, logger, https: options.certificate });
  const apps = [network];
  const workers = new Workers();
  const ingests =
    gateway?.ingest && new Ingests({ ...gateway.ingest, context: gateway.context, logger });
  ingests?.configure(options.sites, options.heartbeats);
  const streams = new Streams(options.heartbeats.streamsPerAddress);
  const pushes = gateway?.ingest && new Pushes({ ...gateway.ingest, logger });
  pushes?.configure(options.pushed);

  serveHealth(network, options, authorizer);
  if (gateway) {
    const { context, pageFolder } = gateway;
    if (ingests) serveHeartbeats(network, { ingests, streams, authorizer, logger });
    context.lastPush = (name, withinMs) => pushes?.get(name)?.last(withinMs);
    if (pushes) servePushes(network, pushes);
    serveApi(network, { context, workers }, authorizer);
    servePage(network, pageFolder);
  }
  await network.listen({ ...listen, backlog: BACKLOG }).catch((error: unknown) => {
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
    serveApi(local, { context: gateway.context, workers });
    serveRows(local, gateway.context);
    apps.push(local);
    await listenOnSocket(local, gateway.dataDir).catch(async (error: unknown) => {
      await network.close();
      throw error;
    });
  }

  return {
    port: (network.server.address() as AddressInfo).port,
    reconfigure({ certificate, sites, heartbeats, pushed, ...access }) {
      if (certificate && network.server instanceof TlsServer)
        network.server.setSecureContext(certificate);
      authorizer.reconfigure(access);
      ingests?.configure(sites, heartbeats);
      streams.perAddress = heartbeats.streamsPerAddress;
      pushes?.configure(pushed);
    },
    async run(signal) {
      await runTasks([aborted, async (stop) => ingests?.run(stop)], signal);
      streams.close();
      workers.close();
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
