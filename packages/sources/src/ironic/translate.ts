import type { Observation } from '@stallwatch/core';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { instant, isMalformed, lookUp } from '../wire.ts';
import { Conductors } from './conductors.ts';
import { heartbeatOf, hindranceOf } from './diagnosis.ts';
import {
  bmcOf,
  errorIn,
  faultOf,
  isBusy,
  isSetAside,
  isSettled,
  managerOf,
  nameOf,
  namesOf,
  stateOf,
  stepOf,
  wordOf,
} from './nodes.ts';
import { SINCE, type Data, type Node } from './schema.ts';
import { POWER_FAILURE } from './statuses.ts';

type Machine = Observation<'machine'>;

export const SEES_ONLY_ITS_OWN =
  'A login to a project sees only the nodes that the project owns or leases. To see all, give the user the role `reader` on the system, and set `system_scope: all` in place of the project.';

export function translate(data: Data, reading: ReadingBuilder): void {
  reading.coverage.seesAll = data.projectSeesAll ?? true;
  reading.coverage.context = data.region ?? undefined;
  // Ironic answers a project that has no nodes with an empty list, and no error.
  if (typeof data.projectSeesAll === 'boolean' && data.nodes.length === 0) {
    const scope = reading.list('machine');
    reading.unread({ name: 'nodes', scope, error: 'the login sees none', hint: SEES_ONLY_ITS_OWN });
  }

  const idOf = (uuid: string): string => reading.id('machine', uuid);
  const all: Node[] = [];
  for (const node of data.nodes) {
    if (isMalformed(node)) reading.malformed(node.uuid && idOf(node.uuid));
    else all.push(node);
  }
  const watched = all.filter((node) => reading.wants(idOf(node.uuid), namesOf(node)));
  const conductors = new Conductors(data, reading, { all, watched });
  conductors.addRecords();
  for (const node of watched)
    reading.add({ id: idOf(node.uuid), ...describe(node, data, conductors, reading.at) });
}

function describe(node: Node, data: Data, conductors: Conductors, at: number): Omit<Machine, 'id'> {
  const { phase, wanted, waitsFor, released, qualifier } = stateOf(node);
  const { cause, diagnosis, stallsAfter } = hindranceOf(node, conductors, data.now ?? at);
  const qualifiers = [qualifier, node.maintenance && 'in maintenance'].filter(Boolean);
  const step = phase === 'failed' ? undefined : stepOf(node);
  const error = errorIn(node) ?? lookUp(data.probes?.history ?? {}, node.uuid)?.event ?? undefined;
  const reason = isSetAside(node)
    ? node.maintenance_reason || 'a person put it in maintenance'
    : undefined;
  const isLocked = cause === 'lock' || cause === 'dead lock';
  return {
    role: 'machine',
    kind: 'machine',
    layer: 'hardware',
    name: nameOf(node),
    ref: node.uuid,
    // The id of the Nova server on it, which is what an orchestrator above knows it by too.
    instanceId: node.instance_uuid || node.uuid,
    aliases: node.instance_uuid ? [node.uuid] : undefined,
    hostname: hostnameOf(node),
    phase,
    wanted,
    waitsFor,
    released,
    status: qualifiers.length > 0 ? `${wordOf(node)} (${qualifiers.join(', ')})` : wordOf(node),
    stage: step?.step ?? undefined,
    message: step?.step ? `at the step ${step.step}` : reason || error,
    error: phase === 'failed' ? error : undefined,
    // Ironic clears the error of a failed node when it next reads the power, so the fold keeps the last message.
    masked: (phase === 'failed' && !error) || undefined,
    since: sinceOf(node),
    flaw: phase === 'failed' ? undefined : flawOf(node),
    bmc: bmcOf(node),
    diagnosis,
    stallsAfter,
    traits: node.resource_class ? { flavor: node.resource_class } : undefined,
    labels: labelsOf(node),
    detail: {
      state: wordOf(node),
      manager: managerOf(node),
      instance: node.instance_uuid ?? undefined,
      lacksHistory: (data.version ?? Infinity) < SINCE.history || undefined,
      ...(!isSettled(node) && {
        cause,
        holder: isLocked ? (node.reservation ?? '') : undefined,
        outlivesRestart: (isLocked && conductors.outlivesRestart(node)) || undefined,
        inMaintenance: node.maintenance || undefined,
        isUnserved: node.conductor === null || undefined,
        isUnabortable: step?.abortable === false || undefined,
        isForUse: node.target_provision_state !== 'manageable' && !node.retired,
        allocation: node.allocation_uuid ?? undefined,
      }),
    },
  };
}

/** Nova calls the system after its server, Metal3 after the part of NAMESPACE~HOST, and others mostly after the node. */
function hostnameOf(node: Node): string | undefined {
  const name = managerOf(node) === 'Nova' ? node.instance_info?.display_name : node.name;
  return name?.replace(/^.*~/, '');
}

/** Not while an agent's heartbeats move the stamp, nor for what a lock, the power or an allocation makes of a node. */
function sinceOf(node: Node): number | undefined {
  const { phase } = stateOf(node);
  const isDated = phase === 'failed' || !(isSettled(node) || isBusy(node) || heartbeatOf(node));
  return isDated && phase !== 'allocated' ? instant(node.provision_updated_at) : undefined;
}

function flawOf(node: Node): Machine['flaw'] {
  const fault = faultOf(node);
  // `manage` takes a node out of `clean failed`, and leaves it in maintenance.
  if (fault && fault !== POWER_FAILURE)
    return { text: `Ironic put it in maintenance after a ${fault}, and nobody has ended that` };
  return node.health === 'Critical' && !isSetAside(node)
    ? { text: 'its BMC says that the health of its hardware is Critical' }
    : undefined;
}

function labelsOf(node: Node): Machine['labels'] {
  const { driver, conductor_group: group, resource_class, owner, lessee, shard, retired } = node;
  const all = { driver, group, class: resource_class, owner, lessee, shard, retired };
  return Object.fromEntries(
    Object.entries(all).flatMap(([key, value]) => (value ? [[key, String(value)]] : [])),
  );
}
