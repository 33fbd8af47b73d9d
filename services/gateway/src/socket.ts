import { createHash } from 'node:crypto';
import { request, type IncomingMessage, type RequestOptions } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

/** The longest path that a Unix socket may have on macOS, which allows less than Linux. */
const MAX_LENGTH = 100;

/** Where commands reach the instance that has `dataDir` open. Only its owner can enter the folder. */
export function socketPath(dataDir: string): string {
  const path = resolve(dataDir, 'run', 'api.sock');
  if (Buffer.byteLength(path) <= MAX_LENGTH) return path;
  const digest = createHash('sha256').update(path).digest('hex').slice(0, 16);
  return join(tmpdir(), `stallwatch-${digest}`, 'api.sock');
}

export function isServing(dataDir: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(socketPath(dataDir));
    socket.on('connect', () => resolve(true)).on('error', () => resolve(false));
    socket.end();
  });
}

/** With Node's own client, since loading undici would take a command longer than most answers do. */
export const askOnSocket = (
  dataDir: string,
  { body, ...options }: RequestOptions & { body?: string },
): Promise<IncomingMessage> =>
  new Promise((resolve, reject) => {
    request({ ...options, socketPath: socketPath(dataDir), agent: false }, resolve)
      .on('error', reject)
      .end(body);
  });
