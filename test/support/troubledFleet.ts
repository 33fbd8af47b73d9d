import { iso, MINUTE } from '@stallwatch/core';
import { FAILURES, thingsNumbered } from '../simulation/failures.ts';
import { World } from '../simulation/world.ts';
import { Scenario } from './scenario.ts';

/** These find things whose witnesses all say that they are well. */
const FIND_WELL = ['power-control-lost', 'instance-orphaned', 'instance-shared', 'flapping'];
const MENDED_AT = 10;

export const QUICK_RULES = Object.fromEntries(FAILURES.map(({ rule }) => [rule, { after: '1m' }]));

/**
 * Those failures and five that the seed picks. Most are then mended. At the first of `instants` their alerts are
 * open, and at the second the mended ones wait to see the recovery last.
 */
export function troubledFleet(seed) {
  const world = new World(seed);
  const fleet = new Scenario({ rules: QUICK_RULES }, { fresh: true });
  const estate = { world, fleet, beating: new Set(['bastion']) };
  const start = fleet.now;
  const failures = [
    ...Array.from({ length: 5 }, () => world.pick(FAILURES)),
    ...FAILURES.filter(({ rule }) => FIND_WELL.includes(rule)),
  ];
  for (let n = 20; n < 30; n++) fleet.running(`prod/${n}`, `steady-${n}`);
  for (const [n, failure] of failures.entries()) {
    const one = thingsNumbered(n);
    if (failure.wasRunning) fleet.running(one.name, one.host);
    if (failure.wasRunning) estate.beating.add(one.host);
    failure.setUp?.(estate, one);
    world.after(world.between(2, 4) * MINUTE, () => failure.begin(estate, one));
    if (failure.mend && (failure.rule === FIND_WELL[0] || world.chance(0.7)))
      world.after(MENDED_AT * MINUTE, () => failure.mend(estate, one));
  }
  const beat = () => (fleet.agents = new Map([...estate.beating].map((host) => [host, {}])));
  beat();
  fleet.run(`${MENDED_AT + 4}m`, () => [world.pass(MINUTE), beat()]);
  const instants = [MENDED_AT - 1, MENDED_AT + 1].map((n) => iso(start + n * MINUTE + 1000));
  return { scenario: fleet, instants };
}

export const openAt = ({ alerts }, at) =>
  alerts.filter(({ openedAt, resolvedAt }) => openedAt <= at && (resolvedAt ?? '9') > at);
