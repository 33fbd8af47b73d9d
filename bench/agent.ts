// What the heartbeat agent costs the machine that it runs on, against one curl POST for each beat.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { sumBy } from '@stallwatch/core';
import { launch, onPath } from '../test/servers/process.ts';
import { Machine } from '../test/support/machine.ts';
import { startProduct, TOKENS } from './product.ts';
import type { Size } from './size.ts';
import { defined, eventually, withResources } from './support.ts';
import { cpuWithChildrenOf } from './worker.ts';
import { beatOf, BEATS_PER_STREAM, systemId } from './workload.ts';

/** The kernel counts CPU in hundredths of a second, which is too coarse for one. */
const AGENTS = 10;

/** A Juju machine. Its stand-in for systemctl also starts the real one, which is most of what a call costs. */
function machineOf(n: number) {
  const machine = new Machine(systemId(n));
  machine.write('/var/lib/juju/agents/machine-0/agent.conf', '');
  machine.service('jujud-machine-0', 'active');
  const standIn = readFileSync(join(machine.root, 'bin/systemctl'), 'utf8');
  const real = `${onPath('systemctl') ?? 'true'} --version >/dev/null`;
  machine.write('/bin/systemctl', `${standIn}\n${real}`, '0755');
  return machine;
}

/** The agents beat each second. They use no CPU while they wait, so a beat costs what it does at 30 s. */
export const measureAgent = ({ agentStreams }: Size) =>
  withResources(async (keep) => {
    const { product } = await startProduct(keep, { sources: [] });
    const url = `${product.url}/v1/heartbeats`;
    async function beatsSoFar() {
      const headers = { authorization: `Bearer ${TOKENS.read}` };
      const metrics = await (await fetch(`${product.url}/metrics`, { headers })).text();
      return Number(/result="accepted"} (\d+)/.exec(metrics)?.[1] ?? 0);
    }
    async function millisecondsPerBeat(pids: number[], work: () => Promise<unknown>) {
      const cpu = () => sumBy(pids, cpuWithChildrenOf);
      const [beats, before] = [await beatsSoFar(), cpu()];
      await work();
      return (1000 * (cpu() - before)) / ((await beatsSoFar()) - beats);
    }

    const machines = Array.from({ length: AGENTS }, (_, n) => keep(machineOf(n)));
    const env = { STALLWATCH_URL: url, STALLWATCH_TOKEN: TOKENS.ingest, STALLWATCH_INTERVAL: '1' };
    const agents = machines.map((machine) => machine.agent(['--stay'], env));
    await eventually(60, async () => assert.ok((await beatsSoFar()) >= 3 * AGENTS));
    // A stream's processes are counted when it ends, so this is a whole number of streams.
    const beats = agentStreams * BEATS_PER_STREAM;
    const pids = agents.map(({ child }) => defined(child.pid));
    const agentMs = await millisecondsPerBeat(pids, () => setTimeout(beats * 1000));
    assert.equal(agents.map(({ output }) => output).join(''), '');
    for (const machine of machines) await machine.close();

    const shell = keep(launch('sh', []));
    const post = `curl -sf -o /dev/null -H 'Authorization: Bearer ${TOKENS.ingest}' -H 'Content-Type: application/json' -d '${JSON.stringify(beatOf(0))}' ${url}\n`;
    const curlMs = await millisecondsPerBeat([defined(shell.child.pid)], () => {
      shell.child.stdin.write(`${post.repeat(AGENTS * beats)}echo done\n`);
      return shell.until(() => shell.stdout.includes('done'));
    });
    return { agentMs, curlMs };
  });
