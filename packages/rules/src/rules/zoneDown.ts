import { count, membersOf, MINUTE } from '@stallwatch/core';
import { lingeringOutage, healthyNeighbour, zoneOutage } from '../causes/outages.ts';
import {
  describeLosses,
  FOLLOWS_FROM_OUTAGE,
  namesIn,
  witnessesOfOutage,
} from '../causes/outageText.ts';
import { command } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { sentences, vendor } from '../wording.ts';

export const zoneDown: Rule = {
  name: 'zone-down',
  critical: true,
  after: 3 * MINUTE,
  check(subject, site) {
    const zone = subject.is('domain');
    if (zone?.kind !== 'zone') return undefined;
    const outage = zoneOutage(site, zone) ?? lingeringOutage(site, zone);
    if (!outage) return undefined;
    const well = zoneOutage(site, zone) && healthyNeighbour(site, zone, outage);
    const { lost, since, span } = outage;
    return {
      about: zone,
      witnesses: witnessesOfOutage(outage),
      evidence: [zone, ...lost.slice(0, 3).map(({ record }) => record)],
      since,
      tentative: well ? undefined : 'doubtful',
      covers: { rules: FOLLOWS_FROM_OUTAGE, during: span },
      cause: () => ({ key: zone.id, strength: 'named', title: `Zone ${zone.name} is down` }),
      explain: () => ({
        summary: `${vendor(site, zone)} zone ${zone.name} is down: ${lost.length} of its ${count(membersOf(site, zone).length, 'machine')} were lost together.`,
        cause: sentences(
          describeLosses(site, lost),
          well &&
            `Zone ${well.name} is well, so probably this one has lost its power or its network`,
        ),
        suggestion: [
          '# Check the zone’s power and switches before you touch any machine',
          command(site, zone, 'inspect'),
          command(site, lost[0]?.machine.hardware(), 'queryPower'),
        ],
        affected: namesIn(site, zone, span.from),
        extent: lost.length,
      }),
    };
  },
};
