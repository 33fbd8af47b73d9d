import type { IncomingHttpHeaders } from 'node:http';
import { Readable } from 'node:stream';
import { same } from '@stallwatch/core';
import { RemoteError, textOf, type Logger } from '@stallwatch/runtime';
import { MAX_BYTES, TOO_LARGE_HINT, type PushedSource } from '@stallwatch/sources/push';
import type { FastifyInstance } from 'fastify';
import { bearerCheck } from './access.ts';
import { readBytes } from './body.ts';
import { HttpError } from './httpError.ts';
import type { IngestAccess } from './heartbeats/ingests.ts';
import { PushFeed } from './pushFeed.ts';

/** The sources whose records are pushed to this gateway. */
export class Pushes {
  #feeds: PushFeed[] = [];

  constructor(private readonly to: IngestAccess & { logger: Logger }) {}

  configure(sources: PushedSource[]): void {
    this.#feeds = sources.map(
      (source) =>
        this.#feeds.find((feed) => same(feed.source, source)) ?? new PushFeed(source, this.to),
    );
  }

  get(name: string): PushFeed | undefined {
    return this.#feeds.find(({ source }) => source.name === name);
  }

  /** Throws unless the request has that source's own token. Only who has a token learns which sources there are. */
  admit(name: string, headers: IncomingHttpHeaders): PushFeed {
    const isGiven = bearerCheck(headers);
    const [own] = this.#feeds.filter(({ source }) => isGiven(Buffer.from(source.token)));
    if (own?.source.name === name) return own;
    if (own)
      throw new HttpError(
        this.get(name) ? 403 : 404,
        `That token is for /v1/sources/${own.source.name}/records. Check the name in the URL.`,
      );
    throw new HttpError(
      401,
      'This needs the `token` of the custom source that the URL names. Send it as "Authorization: Bearer TOKEN".',
      { headers: { 'www-authenticate': 'Bearer' } },
    );
  }
}

export function servePushes(app: FastifyInstance, pushes: Pushes): void {
  void app.register((scope, _options, done) => {
    // The body is left unread until the token is checked. Its type does not matter: curl calls JSON a form by default.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', (_request, _body, parsed) => parsed(null));
    scope.put<{ Params: { name: string } }>(
      '/v1/sources/:name/records',
      async ({ params: { name }, headers, raw }) => {
        pushes.admit(name, headers);
        const bytes = await readBytes(raw, MAX_BYTES);
        // A reload may have withdrawn the token while the body arrived.
        const feed = pushes.admit(name, headers);
        if (bytes) return feed.take(await textOf(Readable.from([bytes]), MAX_BYTES));
        const tooLarge = `the list is over ${MAX_BYTES / 2 ** 20} MiB`;
        return feed.refuse(413, new RemoteError(tooLarge, TOO_LARGE_HINT));
      },
    );
    done();
  });
}
