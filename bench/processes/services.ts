// The product in embedded mode, without its pollers: their events are posted to a port of its own.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { configSchema, openBackend, runServices, type Instance } from '@stallwatch/app';
import type { Event } from '@stallwatch/core';
import { createLogger } from '@stallwatch/runtime';
import { serve } from '../serve.ts';
import { defined } from '../support.ts';

export const methods = serve({
  async start(settings: { dataDir: string; [key: string]: unknown }) {
    const config = { ...configSchema.parse(settings), dataDir: settings.dataDir };
    const logger = createLogger('error');
    const backend = defined(await openBackend(config, logger));
    const inlet = createServer(async (request, response) => {
      await backend.log.append((await json(request)) as Event[]);
      response.end();
    });
    inlet.keepAliveTimeout = 0;
    await once(inlet.listen(0, '127.0.0.1'), 'listening');
    const url = await new Promise<string>((onReady) => {
      const services = ['gateway', 'projector', 'alerter'] as const;
      const instance: Instance = { config, services, logger, onReady, onAlert() {} };
      void runServices(instance, backend, [], new AbortController().signal);
    });
    return { url, logUrl: `http://127.0.0.1:${(inlet.address() as AddressInfo).port}` };
  },
});
