import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { generate } from 'selfsigned';

export interface Call {
  method: string;
  url: URL;
  headers: IncomingMessage['headers'];
  body: string;
}

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  /** Text is sent as it is, and anything else as JSON. */
  body: unknown;
  /** Writes the body in its place, for as long as it likes. */
  stream?: (response: ServerResponse) => void;
}

export interface Certificate {
  cert: string;
  key: string;
}

/** A self-signed certificate, which is also its own authority. */
export async function certificateFor(name: string): Promise<Certificate> {
  const { cert, private: key } = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [
      { name: 'basicConstraints', cA: true },
      { name: 'subjectAltName', altNames: [{ type: 2, value: name }] },
    ],
  });
  return { cert, key };
}

/** What every simulated server shares: a loopback port, a record of calls, and ways to misbehave. */
export abstract class Simulator {
  readonly calls: Call[] = [];
  /** May answer a call in the simulator's place, or hold it up. */
  intercept: ((call: Call) => Answer | undefined | Promise<Answer | undefined>) | undefined;
  /** The time, which tests may set. */
  now = (): number => Date.now();
  port = 0;
  /** The size of its replies so far. */
  sentBytes = 0;
  protected server: Server | undefined;
  #scheme = 'http';

  get origin(): string {
    return `${this.#scheme}://127.0.0.1:${this.port}`;
  }

  /** A second call, after `close`, comes back on the same port. */
  async listen(tls?: Certificate): Promise<this> {
    const handle = (request: IncomingMessage, response: ServerResponse): void => {
      this.#handle(request, response).catch(() => response.destroy());
    };
    this.#scheme = tls ? 'https' : 'http';
    this.server = tls ? createTlsServer(tls, handle) : createServer(handle);
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
    return this;
  }

  async close(): Promise<void> {
    if (!this.server?.listening) return;
    const closed = once(this.server.close(), 'close');
    this.server.closeAllConnections();
    await closed;
  }

  protected abstract answer(call: Call): Answer;

  protected get time(): string {
    return new Date(this.now()).toISOString();
  }

  protected note(call: Call): void {
    if (this.calls.push(call) > 10_000) this.calls.shift();
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', headers, url = '/' } = request;
    const call = { method, headers, url: new URL(url, this.origin), body: await text(request) };
    this.note(call);
    const {
      status = 200,
      headers: extra,
      body,
      stream,
    } = (await this.intercept?.(call)) ?? this.answer(call);
    const isText = typeof body === 'string';
    response.writeHead(status, {
      'content-type': isText ? 'text/plain' : 'application/json',
      ...extra,
    });
    if (stream) {
      response.flushHeaders();
      return stream(response);
    }
    const sent = isText ? body : JSON.stringify(body);
    this.sentBytes += sent.length;
    response.end(sent);
  }
}
