import { existsSync } from 'node:fs';
import { HOUR, MINUTE, UserError } from '@stallwatch/core';
import type { Output, RouteName } from '@stallwatch/gateway';
import { ADDRESSES, HttpError, isServing, socketPath } from '@stallwatch/gateway/client';
import {
  answered,
  describeError,
  Http,
  tryParseTrustedJson,
  urlSchema,
  type HttpOptions,
} from '@stallwatch/runtime';
import { z } from 'zod';
import type { ConfigFlags } from './config/index.ts';
import type { Connection } from './localConnection.ts';

export interface TargetFlags extends ConfigFlags {
  url?: string;
}

type Input = Record<string, unknown>;

/**
 * Calls the gateway's routes: over the network, through a data directory's socket, or in process.
 */
export type Api = <Name extends RouteName>(name: Name, input?: Input) => Promise<Output<Name>>;

/** Reaches the data that `flags` point at, for as long as `use` runs. */
export async function withClient<T>(flags: TargetFlags, use: (api: Api) => Promise<T>): Promise<T> {
  return over(await connect(flags), use);
}

/** As `withClient`, for what only a running gateway knows. It never opens the data itself. */
export function withRunning<T>(dataDir: string, use: (api: Api) => Promise<T>): Promise<T> {
  const [url, path] = [process.env.STALLWATCH_URL, socketPath(dataDir)];
  if (!url && !existsSync(path))
    throw new UserError(
      "its records are pushed to a gateway, and none runs on this data directory. Set STALLWATCH_URL to the gateway's address, and STALLWATCH_TOKEN to its read token.",
    );
  const timeout = MINUTE;
  return over(
    url ? atUrl(url, { timeout }) : remote('http://localhost', { socketPath: path, timeout }),
    use,
  );
}

function over<T>(connection: Connection, use: (api: Api) => Promise<T>): Promise<T> {
  const api: Api = async (name, input = {}) => {
    const given = Object.fromEntries(
      Object.entries(input).filter(([, value]) => value !== undefined),
    );
    return (await connection.call(name, given)) as Output<typeof name>;
  };
  return use(api).finally(() => connection.close());
}

async function connect(flags: TargetFlags): Promise<Connection> {
  const url =
    flags.url ?? ((flags.config ?? flags.dataDir) ? undefined : process.env.STALLWATCH_URL);
  if (url) return atUrl(url);
  // Loading the services and the routes would take longer than most answers, so that is left until it is needed.
  const { loadConfig } = await import('./config/index.ts');
  const config = await loadConfig(flags, { secrets: false });
  const isServed = !config.kafka && (await isServing(config.dataDir));
  const local = !isServed && (await (await import('./localConnection.ts')).connectLocally(config));
  return local || remote('http://localhost', { socketPath: socketPath(config.dataDir) });
}

function atUrl(url: string, options: Partial<HttpOptions> = {}): Connection {
  if (!urlSchema.safeParse(url).success)
    throw new UserError('--url: write a URL such as http://127.0.0.1:9470.');
  // HTTP_PROXY is often set for other programs, and its proxy would see the token.
  const route = {
    proxy: process.env.STALLWATCH_PROXY || undefined,
    proxySetting: 'STALLWATCH_PROXY',
  };
  return remote(url.replace(/\/+$/, ''), { ...route, ...options }, process.env.STALLWATCH_TOKEN);
}

function remote(base: string, options: Partial<HttpOptions>, token?: string): Connection {
  const http = new Http({ timeout: HOUR, ...options });
  return {
    async call(route, input) {
      const { method, path, access } = ADDRESSES[route];
      if (access === 'socket' && !options.socketPath) {
        throw new UserError(
          'That is never taken over the network. Run this beside the data, with --data-dir or --config.',
        );
      }
      const [, key = ''] = /:(\w+)/.exec(path) ?? [];
      const { [key]: inPath, ...rest } = input;
      const url = new URL(base + path.replace(/:\w+/, encodeURIComponent(String(inPath))));
      if (method !== 'POST')
        url.search = new URLSearchParams(
          Object.entries(rest).flatMap(([name, value]) =>
            [value].flat().map((one): [string, string] => [name, String(one)]),
          ),
        ).toString();
      const body = method === 'POST' ? JSON.stringify(rest) : undefined;
      const headers = {
        authorization: token && `Bearer ${token}`,
        'content-type': body && 'application/json',
      };
      const reply = await http.send(url, { method, headers, body }).catch((error: unknown) => {
        throw new UserError(`Cannot reach stallwatch: ${describeError(error)}`, {
          cause: error,
        });
      });
      const json = tryParseTrustedJson(reply.text);
      if (reply.status === 200 && json !== undefined) return json;
      const { error, ...details } = z.looseObject({ error: z.string() }).safeParse(json).data ?? {
        error: `${base} ${answered(reply)}, and not as stallwatch does. Check --url.`,
      };
      const needsToken = reply.header('www-authenticate') === 'Bearer';
      const advice = needsToken ? ' This command takes it from STALLWATCH_TOKEN.' : '';
      throw new HttpError(reply.status, error + advice, { details });
    },
    close: () => http.close(),
  };
}
