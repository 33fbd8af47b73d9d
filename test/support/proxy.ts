import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect, createServer as createTcpServer } from 'node:net';
import { pipeline } from 'node:stream';

/** Listens on loopback, and on `close` drops every connection. */
export async function listening(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { port, origin: `http://127.0.0.1:${port}`, sockets, close };
}

/** Takes connections, and never says a word. */
export const silentServer = () => listening(createTcpServer((socket) => socket.resume()));

/** An HTTP proxy, to which every host name means loopback. */
export class TestProxy {
  /** `METHOD target` of each request. */
  asked = [];
  /** The Authorization header of each request that had one: what the proxy has learned. */
  credentials = [];
  /** The `user:password` that it wants. */
  login;
  /** `{ status, headers }` to answer in every server's place. */
  refusal;

  async listen(certificate) {
    const server = certificate ? createTlsServer(certificate) : createServer();
    server.on('request', (incoming, response) => this.#forward(incoming, response));
    server.on('connect', (incoming, socket) => this.#tunnel(incoming, socket));
    return Object.assign(this, await listening(server));
  }

  #refusalOf({ method, url, headers }) {
    this.asked.push(`${method} ${url}`);
    if (headers.authorization) this.credentials.push(headers.authorization);
    const isKnown = !this.login || headers['proxy-authorization'] === `Basic ${btoa(this.login)}`;
    return isKnown ? this.refusal : { status: 407 };
  }

  #forward(incoming, response) {
    const refuse = ({ status, headers }) => response.writeHead(status, headers).end('<p>No.</p>');
    const refusal = this.#refusalOf(incoming);
    if (refusal) return refuse(refusal);
    const { port, pathname, search } = new URL(incoming.url);
    const { method, headers } = incoming;
    delete headers['proxy-authorization'];
    const onward = request({ host: '127.0.0.1', port, path: pathname + search, method, headers });
    onward.on('error', () => refuse({ status: 503 }));
    onward.on('response', (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward);
  }

  #tunnel(incoming, socket) {
    const refusal = this.#refusalOf(incoming);
    if (refusal) return socket.end(`HTTP/1.1 ${refusal.status} No\r\n\r\n`);
    const onward = connect(Number(incoming.url.split(':').at(-1)), '127.0.0.1');
    onward.on('error', () => socket.end('HTTP/1.1 503 No\r\n\r\n'));
    onward.on('connect', () => {
      socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
      pipeline(socket, onward, socket, () => {});
    });
  }
}
