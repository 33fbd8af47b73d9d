import { DEFAULT_POLICY } from '@stallwatch/core';
import { Gate } from '@stallwatch/review/gate';
import { Fleet } from '@stallwatch/simulator';
import { read, sourceType } from '@stallwatch/sources';
import { START } from './scenario.ts';

/** A simulated fleet, and `wait`'s gate on it, in memory and on a clock of their own. */
export class Pipeline extends Fleet {
  now = START;
  /** May change a source's data before it is read. */
  tamper = (_source, data) => data;

  constructor(readonly sources = ['juju', 'maas', 'openstack', 'nomad']) {
    super();
    for (const simulator of this.all) simulator.now = () => this.now;
  }

  /** Gives a function that polls every two seconds for so many, and tells how the wait stands by then. */
  wait(match, options = {}) {
    const gate = new Gate({ match, ...options }, DEFAULT_POLICY, this.#poll());
    let progress = gate.progress();
    return (seconds = 0) => {
      for (let left = seconds; left > 0 && !progress.hasFailed && !progress.settled; left -= 2) {
        this.now += 2000;
        for (const poll of this.#poll()) {
          gate.take(poll);
          progress = gate.progress();
        }
      }
      const result = progress.hasFailed ? 'failed' : progress.settled ? 'passed' : 'waiting';
      return { ...progress, result };
    };
  }

  #poll() {
    return this.sources.map((name) => {
      const [type, at] = [sourceType(name), this.now];
      const reading = read(type, this.tamper(name, this[name].data()), { name, at });
      const timing = { at, tookMs: 0, nextInMs: 2000 };
      return { source: { name, site: 'default', type }, poll: { reading, timing } };
    });
  }
}
