import {
  count,
  firstRead,
  key,
  machineBehind,
  membersOf,
  MINUTE,
  type Domain,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { heardBy, lossesByDomain, lossOf } from '../causes/losses.ts';
import {
  aliveIn,
  hostOutage,
  lingeringOutage,
  predates,
  healthyNeighbour,
  type Outage,
} from '../causes/outages.ts';
import {
  describeLosses,
  FOLLOWS_FROM_OUTAGE,
  namesIn,
  witnessesOfOutage,
} from '../causes/outageText.ts';
import { bmcFault } from '../causes/power.ts';
import { WINDOW } from '../causes/together.ts';
import { command, commentedOut } from '../commands.ts';
import type { Cause, Finding, Rule } from '../rule.ts';
import { says, sentences, title, vendor } from '../wording.ts';

/** What a compute service that has stopped cannot finish, though its guests run on. */
const OPERATIONS = ['removal-stalled', 'provisioning-stalled', 'operation-stalled'];

export const hostDown: Rule = {
  name: 'host-down',
  critical: true,
  after: 3 * MINUTE,
  check(subject, site) {
    const host = subject.is('domain');
    if (host?.kind !== 'hypervisor') return undefined;
    const outage = hostOutage(site, host);
    if (outage) return dead(site, host, outage);
    if (host.phase !== 'lost') {
      const lingering = lingeringOutage(site, host);
      return lingering && { ...dead(site, host, lingering), tentative: 'doubtful' };
    }
    const losses = lossesByDomain(site).get(host.id) ?? [];
    if (losses.some((loss) => predates(site, host, loss))) return undefined;
    const isAlive = aliveIn(site, host) > losses.length;
    const finding = isAlive ? onlyItsService(site, host) : dead(site, host, undefined);
    // Its vendor's word alone shows nothing while no report can arrive. Guests that are lost do.
    const relays = site
      .withKey(key.outagesOf(host.source), 'component')
      .filter(({ outage }) => outage?.mutesHosts);
    return isAlive || losses.length === 0 ? { ...finding, follows: relays } : finding;
  },
};

function onlyItsService(site: Site, host: Domain): Finding {
  const span = { from: host.since - WINDOW, to: host.since + WINDOW };
  return {
    about: host,
    severity: 'warning',
    since: host.since,
    covers: { rules: OPERATIONS, during: span },
    cause: () => causeOf(site, host),
    explain() {
      const guests = membersOf(site, host);
      const beating = guests.filter((guest) => heardBy(site, guest)?.witness === 'agent').length;
      return {
        summary: `${vendor(site, host)} says that hypervisor ${host.name} is ${host.status}, but ${aliveIn(site, host)} of its ${count(guests.length, 'machine')} are alive.`,
        cause: sentences(
          beating > 0 ? `Still sending heartbeats: ${beating}` : 'Their agents are connected',
          'Probably only its compute service, or that one’s connection, is at fault',
          'Until that is back, nothing can be built, changed or deleted there',
        ),
        suggestion: [command(site, host, 'inspect')],
        affected: namesIn(site, host, Infinity),
      };
    },
  };
}

function dead(site: Site, host: Domain, outage: Outage | undefined): Finding {
  const isReported = host.phase === 'lost';
  const machine = machineBehind(site, host);
  const span = outage?.span ?? { from: host.since - WINDOW, to: host.since + WINDOW };
  const lost = outage?.lost ?? [];
  return {
    about: host,
    witnesses: outage ? witnessesOfOutage(outage) : [host],
    evidence: [host, ...(machine?.records ?? []), ...lost.slice(0, 3).map(({ record }) => record)],
    since: Math.min(isReported ? host.since : Infinity, outage?.since ?? Infinity),
    worseSince: lost.every(({ record }) => record.since > (firstRead(site, record) ?? 0))
      ? outage?.since
      : undefined,
    covers: { rules: FOLLOWS_FROM_OUTAGE, during: span },
    cause: () => causeOf(site, host),
    explain() {
      const guests = count(membersOf(site, host).length, 'machine');
      const well = outage && healthyNeighbour(site, host, outage);
      const instance = machine?.hardware();
      return {
        summary: outage
          ? `Hypervisor ${host.name} is down: ${lost.length} of its ${guests} were lost together.`
          : `${vendor(site, host)} says that hypervisor ${host.name} is ${host.status}. It has ${guests}.`,
        cause: sentences(
          outage && isReported && `${vendor(site, host)} says that it is ${host.status}`,
          outage ? describeLosses(site, lost) : 'No witness shows whether they are alive',
          well && `The machines on ${well.name} are well`,
          machine &&
            `It is the machine ${title(site, machine)}${lossOf(site, machine) ? ', which is lost too' : ''}`,
          instance && (bmcFault(instance) ?? says(site, instance)),
          noHypervisorReports(site, host) &&
            'No hypervisor reports, so the fault may be in the control plane',
        ),
        suggestion: [
          command(site, host, 'inspect'),
          command(site, instance, 'queryPower'),
          commentedOut(
            'Only if the host is surely off, and no disk is local to it, or data is lost',
            command(site, host, 'evacuate'),
          ),
        ],
        affected: namesIn(site, host, span.from),
        extent: 1 + lost.length,
      };
    },
  };
}

/** Whether several hypervisors of a source, or of one of its zones, are lost and none is running. */
function noHypervisorReports(site: Site, { source }: Resource, zone?: Domain): boolean {
  return site.memo(`none reports ${zone?.id ?? source}`, () => {
    const hosts = site
      .withKey(key.domains, 'domain')
      .filter(
        (one) => one.kind === 'hypervisor' && (zone ? one.zone === zone.id : one.source === source),
      );
    return (
      hosts.filter(({ phase }) => phase === 'lost').length > 1 &&
      hosts.every(({ phase }) => phase !== 'running')
    );
  });
}

function causeOf(site: Site, host: Domain): Cause {
  if (noHypervisorReports(site, host))
    return {
      key: `hypervisors ${host.source}`,
      strength: 'named',
      title: `No hypervisor reports to ${vendor(site, host)}`,
    };
  const zone = site.get(host.zone, 'domain');
  return zone && noHypervisorReports(site, host, zone)
    ? { key: zone.id, strength: 'named', title: `No hypervisor in zone ${zone.name} reports` }
    : { key: host.id, strength: 'own', title: `Hypervisor ${host.name} is down` };
}
