// The heartbeat agent, with the real curl.
import { Fleet, Simulator } from '@stallwatch/simulator';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { startNginx } from '../servers/nginx.ts';
import { freePort } from '../servers/process.ts';
import { Machine } from '../support/machine.ts';
import { during, Product, quickly } from '../support/product.ts';

const tokens = { ingest: { east: 'ingest-east-0123456789', west: 'ingest-west-0123456789' } };

test.each(['juju', 'maas'])(
  'the agent that the snippet for %s installs reports to the gateway',
  async (via) => {
    const fleet = during(await new Fleet().listen()).running('prod/0', 'alder');
    const product = await during(new Product()).configure({
      tokens,
      sources: [quickly(fleet.maas, { site: 'east' })],
    });
    await product.start();
    const { stdout } = await product.command(['agent', via, '--site', 'east']);
    const cloudInit = via === 'juju' ? parse(parse(stdout)['cloudinit-userdata']) : parse(stdout);
    expect(cloudInit[via === 'juju' ? 'preruncmd' : 'runcmd'].at(-1)).toContain(
      'stallwatch-heartbeat.service',
    );

    const machine = during(new Machine(fleet.maas.machine('alder').system_id));
    for (const { path, content, permissions } of cloudInit.write_files)
      machine.write(path, content, permissions);
    machine.write('/var/lib/juju/agents/machine-0/agent.conf', '');
    machine.service(via === 'juju' ? 'jujuagentd-machine-0' : 'jujud-machine-0', 'failed');
    machine.cloudInit(`"error" \\ ${via}`);
    const script = machine.agent([]);
    expect([await script.exited, script.output]).toEqual([0, '']);
    const expected = {
      site: 'east',
      subject: `maas/machine/${fleet.maas.machine('alder').system_id}`,
      message: `cloud-init: error  ${via}, juju-agent: failed`,
    };
    await expect
      .poll(() => product.json('status', '--source', 'heartbeats', '--kind', 'machine'))
      .toContainEqual(expect.objectContaining(expected));
  },
);

test('the agent waits for as long as a busy gateway asks, and then sends its heartbeat again', async () => {
  class Busy extends Simulator {
    heardAt = [];
    answer() {
      const isFirst = this.heardAt.push(performance.now()) === 1;
      return isFirst
        ? { status: 429, headers: { 'retry-after': '2' }, body: {} }
        : { status: 202, body: {} };
    }
  }
  const gateway = during(await new Busy().listen());
  const agent = during(new Machine('m')).agent([], { STALLWATCH_URL: gateway.origin });
  expect(await agent.exited).toBe(0);
  const [first, second] = gateway.heardAt;
  expect(second - first).toBeGreaterThan(1900);
});

describe.concurrent('an agent that stays', () => {
  /** A gateway, and a machine that beats each second, through nginx if it has `proxy`'s settings. */
  async function staying({ onTestFinished }, { proxy, heartbeats } = {}) {
    const kept = (resource) => (onTestFinished(() => resource.close()), resource);
    const product = await kept(new Product()).configure({
      sources: [],
      heartbeats: { silentAfter: '6s', ...heartbeats },
    });
    const run = await product.start();
    let { url } = product;
    if (proxy !== undefined) {
      const port = await freePort();
      const server = `server { listen 127.0.0.1:${port}; location / { ${proxy} proxy_pass ${url}; } }`;
      kept(await startNginx(server, port));
      url = `http://127.0.0.1:${port}`;
    }
    const machine = kept(new Machine('i-1'));
    machine.service('nomad', 'active');
    const env = { STALLWATCH_URL: `${url}/v1/heartbeats`, STALLWATCH_INTERVAL: '1' };
    const agent = machine.agent(['--stay'], env);

    const accepted = async () => {
      const metrics = await (await fetch(`${product.url}/metrics`)).text();
      return Number(/result="accepted"} (\d+)/.exec(metrics)?.[1] ?? 0);
    };
    const history = async () => {
      const query =
        "SELECT status, message FROM stored_history FINAL WHERE kind = 'machine' AND change != 'baseline' ORDER BY at";
      return (await product.json('sql', query)).map(
        ({ status, message }) => `${status}, ${message}`,
      );
    };
    async function beats(count) {
      const before = await accepted();
      await agent.until(async () => (await accepted()) >= before + count);
    }
    /** It runs systemctl for each request. On a busy machine its first stream can seem held back, and is tried again. */
    const untilStreaming = () =>
      agent.until(async () => {
        const before = machine.calls('systemctl');
        await beats(6);
        return machine.calls('systemctl') - before < 3;
      });
    return { product, run, machine, agent, beats, history, untilStreaming };
  }
  const WELL = 'alive, cloud-init: done, nomad-agent: active';
  const STREAMING = 'proxy_request_buffering off; proxy_http_version 1.1;';

  test.for([undefined, STREAMING])(
    'keeps its connection, runs few commands, tells what changes, and is missed when it dies (%s)',
    async (proxy, context) => {
      const { machine, agent, beats, history, untilStreaming } = await staying(context, { proxy });
      await beats(4);
      await untilStreaming();
      expect(machine.calls('cloud-init')).toBe(1);

      const told = [WELL];
      async function tells(state) {
        told.push(state);
        await context.expect.poll(history).toEqual(told);
      }
      machine.service('nomad', 'failed');
      await tells('alive, cloud-init: done, nomad-agent: failed');
      machine.cloudInit('error');
      await tells('alive, cloud-init: error, nomad-agent: failed');
      expect(agent.output).not.toContain('curl:');
      await machine.close();
      await tells('silent, cloud-init: error, nomad-agent: failed');
    },
  );

  test.for([
    ['a proxy that buffers', { proxy: '' }],
    ['a proxy that cuts', { proxy: `${STREAMING} client_body_timeout 700ms;` }],
    ['a gateway that takes no stream', { heartbeats: { streamsPerAddress: 0 } }],
  ])('posts instead, and is never missed, with %s', async ([, settings], context) => {
    const { agent, beats, history } = await staying(context, settings);
    await agent.until(() => agent.stderr.includes('after 4 of them'));
    await beats(3);
    expect(await history()).toEqual([WELL]);
  });

  test.for(['SIGTERM', 'SIGKILL'])(
    'is not missed for a restart of the gateway by %s, and connects again',
    async (signal, context) => {
      const { product, run, beats, history, untilStreaming } = await staying(context);
      await beats(4);
      await run.stop(signal);
      await product.start();
      await beats(2);
      await untilStreaming();
      expect(await history()).toEqual([WELL]);
    },
  );
});
