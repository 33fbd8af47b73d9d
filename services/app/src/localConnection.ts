import { UserError } from '@stallwatch/core';
import { callRoute, ROUTES, type Route, type RouteName } from '@stallwatch/gateway';
import { createLogger } from '@stallwatch/runtime';
import { catchUp, openBackend, requireData, type Backend } from './backend.ts';
import type { Config } from './config/index.ts';

export interface Connection {
  call(name: RouteName, input: Record<string, unknown>): Promise<unknown>;
  close(): Promise<void>;
}

/** Runs the routes in this process. Gives nothing if a running instance has the data. */
export async function connectLocally(config: Config): Promise<Connection | undefined> {
  requireData(config);
  const backend = await openBackend(config, createLogger('error'));
  if (!backend) return undefined;
  let appended = false;
  const append: Backend['context']['append'] = (site, payloads) => {
    if (config.clickhouse && !config.kafka) {
      throw new UserError(
        'Without Kafka only the running stallwatch may write to the log. Reach it with --url, or from its own machine.',
      );
    }
    appended = true;
    return backend.context.append(site, payloads);
  };
  return {
    call: (name, input) => callRoute(ROUTES[name] as Route, input, { ...backend.context, append }),
    async close() {
      if (appended && !config.kafka) await catchUp(backend, createLogger('error'));
      await backend.close();
    },
  };
}
