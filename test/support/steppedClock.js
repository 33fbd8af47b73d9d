// Preloaded with --import. Shifts the wall clock, and not the monotonic one, by the milliseconds in a file.
import { readFileSync } from 'node:fs';

const offset = () => Number(readFileSync(process.env.CLOCK_OFFSET_FILE, 'utf8'));
const now = (
  (real) => () =>
    real() + offset()
)(Date.now);

globalThis.Date = new Proxy(Date, {
  construct: (target, args) => new target(...(args.length > 0 ? args : [now()])),
  get: (target, key) => (key === 'now' ? now : target[key]),
});
