import { DEFAULT_POLICY, MINUTE, parseDuration, PollWriter, Writer } from '@stallwatch/core';
import { Fold } from '@stallwatch/rules';
import { START } from './scenario.ts';

/** Sources of no known vendor, whose records a test writes itself. They are polled once a minute. */
export class Invented {
  now = START;
  #sources = new Map();

  constructor(vendors = new Map(), policy = {}) {
    this.fold = new Fold('default', vendors);
    const configured = { type: 'configured', policy: { ...DEFAULT_POLICY, ...policy } };
    this.fold.apply(new Writer('default', 'alerter').stamp(configured, START));
  }

  /** Adds a record to a source, and gives it for the test to change. */
  add(source, witness, { name, ...fields }) {
    const poller = { source, system: source, witness, startedAt: START };
    if (!this.#sources.has(source))
      this.#sources.set(source, {
        writer: new PollWriter(new Writer('default', source), poller),
        records: [],
      });
    const record = { id: `${source}/${name}`, name, phase: 'running', status: 'up', ...fields };
    this.#sources.get(source).records.push(record);
    return record;
  }

  machine(source, witness, fields) {
    return this.add(source, witness, { role: 'machine', kind: 'machine', ...fields });
  }

  remove(record) {
    for (const source of this.#sources.values())
      source.records = source.records.filter((one) => one !== record);
  }

  run(duration) {
    for (const end = this.now + parseDuration(duration); this.now < end; this.now += MINUTE) {
      for (const { writer, records } of this.#sources.values()) {
        const coverage = { unread: [], malformed: 0 };
        const reading = { observed: structuredClone(records), unknown: [], excluded: [], coverage };
        const clock = { id: '00000000', uptime: this.now };
        for (const event of writer.read(reading, {
          at: this.now,
          clock,
          tookMs: 0,
          nextInMs: MINUTE,
        }))
          this.fold.apply(event);
      }
    }
    return this;
  }

  get alerts() {
    return this.fold.alerts;
  }

  stored({ id }) {
    return this.fold.site.get(id);
  }
}
