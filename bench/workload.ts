import { createHash } from 'node:crypto';
import { Fleet, uuidOf } from '@stallwatch/simulator';
import { random } from '../test/support/random.ts';
import { defined } from './support.ts';

export const [RUNNING, DEPLOYING, FAILED] = [0, 1, 2];

/** Machines to a Juju controller and its MAAS, and to a model. */
export const [REGION, MODEL] = [10_000, 1000];

/** A tick is a fifteenth of the interval: a second, at full size. */
export const TICKS_PER_INTERVAL = 15;
export const MINUTE = 60;
const [DEPLOY_TAKES, STUCK_FOR] = [3 * MINUTE, 2 * MINUTE];

export const hostname = (n: number) => `node-${n}`;
export const systemId = (n: number) => (36 ** 5 + n).toString(36);
export const jujuName = (n: number) => `model-${Math.floor(n / MODEL)}/${n % MODEL}`;

/** What the shipped agent says of a machine that is well. */
export const beatOf = (n: number) => ({
  hostname: hostname(n),
  bootId: createHash('md5').update(String(n)).digest('hex'),
  instanceId: systemId(n),
  checks: { 'cloud-init': 'done', 'juju-agent': 'active' },
});

/** The fields of a Juju machine that the simulator leaves out. With them it has a real one's 1 KB. */
function detailsOf(n: number) {
  const address = `10.${n >> 16}.${(n >> 8) & 255}.${n & 255}`;
  const nic = (id: number) => ({
    'ip-addresses': [address],
    'mac-address': `52:54:00:00:00:0${id}`,
    gateway: '10.0.0.1',
    'dns-nameservers': ['10.0.0.2'],
    space: 'alpha',
    'is-up': true,
  });
  return {
    'modification-status': { status: 'idle', info: '', data: {}, kind: '', version: '', life: '' },
    'dns-name': address,
    'ip-addresses': [address],
    'display-name': hostname(n),
    'network-interfaces': { eth0: nic(0), eth1: nic(1) },
    hardware: 'arch=amd64 cores=8 mem=32768M tags=virtual availability-zone=default',
    jobs: ['JobHostUnits'],
    'has-vote': false,
    'wants-vote': false,
  };
}

/** Machines that are redeployed, and sometimes fail. 1% change state each minute, and 0.1% are stuck. */
export class Workload {
  readonly states: Uint8Array;
  readonly regions: number;
  #order: Uint32Array;
  #next = 0;
  #tick = 0;
  /** The changes to come, by tick. */
  #planned = new Map<number, [machine: number, state: number][]>();

  constructor(
    machines: number,
    seed: number,
    private readonly regionSize = REGION,
  ) {
    this.states = new Uint8Array(machines);
    this.regions = Math.ceil(machines / regionSize);
    const next = random(seed);
    this.#order = Uint32Array.from(this.states.keys());
    for (let n = machines - 1; n > 0; n--) {
      const other = Math.floor(next() * (n + 1));
      [this.#order[n], this.#order[other]] = [defined(this.#order[other]), defined(this.#order[n])];
    }
    // Into the steady state, before anyone looks.
    while (this.#tick < DEPLOY_TAKES + STUCK_FOR) this.advance();
  }

  regionOf(n: number) {
    return Math.floor(n / this.regionSize);
  }

  machinesOf(region: number) {
    const first = region * this.regionSize;
    const count = Math.min(this.regionSize, this.states.length - first);
    return Array.from({ length: count }, (_, n) => first + n);
  }

  /** One tick. Gives the machines whose state it changed. */
  advance() {
    const { length } = this.states;
    const failuresPerTick = (0.001 * length) / STUCK_FOR;
    // A deployment is two changes, and a failure adds one.
    const startsPerTick = ((0.01 * length) / MINUTE - failuresPerTick) / 2;
    const share = failuresPerTick / startsPerTick;
    const now = ++this.#tick;
    for (; this.#next < now * startsPerTick; this.#next++) {
      const n = defined(this.#order[this.#next % length]);
      const fails = Math.floor((this.#next + 1) * share) > Math.floor(this.#next * share);
      this.#plan(now, n, DEPLOYING);
      if (fails) this.#plan(now + DEPLOY_TAKES, n, FAILED);
      this.#plan(now + DEPLOY_TAKES + (fails ? STUCK_FOR : 0), n, RUNNING);
    }
    const due = this.#planned.get(now) ?? [];
    this.#planned.delete(now);
    for (const [n, state] of due) this.states[n] = state;
    return due.map(([n]) => n);
  }

  /** How many machines are in each state. */
  census() {
    const count = (state: number) => this.states.filter((one) => one === state).length;
    return [count(RUNNING), count(DEPLOYING), count(FAILED)] as const;
  }

  /** A region's simulators, which hold these machines as they now are. */
  fleetOf(machines: Iterable<number>, region = 0) {
    const fleet = new Fleet();
    fleet.juju.uuid = uuidOf(`controller ${region}`);
    for (const n of machines) this.show(fleet, n);
    return fleet;
  }

  show(fleet: Fleet, n: number) {
    const [host, name, state] = [hostname(n), jujuName(n), this.states[n]];
    const known = fleet.maas.machines.has(host);
    if (!known) fleet.maas.add(host, { system_id: systemId(n) });
    if (!known || state === DEPLOYING) {
      const [model = '', number = ''] = name.split('/');
      Object.assign(fleet.deploying(name, host).juju.model(model).machine(number), detailsOf(n));
    }
    if (state === RUNNING) fleet.deployed(name, host);
    if (state === FAILED) fleet.maas.set(host, 'Failed deployment', 'Installation failed');
  }

  #plan(tick: number, n: number, state: number) {
    if (!this.#planned.has(tick)) this.#planned.set(tick, []);
    this.#planned.get(tick)?.push([n, state]);
  }
}

/** As the agent has it. */
export const BEATS_PER_STREAM = 8;
