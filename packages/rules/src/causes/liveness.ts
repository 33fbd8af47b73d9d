import {
  count,
  isCurrent,
  isMachine,
  listOf,
  MINUTE,
  Subject,
  workOn,
  type Machine,
  type Resource,
  type Site,
} from '@stallwatch/core';
import { quote, says, sentences, vendor } from '../wording.ts';
import { bmcFault } from './power.ts';
import { WINDOW } from './together.ts';

const STARTS_WITHIN = 2 * MINUTE;

/** When another witness saw the machine come up. Heartbeats start later, so their deadline counts from here. */
export const backSince = (machine: Subject): number =>
  Math.max(
    0,
    ...[machine.provider('running'), machine.orchestrator('running')].map((one) => one?.since ?? 0),
  );

/** Since when the machine under a replica or container has run. It is 0 with no machine, and unset if that is not up. */
export function hostUpSince(site: Site, record: Resource): number | undefined {
  const host = site.get(record.host, 'machine');
  if (!host) return 0;
  return host.phase === 'running' ? host.since : undefined;
}

/** The replicas on a host that have been stuck on their way up since about when `lost` was last heard. */
const unstartedOn = (site: Site, host: Subject, lost: Resource): Resource[] =>
  workOn(site, host).filter(
    ({ role, phase, since }) =>
      role === 'replica' &&
      phase === 'provisioning' &&
      since >= lost.since - WINDOW &&
      site.isPast(since + STARTS_WITHIN),
  );

/** Sentences on whether the other witnesses show the host of a lost agent to be alive. */
export function explainLiveness(site: Site, host: Subject, lost: Resource): string | undefined {
  const current = (record: Machine | undefined): Machine | undefined =>
    record && record !== lost && isCurrent(site, record) ? record : undefined;
  const instance = current(host.powerWitness);
  const isHypervisorLost = site.get(instance?.host, 'domain')?.phase === 'lost';
  // An orchestrator can call its agent connected for minutes after the provider knows that the host is down.
  const isDown = isHypervisorLost || ['stopped', 'failed', 'gone'].includes(instance?.phase ?? '');
  // Heartbeats are missed only after `silentAfter`, so until then they prove nothing.
  const heard = current(host.agent('running'));
  const beating = heard && site.isPast(lost.since + site.policy.silentAfter) ? heard : undefined;
  const connected = isDown ? undefined : current(host.orchestrator('running'));
  const containers = workOn(site, host).filter(
    (one) => !isDown && isMachine(one) && one.phase === 'running' && current(one),
  );

  // A host whose disk hangs keeps its connections open, and can start nothing.
  const unstarted = beating ? [] : unstartedOn(site, host, lost);
  if (unstarted.length > 0 && (connected ?? containers[0])) {
    return sentences(
      connected && says(site, connected),
      `But ${listOf(
        unstarted.map(({ name }) => name),
        3,
      )}, placed there since, ${unstarted.length > 1 ? 'have' : 'has'} not started`,
      'So probably the host itself hangs, as when its disk does, or is out of memory',
    );
  }

  const signs = [
    beating && `it still sends heartbeats${beating.message ? ` (${beating.message})` : ''}`,
    connected && `its ${vendor(site, connected)} machine agent is connected`,
    containers.length > 0 && `${count(containers.length, 'container')} on it still report`,
  ].filter((sign) => typeof sign === 'string');
  if (signs.length > 0) {
    return sentences(
      `The host is alive: ${signs.join(', and ')}`,
      'Probably only the agent, or its connection, is at fault',
    );
  }
  if (instance && isHypervisorLost) {
    return sentences(
      `${vendor(site, instance)} says that the hypervisor under it is not reporting, so the host is probably down`,
    );
  }
  const silent = lost.witness !== 'agent' && host.agent('lost') !== undefined;
  return sentences(
    silent && 'Its heartbeats have stopped too, so the host is probably down or cut off',
    instance &&
      `${vendor(site, instance)} says ${instance.status}${instance.phase === 'running' && !instance.bmc ? ', which shows power but not a working system' : ''}`,
    bmcFault(instance),
    instance?.phase === 'offline' && quote(site, instance),
    !silent && !instance && 'No other witness shows whether the host is alive',
  );
}
