import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { HOUR, MINUTE, UserError } from '@stallwatch/core';
import type { Output, RouteName } from '@stallwatch/gateway';
import {
  ADDRESSES,
  askOnSocket,
  HttpError,
  isServing,
  socketPath,
} from '@stallwatch/gateway/client';
import {
  answered,
  describeError,
  Http,
  tryParseTrustedJson,
  urlSchema,
  withDeadline,
  type Reply,
} from '@stallwatch/runtime';
import { z } from 'zod';
import { readConfigFile, socketDirOf, type ConfigFlags } from './config/file.ts';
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
  const url = process.env.STALLWATCH_URL;
  if (!url && !existsSync(socketPath(dataDir)))
    throw new UserError(
      "its records are pushed to a gateway, and none runs on this data directory. Set STALLWATCH_URL to the gateway's address, and STALLWATCH_TOKEN to its read token.",
    );
  return over(url ? atUrl(url, MINUTE) : onSocket(dataDir, MINUTE), use);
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
  const file = await readConfigFile(flags);
  const dataDir = socketDirOf(flags, file);
  if (dataDir !== undefined && (await isServing(dataDir))) return onSocket(dataDir);
  // Loading the services and the routes would take longer than most answers, so that is left until it is needed.
  const { loadConfig } = await import('./config/index.ts');
  const config = await loadConfig(flags, { secrets: false, file });
  const { connectLocally } = await import('./localConnection.ts');
  return (await connectLocally(config)) ?? onSocket(config.dataDir);
}

function atUrl(url: string, timeout = HOUR): Connection {
  if (!urlSchema.safeParse(url).success)
    throw new UserError('--url: write a URL such as http://127.0.0.1:9470.');
  const base = url.replace(/\/+$/, '');
  // HTTP_PROXY is often set for other programs, and its proxy would see the token.
  const proxy = process.env.STALLWATCH_PROXY || undefined;
  const http = new Http({ timeout, proxy, proxySetting: 'STALLWATCH_PROXY' });
  const token = process.env.STALLWATCH_TOKEN;
  return {
    async call(route, input) {
      if (ADDRESSES[route].access === 'socket') {
        throw new UserError(
          'That is never taken over the network. Run this beside the data, with --data-dir or --config.',
        );
      }
      const { path, headers, ...request } = requestFor(route, input);
      const authorization = token && `Bearer ${token}`;
      const sent = http.send(base + path, { ...request, headers: { ...headers, authorization } });
      return outputOf(sent, base);
    },
    close: () => http.close(),
  };
}

function onSocket(dataDir: string, timeout = HOUR): Connection {
  const deadline = { host: 'it', timeout, hint: 'Run `stallwatch doctor`.' };
  return {
    call(route, input) {
      const sent = withDeadline(deadline, async (signal): Promise<Reply> => {
        const reply = await askOnSocket(dataDir, { ...requestFor(route, input), signal });
        return { status: reply.statusCode ?? 0, text: await text(reply), header: () => undefined };
      });
      return outputOf(sent, socketPath(dataDir));
    },
    close: () => Promise.resolve(),
  };
}

interface Request {
  method: (typeof ADDRESSES)[RouteName]['method'];
  path: string;
  headers?: Record<string, string>;
  body?: string;
}

function requestFor(route: RouteName, input: Input): Request {
  const { method, path: pattern } = ADDRESSES[route];
  const [, key = ''] = /:(\w+)/.exec(pattern) ?? [];
  const { [key]: inPath, ...rest } = input;
  const path = pattern.replace(/:\w+/, encodeURIComponent(String(inPath)));
  if (method === 'POST') {
    const headers = { 'content-type': 'application/json' };
    return { method, path, headers, body: JSON.stringify(rest) };
  }
  const query = new URLSearchParams(
    Object.entries(rest).flatMap(([name, value]) =>
      [value].flat().map((one): [string, string] => [name, String(one)]),
    ),
  );
  return { method, path: query.size > 0 ? `${path}?${query.toString()}` : path };
}

async function outputOf(sent: Promise<Reply>, address: string): Promise<unknown> {
  const reply = await sent.catch((error: unknown) => {
    throw new UserError(`Cannot reach stallwatch: ${describeError(error)}`, { cause: error });
  });
  const json = tryParseTrustedJson(reply.text);
  if (reply.status === 200 && json !== undefined) return json;
  const { error, ...details } = z.looseObject({ error: z.string() }).safeParse(json).data ?? {
    error: `${address} ${answered(reply)}, and not as stallwatch does. Check --url.`,
  };
  const needsToken = reply.header('www-authenticate') === 'Bearer';
  const advice = needsToken ? ' This command takes it from STALLWATCH_TOKEN.' : '';
  throw new HttpError(reply.status, error + advice, { details });
}
