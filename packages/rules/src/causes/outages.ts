import {
  domainsUnder,
  firstRead,
  groupBy,
  hypervisorsAt,
  isWholeMachine,
  key,
  machineBehind,
  membersOf,
  Subject,
  unique,
  type Domain,
  type Resource,
  type Site,
} from '@stallwatch/core';
import type { Span } from '../rule.ts';
import { heardBy, lossesByDomain, lossOf, wasLostIn, type Loss } from './losses.ts';
import { isIn, lostTogether, spanOf, WINDOW } from './together.ts';

const FEWEST = 3;

/** The machines of a zone or hypervisor that were lost together. */
export interface Outage {
  lost: Loss[];
  /** When enough of them had been lost to make an outage. */
  since: number;
  span: Span;
}

export const aliveIn = (site: Site, domain: Domain): number =>
  site.memo(
    `alive ${domain.id}`,
    () => membersOf(site, domain).filter((one) => heardBy(site, one)).length,
  );

/** The hypervisor's outage, if most of its guests were lost together and something shows that it is to blame. */
export const hostOutage = (site: Site, hypervisor: Domain): Outage | undefined =>
  site.memo(`outage ${hypervisor.id}`, () => {
    const isShownUp = hypervisor.phase === 'running' && aliveIn(site, hypervisor) > 0;
    return isShownUp ? undefined : hostOutageOf(site, hypervisor, lossesUnder(site, hypervisor));
  });

/** host-down and zone-down need three lost machines to open. Once open, they stay while most are lost, however few. */
export const lingeringOutage = (site: Site, domain: Domain): Outage | undefined =>
  majorityOutage(site, domain, lossesUnder(site, domain), 1);

/** A guest that is reported as off is no sign of a dead hypervisor, since it takes a working one to report that. */
const lossesUnder = (site: Site, domain: Domain): Loss[] =>
  lossesIn(site, domain).filter(
    ({ machine }) => domain.kind === 'zone' || !machine.provider('stopped'),
  );

/** Three lost guests of 40 prove little. A quarter must be lost, or more than half if the host says that it is up. */
function isLargeShare(site: Site, domain: Domain, { lost }: Outage): boolean {
  const inUse = membersOf(site, domain).filter(
    (one) => !one.provider() || one.provider('running', 'stopped'),
  );
  return domain.phase === 'running'
    ? 2 * lost.length > inUse.length
    : 4 * lost.length >= inUse.length;
}

/** Guests take minutes to boot after their hypervisor is back. Until then, its outage still explains their loss. */
const hostOutageUntilGuestsReturn = (site: Site, hypervisor: Domain): Outage | undefined =>
  hypervisor.phase === 'running' && hypervisor.since > (hypervisor.firstSeen ?? 0)
    ? site.memo(`wake ${hypervisor.id}`, () =>
        hostOutageOf(site, hypervisor, lossesByDomain(site).get(hypervisor.id) ?? []),
      )
    : hostOutage(site, hypervisor);

function hostOutageOf(site: Site, hypervisor: Domain, losses: Loss[]): Outage | undefined {
  const few = majorityOutage(site, hypervisor, losses, 1);
  if (!few || hypervisor.phase === 'lost' || wasLostWithGuests(site, hypervisor, few)) return few;
  const many = majorityOutage(site, hypervisor, losses, FEWEST);
  return many && isLargeShare(site, hypervisor, many) && healthyNeighbour(site, hypervisor, many)
    ? many
    : undefined;
}

/** The zone's outage, if most of its machines were lost together and no other source's domain explains that. */
export const zoneOutage = (site: Site, zone: Domain): Outage | undefined =>
  site.memo(`outage ${zone.id}`, () => {
    const isExplained = (loss: Loss): boolean => {
      const domains = domainsUnder(site, loss.machine);
      return domains.some((other, index) => {
        if (other.source === zone.source) return false;
        if (other.kind === 'hypervisor') return isIn(hostOutage(site, other)?.span, loss);
        return index < domains.indexOf(zone) && isIn(zoneOutageByItself(site, other)?.span, loss);
      });
    };
    return (
      zoneOutageByItself(site, zone) &&
      zoneOutageOf(
        site,
        zone,
        lossesIn(site, zone).filter((loss) => !isExplained(loss)),
      )
    );
  });

const zoneOutageByItself = (site: Site, zone: Domain): Outage | undefined =>
  site.memo(`plain outage ${zone.id}`, () => zoneOutageOf(site, zone, lossesIn(site, zone)));

