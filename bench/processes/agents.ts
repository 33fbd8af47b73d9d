// The machines' own side: agents that post heartbeats, or tiny targets for Prometheus to scrape.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { chunks } from '@stallwatch/core';
import { serve } from '../serve.ts';
import { defined, every } from '../support.ts';
import { beatOf, hostname, systemId } from '../workload.ts';

interface Fleet {
  url: string;
  token: string;
  machines: number;
}

/**
 * `localhost` in every mix of cases. Prometheus takes each for another host, and so keeps a connection
 * to each target, as it would on a real estate, though hundreds of them share one port.
 */
const SPELLINGS = Array.from({ length: 512 }, (_, bits) =>
  'localhost'.replace(/./g, (letter, at: number) =>
    (bits >> at) & 1 ? letter.toUpperCase() : letter,
  ),
);

/** How many replies have had each status. 0 stands for a connection that failed. */
let replies: Record<number, number> = {};
const note = (status: number) => (replies[status] = (replies[status] ?? 0) + 1);
const statusOf = (reply: Buffer) => Number(reply.toString('latin1', 9, 12));

/** Each machine's request, as curl sends it. Bare sockets leave the most CPU to the server. */
function requestsOf({ url, token, machines }: Fleet) {
  return Array.from({ length: machines }, (_, n) => {
    const body = JSON.stringify(beatOf(n));
    const head = [
      'POST /v1/heartbeats?site=default HTTP/1.1',
      `Host: ${new URL(url).host}`,
      'User-Agent: curl/8.5.0',
      'Accept: */*',
      `Authorization: Bearer ${token}`,
      'Content-Type: application/json',
      `Content-Length: ${body.length}`,
    ];
    return Buffer.from([...head, '', body].join('\r\n'));
  });
}

const dial = ({ url }: Fleet) =>
  connect(Number(new URL(url).port), '127.0.0.1').on('error', () => note(0));

export const methods = serve({
  /** Each machine's heartbeat once in each interval, on a connection of its own. */
  beat(fleet: Fleet, interval: number) {
    const requests = requestsOf(fleet);
    void every(interval / requests.length, (turn) => {
      const socket = dial(fleet);
      socket.write(defined(requests[turn % requests.length]));
      socket.once('data', (reply) => (note(statusOf(reply)), socket.end()));
    });
  },

  /** As many single heartbeats as will be taken. Each connection waits for one's reply before the next. */
  async flood(fleet: Fleet, connections: number) {
    const requests = requestsOf(fleet);
    // All connect first, since a busy Node server accepts only one connection in each turn of its loop.
    const sockets = [];
    for (let n = 0; n < connections; n++) {
      const socket = dial(fleet);
      await once(socket, 'connect');
      sockets.push(socket);
      if (n % 4 === 0) await setTimeout(1);
    }
    let turn = 0;
    for (const socket of sockets) {
      const send = () => socket.write(defined(requests[turn++ % requests.length]));
      socket.on('data', (reply) => {
        if (reply.toString('latin1', 0, 5) !== 'HTTP/') return;
        note(statusOf(reply));
        send();
      });
      send();
    }
  },

  /** The replies since the last call. */
  replies() {
    const taken = replies;
    replies = {};
    return taken;
  },

  /** A target for each machine. Gives their addresses. */
  async expose(machines: number) {
    const targets = [];
    for (const some of chunks(Array(machines).keys(), SPELLINGS.length)) {
      const byAddress = new Map<string | undefined, number>();
      const server = createServer(({ headers }, response) => {
        const n = defined(byAddress.get(headers.host));
        const labels = `id="${systemId(n)}",host="${hostname(n)}"`;
        response
          .setHeader('content-type', 'text/plain; version=0.0.4')
          .end(`heartbeat_time_seconds{${labels}} ${Math.floor(Date.now() / 1000)}\n`);
      });
      // Prometheus keeps its connections.
      server.keepAliveTimeout = 0;
      await once(server.listen(0, '127.0.0.1'), 'listening');
      const { port } = server.address() as AddressInfo;
      for (const [index, n] of some.entries()) byAddress.set(`${SPELLINGS[index]}:${port}`, n);
      targets.push(...byAddress.keys());
    }
    return targets;
  },
});
