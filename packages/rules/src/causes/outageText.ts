import {
  count,
  groupBy,
  machinesIn,
  Subject,
  unique,
  workOn,
  type Domain,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { sentences, vendor } from '../wording.ts';
import type { Loss } from './losses.ts';
import type { Outage } from './outages.ts';
import { wasAtWork } from './replicas.ts';

/** The rules whose trouble is only to be expected on a machine that has no power or no network. */
export const FOLLOWS_FROM_OUTAGE = [
  'host-down',
  'removal-stalled',
  'instance-missing',
  'agent-never-started',
  'provisioning-stalled',
  'operation-stalled',
  'agent-lost',
  'flapping',
  'power-control-lost',
];

/** One record of each source that shows the losses. A poll of each must confirm them. */
export const witnessesOfOutage = ({ lost }: Outage): Resource[] =>
  [...groupBy(lost, ({ record }) => record.source).values()].flatMap(
    ([first]) => first?.record ?? [],
  );

/** Every machine in `domain`, and then what ran on them, even if it has been moved since `from`. */
export function namesIn(site: Site, domain: Domain, from: number): string[] {
  const machines = machinesIn(site, domain);
  const work = machines
    .flatMap((machine) => workOn(site, machine))
    .filter((one) => wasAtWork(one, from));
  return unique([...machines.map(({ lead }) => lead), ...work].map(({ name }) => name));
}

/** What each kind of witness says of the lost machines, in counts. */
export function describeLosses(site: Site, lost: Loss[]): string | undefined {
  const machines = lost.map(({ machine }) => machine);
  const agents = groupBy(
    machines.flatMap((one) => one.orchestrator('lost') ?? []),
    (record) => vendor(site, record),
  );
  const tally = (label: string, fits: (machine: Subject) => unknown): string | false => {
    const { length } = machines.filter(fits);
    return length > 0 && `${label}: ${length}`;
  };
  return sentences(
    ...[...agents].map(([name, records]) => `${name} has lost ${count(records.length, 'agent')}`),
    tally('No longer sending heartbeats', (one) => one.agent('lost')),
    tally('Powered off', (one) => one.provider('stopped')),
    tally('With a BMC that does not answer', (one) => one.hardware()?.bmc?.state === 'unreachable'),
  );
}