function zoneOutageOf(site: Site, zone: Domain, losses: Loss[]): Outage | undefined {
  const outage = majorityOutage(site, zone, losses, FEWEST);
  if (!outage) return undefined;
  // A zone needs two dead physical machines. One dead hypervisor and a stray loss on another are not enough.
  const boxes = groupBy(
    outage.lost,
    ({ machine }) => site.get(machine.provider()?.host, 'domain') ?? machine.lead,
  );
  const dead = [...boxes].filter(
    ([box, lost]) => box.role !== 'domain' || lost.length > aliveIn(site, box),
  );
  return dead.length > 1 && isLargeShare(site, zone, outage) && healthyNeighbour(site, zone, outage)
    ? outage
    : undefined;
}

/** The zone or hypervisor whose outage accounts for the loss of `record`. */
export function outageOver(site: Site, record: Resource): Domain | undefined {
  const machine = site.countWithKey(key.domains) > 0 && Subject.of(site, record);
  if (!machine) return undefined;
  return [...domainsUnder(site, machine), ...hypervisorsAt(site, machine)].find((domain) => {
    const [rule, outageOf] =
      domain.kind === 'zone'
        ? ['zone-down', zoneOutage]
        : ['host-down', hostOutageUntilGuestsReturn];
    return (
      site.policy.rules[rule]?.enabled !== false &&
      wasLostIn(site, outageOf(site, domain)?.span, record)
    );
  });
}

export const isInOutage = (site: Site, record: Resource): boolean =>
  outageOver(site, record) !== undefined;

/** A sibling zone or hypervisor that the same sources still hear. Without one, the fault may be in those sources. */
export function healthyNeighbour(site: Site, domain: Domain, { lost }: Outage): Domain | undefined {
  const sources = unique(lost.map(({ record }) => record.source));
  const isHeard = ({ records }: Subject): boolean =>
    records.some(({ source, phase }) => phase === 'running' && sources.includes(source));
  const isWell = (other: Domain): boolean =>
    membersOf(site, other).filter(isHeard).length >
    (lossesByDomain(site).get(other.id)?.length ?? 0);
  const well = site.memo(JSON.stringify(['well', domain.kind, domain.source, sources]), () =>
    site
      .withKey(key.domains, 'domain')
      .find(
        (other) => other.kind === domain.kind && other.source === domain.source && isWell(other),
      ),
  );
  return well === domain ? undefined : well;
}

/** Whether the hypervisor's own machine was lost with its guests, and is off or its source still hears most others. */
function wasLostWithGuests(site: Site, hypervisor: Domain, { span, lost }: Outage): boolean {
  const machine = machineBehind(site, hypervisor);
  const loss = machine && lossOf(site, machine);
  if (!loss || !isIn(span, loss)) return false;
  const own = new Set([loss, ...lost].map(({ record }) => record.subject));
  const others = site
    .ofSource(loss.record.source)
    .filter((one) => isWholeMachine(one) && !own.has(one.subject));
  const count = (phase: string): number => others.filter((one) => one.phase === phase).length;
  return machine.provider('stopped') !== undefined || count('running') > count('lost');
}

/** Whether a loss is from before we knew of the domain, as at an upgrade, and so has had an alert of its own. */
export const predates = (site: Site, domain: Domain, { since }: Loss): boolean =>
  (domain.firstSeen ?? 0) > Math.max(since, firstRead(site, domain) ?? 0);

function lossesIn(site: Site, domain: Domain): Loss[] {
  // Losses from before a hypervisor reported again are no longer its doing.
  const backAt =
    domain.phase === 'running' && domain.since > (domain.firstSeen ?? 0) ? domain.since : 0;
  const losses = lossesByDomain(site).get(domain.id) ?? [];
  return losses.filter((loss) => loss.since >= backAt && !predates(site, domain, loss));
}

function majorityOutage(
  site: Site,
  domain: Domain,
  losses: Loss[],
  fewest: number,
): Outage | undefined {
  const lost = lostTogether(losses, (size) => size >= fewest && size > aliveIn(site, domain));
  if (!lost) return undefined;
  const { since = 0 } = lost[Math.max(fewest - 1, aliveIn(site, domain))] ?? {};
  const span = spanOf(lost);
  // Whatever is lost later on a hypervisor that does not report is lost with it.
  const last =
    domain.phase === 'lost' ? losses.reduce((latest, one) => Math.max(latest, one.since), 0) : 0;
  return { lost, since, span: { ...span, to: Math.max(span.to, last + WINDOW) } };
}
