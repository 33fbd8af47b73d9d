import type { IncomingMessage, ServerResponse } from 'node:http';
import { listOf } from '@stallwatch/core';
import type { Logger } from '@stallwatch/runtime';
import type { FastifyInstance } from 'fastify';
import type { Authorizer } from '../access.ts';
import { readJson } from '../body.ts';
import { errorReplyOf } from '../errorReply.ts';
import { HttpError } from '../httpError.ts';
import type { Receipt } from './body.ts';
import type { Ingest } from './ingest.ts';
import type { Ingests } from './ingests.ts';
import type { Sender } from './stream.ts';
import { isStream, type Streams } from './streams.ts';

const PATH = '/v1/heartbeats';
const HEADERS = [
  'content-type',
  'application/json; charset=utf-8',
  'x-content-type-options',
  'nosniff',
];

interface Options {
  ingests: Ingests;
  streams: Streams;
  authorizer: Authorizer;
  logger: Logger;
}

/** Heartbeats are nearly all of a gateway's work, and Fastify would double their cost. They go round it. */
export function serveHeartbeats(app: FastifyInstance, options: Options): void {
  app.server.removeAllListeners('request').on('request', (request, response) => {
    const { method, url = '' } = request;
    if (method === 'POST' && (url === PATH || url.startsWith(`${PATH}?`)))
      void answer(request, response, options);
    else app.routing(request, response);
  });
  // For other spellings of the path, and the second server that Fastify starts for `localhost`.
  app.post(
    PATH,
    { onRequest: (request, reply) => answer(request.raw, reply.hijack().raw, options) },
    () => undefined,
  );
}

async function answer(
  request: IncomingMessage,
  response: ServerResponse,
  options: Options,
): Promise<void> {
  const sender = new HttpSender(request, response, options);
  try {
    // The token is checked before the body is read.
    const ingest = sender.ingest();
    if (isStream(request)) return options.streams.read(request, sender);
    const { receipt, logged } = ingest.take(await readJson(request));
    await logged;
    sender.accept(receipt);
  } catch (error) {
    sender.refuse(error);
  }
}

class HttpSender implements Sender {
  constructor(
    private readonly request: IncomingMessage,
    private readonly response: ServerResponse,
    private readonly options: Options,
  ) {}

  ingest(): Ingest {
    return ingestFor(this.request, this.options);
  }

  accept(receipt: Receipt): void {
    if (!this.response.headersSent) send(this.response, 202, receipt);
  }

  refuse(error: unknown): void {
    const { request, response, options } = this;
    if (response.headersSent) return;
    const { status, headers, body } = errorReplyOf(error, PATH, options.logger);
    // Otherwise Node would go on reading the stream, and throw its lines away.
    if (isStream(request)) response.shouldKeepAlive = false;
    send(response, status, body, Object.entries(headers).flat());
  }
}

function ingestFor(request: IncomingMessage, { ingests, authorizer }: Options): Ingest {
  const { headers, url = '' } = request;
  authorizer.checkOrigin(headers, 'POST');
  const owned = authorizer.admit(request, 'ingest');
  const [asked, another] = sitesIn(url);
  if (another !== undefined) throw new HttpError(400, 'Give `site` only once in the URL.');
  if (owned && asked && owned !== asked)
    throw new HttpError(403, "That token is another site's. Leave `site` out of the URL.");
  const ingest = ingests.get(owned ?? asked ?? ingests.defaultSite);
  if (ingest) return ingest;
  throw new HttpError(404, `Add ?site=NAME to the URL, with one of: ${listOf(ingests.sites, 20)}.`);
}

/** A one-item cache, since the agents of a site all use one URL. */
let last = { url: '', sites: new Array<string>() };

function sitesIn(url: string): string[] {
  if (url !== last.url)
    last = { url, sites: new URLSearchParams(/\?.*/.exec(url)?.[0]).getAll('site') };
  return last.sites;
}

function send(
  response: ServerResponse,
  status: number,
  body: object,
  headers: string[] = [],
): void {
  const text = JSON.stringify(body);
  const length = String(Buffer.byteLength(text));
  response.writeHead(status, HEADERS.concat('content-length', length, headers)).end(text);
}
