import { exec } from 'node:child_process';
import { chmodSync, copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { condaProgram } from './downloads.ts';
import { freePort, launch, scratchDirectory } from './process.ts';

const NOBODY = 65_534;

export const NOMAD = condaProgram('nomad', '1.11.3', 160);

/**
 * A real agent with ACLs on. Its settings keep it from contacting anything but itself, and the other `servers`
 * that are started with it.
 */
export async function startNomad({ servers = 1 } = {}) {
  const scratch = scratchDirectory();
  const at = (name) => join(scratch.path, name);
  const [http, rpc, serf] = [await freePort(), await freePort(), await freePort()];
  // As root, the client would rewrite the host's cgroups. Another user needs a copy that it can read.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  chmodSync(scratch.path, 0o777);
  copyFileSync(NOMAD.path(), at('nomad'));
  copyFileSync(new URL('nomad-loopback.hcl', import.meta.url), at('loopback.hcl'));
  const agents = [];
  function launchAgent(name, [http, rpc, serf], role) {
    writeFileSync(
      at(`${name}.hcl`),
      `ports {\n http = ${http}\n rpc = ${rpc}\n serf = ${serf}\n}\nacl {\n enabled = true\n}\n`,
    );
    const args = [
      'agent',
      `-config=${at('loopback.hcl')}`,
      `-config=${at(`${name}.hcl`)}`,
      `-data-dir=${at(name)}`,
      ...role,
    ];
    agents.unshift(
      launch(at('nomad'), args, {
        ...user,
        cwd: scratch.path,
        env: { PATH: '/usr/bin:/bin:/usr/sbin' },
      }),
    );
    return agents[0];
  }
  const asServer = ['-server', `-bootstrap-expect=${servers}`];
  const agent = launchAgent('data', [http, rpc, serf], [...asServer, '-client']);
  const otherServers = [];
  for (let n = 2; n <= servers; n++) {
    const ports = [await freePort(), await freePort(), await freePort()];
    const joining = [`-node=server-${n}`, `-retry-join=127.0.0.1:${serf}`, '-retry-interval=1s'];
    otherServers.push(launchAgent(`server-${n}`, ports, [...asServer, ...joining]));
  }

  const url = `http://127.0.0.1:${http}`;
  let token = '';
  async function call(method, path, body) {
    const reply = await fetch(`${url}/v1/${path}`, {
      method,
      headers: { 'x-nomad-token': token },
      body: JSON.stringify(body),
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${path}: ${reply.status} ${text}`);
    return text ? JSON.parse(text) : undefined;
  }
  token = (await agent.until(() => call('POST', 'acl/bootstrap'))).SecretID;
  await agent.until(async () => (await call('GET', 'nodes'))[0]?.Status === 'ready');

  /** A task can outlive the agent, so `script` must end by itself. */
  function submit(id, namespace, { type = 'service', script = 'true', memory = 10, job, group }) {
    const task = {
      Name: 'app',
      Driver: 'raw_exec',
      Config: { command: '/bin/sh', args: ['-c', script] },
      Resources: { CPU: 10, MemoryMB: memory },
    };
    return call('PUT', 'jobs', {
      Job: {
        ID: id,
        Namespace: namespace,
        Type: type,
        Datacenters: ['dc1'],
        TaskGroups: [{ Name: 'app', Tasks: [task], ...group }],
        ...job,
      },
    });
  }

  return {
    url,
    token,
    call,
    submit,
    otherServers,
    /** Runs a line of shell as an operator would, with the real `nomad` and the management token. */
    shell: (line, timeout = 30_000) =>
      promisify(exec)(line, {
        env: { PATH: `${scratch.path}:${process.env.PATH}`, NOMAD_ADDR: url, NOMAD_TOKEN: token },
        timeout,
      }),
    /** The node has 1024 MB, so this one is never placed and leaves no process behind. */
    submitTooBig: (id, namespace = 'default') => submit(id, namespace, { memory: 2000 }),
    /** Starts another client, in a datacenter where no job runs. */
    async addClient(name) {
      const ports = [await freePort(), await freePort(), await freePort()];
      const client = launchAgent(name, ports, [
        '-client',
        `-servers=127.0.0.1:${rpc}`,
        `-node=${name}`,
        '-dc=dc2',
      ]);
      await client.until(async () =>
        (await call('GET', 'nodes')).some(
          ({ Name, Status }) => Name === name && Status === 'ready',
        ),
      );
      return client;
    },
    /** Removes every job, and waits until the node has stopped their tasks. */
    async purgeAll() {
      for (const { ID, Namespace } of await call('GET', 'jobs?namespace=*'))
        await call('DELETE', `job/${ID}?namespace=${Namespace}&purge=true`);
      await agent.until(async () => {
        await call('PUT', 'client/gc');
        return readdirSync(at('data/alloc')).length === 0;
      });
    },
    async tokenFor(name, rules) {
      await call('POST', `acl/policy/${name}`, { Name: name, Rules: rules });
      return (await call('POST', 'acl/token', { Type: 'client', Policies: [name] })).SecretID;
    },
    async stop() {
      for (const one of agents) {
        one.child.kill('SIGCONT');
        await one.stop('SIGINT');
      }
      scratch.remove();
    },
  };
}
