import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import type { FastifyInstance } from 'fastify';

const TYPES: Record<string, string> = {
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
};

/** The page's views. Each is the same document, which reads the address to know what to show. */
const VIEWS = [
  'incidents',
  'alerts',
  'fleet',
  'timeline',
  'find',
  'stats',
  'check',
  'sources',
  'silences',
  'runbook',
];

/** Serves the built web page from `folder`. It holds no data, so it needs no token. */
export function servePage(app: FastifyInstance, folder: string): void {
  if (!existsSync(folder)) return;
  const document = readFileSync(join(folder, 'index.html'));
  for (const path of ['/', ...VIEWS.flatMap((view) => [`/${view}`, `/${view}/*`])])
    app.get(path, (_, reply) => reply.type('text/html; charset=utf-8').send(document));
  // A person who mistypes an address gets the page, which says so. A program gets JSON.
  app.get('/*', ({ url, headers }, reply) => {
    if (url.startsWith('/v1/') || !headers.accept?.includes('text/html'))
      return reply.callNotFound();
    return reply.code(404).type('text/html; charset=utf-8').send(document);
  });
  for (const name of readdirSync(join(folder, 'assets'))) {
    const asset = readFileSync(join(folder, 'assets', name));
    app.get(`/assets/${name}`, (_, reply) =>
      reply
        .type(TYPES[extname(name)] ?? 'application/octet-stream')
        .header('cache-control', 'max-age=31536000, immutable')
        .send(asset),
    );
  }
}
