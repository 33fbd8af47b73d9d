import { Fleet } from '@stallwatch/simulator';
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
export const regionOf = (n: number) => Math.floor(n / REGION);
export const jujuName = (n: number) => `model-${Math.floor(n / MODEL)}/${n % MODEL}`;

/** Machines that are redeployed, and sometimes fail. 1% change state each minute, and 0.1% are stuck. */
export class Workload {
  readonly states: Uint8Array;
  readonly regions: number;
  #order: Uint32Array;
  #next = 0;
  #tick = 0;
  /** The changes to come, by tick. */
  #planned = new Map<number, [machine: number, state: number][]>();

  constructor(machines: number, seed: number) {
    this.states = new Uint8Array(machines);
    this.regions = Math.ceil(machines / REGION);
    const next = random(seed);
    this.#order = Uint32Array.from(this.states.keys());
    for (let n = machines - 1; n > 0; n--) {
      const other = Math.floor(next() * (n + 1));
      [this.#order[n], this.#order[other]] = [defined(this.#order[other]), defined(this.#order[n])];
    }
    // Into the steady state, before anyone looks.
    while (this.#tick < DEPLOY_TAKES + STUCK_FOR) this.advance();
  }

  machinesOf(region: number) {
    const count = Math.min(REGION, this.states.length - region * REGION);
    return Array.from({ length: count }, (_, n) => region * REGION + n);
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

  /** Simulators that hold these machines as they now are. */
  fleetOf(machines: Iterable<number>) {
    const fleet = new Fleet();
    for (const n of machines) this.show(fleet, n);
    return fleet;
  }

  show(fleet: Fleet, n: number) {
    const [host, name, state] = [hostname(n), jujuName(n), this.states[n]];
    const known = fleet.maas.machines.has(host);
    if (!known) fleet.maas.add(host, { system_id: systemId(n) });
    if (!known || state === DEPLOYING) fleet.deploying(name, host);
    if (state === RUNNING) fleet.deployed(name, host);
    if (state === FAILED) fleet.maas.set(host, 'Failed deployment', 'Installation failed');
  }

  #plan(tick: number, n: number, state: number) {
    if (!this.#planned.has(tick)) this.#planned.set(tick, []);
    this.#planned.get(tick)?.push([n, state]);
  }
}
