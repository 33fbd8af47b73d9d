import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { launch, ROOT, scratchDirectory, type Launched } from '../servers/process.ts';

/** Prints what the real one does for `show -p LoadState -p ActiveState -p MainPID UNIT…`. */
const SYSTEMCTL = `#!/bin/sh
echo systemctl >>"$STALLWATCH_ROOT/calls"
shift 7
for unit; do
  [ "$unit" = "$1" ] || echo
  cat "$STALLWATCH_ROOT/units/$unit" 2>/dev/null || printf 'MainPID=0\\nLoadState=not-found\\nActiveState=inactive\\n'
done`;

const CLOUD_INIT = `#!/bin/sh
echo cloud-init >>"$STALLWATCH_ROOT/calls"
cat "$STALLWATCH_ROOT/cloud-init-status"`;

/** A machine, as far as the heartbeat agent looks: its files, and stand-ins for its two commands. */
export class Machine {
  #scratch = scratchDirectory();
  #agents: Launched[] = [];
  root = this.#scratch.path;

  constructor(instanceId: string) {
    this.write('/var/lib/cloud/data/instance-id', `${instanceId}\n`);
    this.write('/proc/sys/kernel/random/boot_id', 'boot-1\n');
    this.write('/bin/systemctl', SYSTEMCTL, '0755');
    this.write('/bin/cloud-init', CLOUD_INIT, '0755');
    this.cloudInit('done');
  }

  write(path: string, content: string, permissions = '0644') {
    const file = join(this.root, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
    chmodSync(file, permissions);
  }

  cloudInit(status: string) {
    this.write('/cloud-init-status', `status: ${status}\n`);
    this.write('/run/cloud-init/result.json', JSON.stringify({ v1: { errors: [status] } }));
  }

  /** A service has a main process only while it is active. */
  service(name: string, state: string, pid = 4242) {
    const main = state === 'active' ? pid : 0;
    this.write(
      `/units/${name}.service`,
      `MainPID=${main}\nLoadState=loaded\nActiveState=${state}\n`,
    );
    if (main) this.write(`/proc/${pid}/stat`, '');
    else rmSync(join(this.root, `/proc/${pid}`), { recursive: true, force: true });
  }

  /** How often the agent has run a command. */
  calls(command: string) {
    const file = join(this.root, 'calls');
    const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
    return lines.filter((line) => line === command).length;
  }

  /** Runs the agent that is installed here, or else the one that we ship. */
  agent(args: string[], env: Record<string, string> = {}) {
    const installed = join(this.root, 'usr/local/bin/stallwatch-heartbeat');
    const shipped = join(ROOT, 'infra/agent/stallwatch-heartbeat');
    const agent = launch(existsSync(installed) ? installed : shipped, args, {
      env: { STALLWATCH_ROOT: this.root, PATH: `${this.root}/bin:${process.env.PATH}`, ...env },
      detached: true,
    });
    this.#agents.push(agent);
    return agent;
  }

  /** Ends each agent with its children, as systemd would. */
  async close() {
    for (const { child, exited } of this.#agents.splice(0)) {
      if (child.pid && child.exitCode === null) process.kill(-child.pid, 'SIGKILL');
      await exited;
    }
    this.#scratch.remove();
  }
}
