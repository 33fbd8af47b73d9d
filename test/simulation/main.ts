import { parseArgs } from 'node:util';
import { simulate } from './simulate.ts';
import { verdictViolations } from './verdicts.ts';

const USAGE =
  'Use --seeds N to run N seeds, from 1 or from --from N. Use --seed N to tell the story of one.';

function options() {
  try {
    const number = { type: 'string' };
    return parseArgs({ options: { seeds: number, from: number, seed: number } }).values;
  } catch {
    return { seeds: '' };
  }
}

const { seeds = '50', from = '1', seed } = options();
if (![seed ?? seeds, from].every((text) => /^[1-9]\d*$/.test(text))) {
  console.error(USAGE);
  process.exit(2);
}

function run(one) {
  try {
    const result = simulate(one);
    return { ...result, violations: [...result.violations, ...verdictViolations(one)] };
  } catch (error) {
    throw new Error(`Seed ${one} threw`, { cause: error });
  }
}

const chosen = seed
  ? [Number(seed)]
  : Array.from({ length: Number(seeds) }, (_, n) => Number(from) + n);
const totals = { failed: 0, failures: 0, mishaps: 0, events: 0, expiries: 0, slowest: 0 };
for (const one of chosen) {
  const { violations, story, counts } = run(one);
  if (seed) console.log(story.join('\n'));
  for (const violation of violations) console.log(`Seed ${one}: ${violation}`);
  if (violations.length > 0 && !seed)
    console.log(`  To see why: npm run simulate -- --seed ${one}`);
  totals.failed += Number(violations.length > 0);
  for (const key of ['failures', 'mishaps', 'events', 'expiries']) totals[key] += counts[key];
  totals.slowest = Math.max(totals.slowest, counts.slowest);
}

const { failed, failures, mishaps, events, expiries, slowest } = totals;
console.log(
  `${chosen.length - failed} of ${chosen.length} seeds passed: ${failures} failures in the fleet, ${mishaps} mishaps of ours, ` +
    `${events} events, ${expiries} expiries. The latest announcement was ${Math.round(slowest / 1000)} s past its deadline.`,
);
process.exitCode = failed > 0 ? 1 : 0;
