import { count, MINUTE } from '@stallwatch/core';
import { lingeringOutage, wellBeside, zoneOutage } from '../causes/outages.ts';
import {
  describeLosses,
  FOLLOWS_FROM_OUTAGE,
  namesIn,
  witnessesOfOutage,
} from '../causes/outageText.ts';
import { command } from '../commands.ts';
import type { Rule } from '../rule.ts';
import { membersOf } from '../topology.ts';
import { sentences, vendor } from '../wording.ts';

export const zoneDown: Rule = {
  name: 'zone-down',
  critical: true,
  after: 3 * MINUTE,
  check(subject, site) {
    const zone = subject.is('zone');
    const outage = zone && (zoneOutage(site, zone) ?? lingeringOutage(site, zone));
    if (!outage) return undefined;
    const well = zoneOutage(site, zone) && wellBeside(site, zone, outage);
    const { lost, since, span } = outage;
    return {
      about: zone,
      witnesses: witnessesOfOutage(outage),
      evidence: [zone, ...lost.slice(0, 3).map(({ record }) => record)],
      timing: { since },
      certainty: well ? undefined : 'doubtful',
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
          command(site, lost[0]?.machine.provider(), 'queryPower'),
        ],
        affected: namesIn(site, zone, span.from),
      }),
    };
  },
};
