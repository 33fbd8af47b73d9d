import { MINUTE } from '@stallwatch/core';
import { sameWords } from '../causes/shared.ts';
import { aliveDespiteBmc, bmcFault } from '../causes/power.ts';
import { command } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { sentences, title, vendor } from '../wording.ts';

/** Longer than an agent takes to be missed, or a provider to see that the power is back. */
const CONFLICT_AFTER = 8 * MINUTE;

export const powerControlLost: Rule = {
  name: 'power-control-lost',
  after: 30 * MINUTE,
  resolveAfter: 30 * MINUTE,
  findsWell: true,
  check(subject, site) {
    const instance = subject.hardware();
    if (!instance?.bmc || instance.phase === 'offline' || instance.phase === 'gone')
      return undefined;
    const alive = aliveDespiteBmc(subject);
    if (!alive && instance.bmc.state !== 'unreachable') return undefined;
    return {
      about: instance,
      witnesses: alive ? [instance, alive] : [instance],
      after: alive && CONFLICT_AFTER,
      // Nothing that runs on the machine follows from this.
      covers: { rules: [] },
      cause: () => sameWords(site, instance, instance.bmc?.error),
      explain: () => ({
        summary: alive
          ? `The BMC of ${title(site, subject)} says that it is off, but it is running.`
          : `${vendor(site, instance)} cannot control the power of ${title(site, subject)}.`,
        cause: alive
          ? sentences(
              alive.witness === 'agent'
                ? 'It still sends heartbeats'
                : `Its ${vendor(site, alive)} agent is connected`,
              `Probably the BMC is faulty, or ${vendor(site, instance)} has the address of another machine’s`,
            )
          : sentences(
              bmcFault(instance),
              'Until it does, the machine can be neither deployed nor released',
            ),
        suggestion: [command(site, instance, 'queryPower'), command(site, instance, 'history')],
        affected: [],
      }),
    };
  },
};
