import { count, isCurrent, type Resource, type Site } from '@stallwatch/core';
import { descendants, type Subject } from '../subject.ts';
import { quote, sentences, vendor } from '../wording.ts';
import { bmcFault } from './power.ts';

/** When another witness saw the machine come up. Its heartbeats need a moment longer. */
export const backSince = (machine: Subject): number =>
  Math.max(
    0,
    ...[machine.provider('running'), machine.orchestrator('running')].map((one) => one?.since ?? 0),
  );

/** Whether the other witnesses show the host of a lost agent to be alive. */
export function explainLiveness(site: Site, host: Subject, lost: Resource): string | undefined {
  const current = (record: Resource | undefined): Resource | undefined =>
    record && record !== lost && isCurrent(site, record) ? record : undefined;
  const instance = current(host.provider());
  // Heartbeats are missed only after a while. An orchestrator is slower still to learn what the provider knows.
  const isDown =
    instance !== undefined &&
    (instance.hostDown === true || ['stopped', 'failed', 'gone'].includes(instance.phase));
  const beating =
    site.now - lost.since >= site.policy.silentAfter ? current(host.agent('running')) : undefined;
  const connected = isDown ? undefined : current(host.orchestrator('running'));
  const containers = host.records
    .flatMap((record) => descendants(site, record))
    .filter(
      (one) => !isDown && one.kind === 'container' && one.phase === 'running' && current(one),
    );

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
  if (instance?.hostDown) {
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
