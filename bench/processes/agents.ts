// The machines' own side: agents that send heartbeats, or tiny targets for Prometheus to scrape.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, type AddressInfo, type Socket } from 'node:net';
import { chunks } from '@stallwatch/core';
import { serve } from '../serve.ts';
import { defined, every } from '../support.ts';
import { beatOf, BEATS_PER_STREAM, hostname, systemId } from '../workload.ts';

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

/** Those of infra/agent/stallwatch-heartbeat, whose pauses end on whole seconds. */
const SECONDS_PER_BEAT = 30;

/** How many replies have had each status. 0 stands for a connection that failed. */
const replies: Record<number, number> = {};
const note = (status: number) => (replies[status] = (replies[status] ?? 0) + 1);

const chunk = (text: string) => `${text.length.toString(16)}\r\n${text}\r\n`;

/** What the agent sends with curl. Real ones would not fit on this machine, and bare sockets leave the CPU to the server. */
class Agent {
  #socket: Socket | undefined;
  #beats: number;
  #awaitsReply = false;

  constructor(
    private readonly fleet: Fleet,
    private readonly n: number,
    private readonly streams: boolean,
  ) {
    // The machines started at different times, so their streams end at different times.
    this.#beats = Math.floor(n / SECONDS_PER_BEAT);
  }

  beat() {
    if (this.#awaitsReply) return;
    if (!this.#socket) return this.#request();
    this.#awaitsReply = ++this.#beats % BEATS_PER_STREAM === 0;
    this.#socket.write(chunk(this.#awaitsReply ? '' : '\n'));
  }

  #request() {
    const { n, fleet, streams } = this;
    const { host, port } = new URL(fleet.url);
    const body = JSON.stringify(beatOf(n));
    const request = [
      'POST /v1/heartbeats?site=default HTTP/1.1',
      `Host: ${host}`,
      'User-Agent: curl/8.5.0',
      'Accept: */*',
      `Authorization: Bearer ${fleet.token}`,
      ...(streams
        ? [
            'Content-Type: application/x-ndjson',
            'Transfer-Encoding: chunked',
            '',
            chunk(`${body}\n`),
          ]
        : ['Content-Type: application/json', `Content-Length: ${body.length}`, '', body]),
    ];
    // Each machine has an address of its own, all on loopback.
    const localAddress = `127.${1 + (n >> 14)}.${(n >> 7) & 127}.${1 + (n & 127)}`;
    const socket = connect({ port: Number(port), host: '127.0.0.1', localAddress });
    if (streams) this.#socket = socket;
    socket.on('error', () => note(0)).write(request.join('\r\n'));
    const drop = () => {
      if (this.#socket === socket) [this.#socket, this.#awaitsReply] = [undefined, false];
    };
    socket.on('close', drop).once('data', (reply) => {
      const status = Number(reply.toString('latin1', 9, 12));
      note(status);
      socket.end();
      drop();
      // curl notices a stream that was cut short only when the next beat is written to it.
      if (streams && status === 202) this.#request();
    });
  }
}

export const methods = serve({
  /** Each machine's heartbeat once in each interval. The first `streams` of them stay connected, and the rest post. */
  beat(fleet: Fleet, interval: number, streams: number) {
    const agents = Array.from(
      { length: fleet.machines },
      (_, n) => new Agent(fleet, n, n < streams),
    );
    void every(interval / SECONDS_PER_BEAT, (second) => {
      for (let n = second % SECONDS_PER_BEAT; n < agents.length; n += SECONDS_PER_BEAT)
        agents[n]?.beat();
    });
  },

  replies: () => replies,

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
