import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { HttpError } from '../httpError.ts';
import { Stream, type Sender } from './stream.ts';

/** For the memory's sake. */
const MOST_STREAMS = 100_000;

export const isStream = ({ headers }: IncomingMessage): boolean =>
  /^application\/x-ndjson\s*(;|$)/i.test(headers['content-type'] ?? '');

/**
 * The requests that agents keep open, which spares both sides a connection for each beat. Nothing is sent back until
 * one ends: once nginx has had any reply, it passes no more of the request on.
 */
export class Streams {
  readonly #open = new Set<Sender>();
  readonly #byAddress = new Map<string, number>();
  /** The database, the pollers and the agents that post need file descriptors too. */
  readonly #most = Math.min(MOST_STREAMS, 0.8 * (openFileLimit() - 1024));

  /** `perAddress` is for a proxy, which may have only a few hundred connections for all its clients. */
  constructor(public perAddress: number) {}

  read(request: IncomingMessage, sender: Sender): void {
    this.#admit(request, sender);
    const stream = new Stream(sender);
    request.on('data', (chunk: Buffer) => stream.read(chunk)).on('end', () => void stream.end());
  }

  /**
   * Each agent finds out at its own next beat, so they do not all come back at once. Were the connection only
   * closed, curl 7.88 would not notice until the beat after.
   */
  close(): void {
    const stopping = new HttpError(503, 'This gateway is stopping. Send the heartbeat again.');
    for (const sender of this.#open) sender.refuse(stopping);
  }

  #admit(request: IncomingMessage, sender: Sender): void {
    const address = request.socket.remoteAddress ?? '';
    const count = this.#byAddress.get(address) ?? 0;
    if (count >= this.perAddress)
      throw tooMany(`${address} has ${count} streams open`, '`heartbeats.streamsPerAddress`');
    if (this.#open.size >= this.#most)
      throw tooMany(`This gateway has ${this.#open.size} streams open`, 'its limit of open files');
    this.#open.add(sender);
    this.#byAddress.set(address, count + 1);
    const { socket } = request;
    // A request that was answered early gets no `close` of its own, and one that ends may leave its socket open.
    const release = (): void => {
      socket.off('close', release);
      if (!this.#open.delete(sender)) return;
      const left = (this.#byAddress.get(address) ?? 1) - 1;
      if (left > 0) this.#byAddress.set(address, left);
      else this.#byAddress.delete(address);
    };
    request.on('close', release);
    socket.on('close', release);
  }
}

const tooMany = (reason: string, limit: string): HttpError =>
  new HttpError(429, `${reason}. Post each heartbeat instead, or raise ${limit}.`);

/** Node raises its own limit to the hard one as it starts. Only Linux shows it, and macOS allows 10,240. */
function openFileLimit(): number {
  if (process.platform !== 'linux') return 10_240;
  return Number(/open files\s+(\d+)/.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1]);
}
