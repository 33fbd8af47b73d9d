// Why an allocation that has been placed does not start.
import { lookUp } from '../../wire.ts';
import type { GroupNeeds } from '../probes/kinds.ts';
import { jobKey, jobName, type Allocation } from '../schema.ts';
import { missingOf } from '../taskErrors.ts';
import { together, type Clue, type Cluster } from './cluster.ts';

/** Its node has yet to set up any task. That is where it waits for its CSI volumes. */
export const awaitsItsNode = ({ DesiredStatus, ClientStatus, TaskStates }: Allocation): boolean =>
  DesiredStatus === 'run' &&
  ClientStatus === 'pending' &&
  Object.values(TaskStates ?? {}).every(({ Events }) =>
    (Events ?? []).every(({ Type }) => Type === 'Received' || Type === 'Alloc Unhealthy'),
  );

/** The ids of a group's CSI volumes. With `per_alloc`, an id ends in the index of its `allocation`. */
export const csiVolumesOf = (group: GroupNeeds | undefined, allocation?: Allocation): string[] =>
  (group?.volumes ?? []).flatMap(({ Type, Source, PerAlloc }) => {
    const index = PerAlloc ? /\[\d+\]$/.exec(allocation?.Name ?? '')?.[0] : '';
    return Type === 'csi' && index !== undefined ? `${Source}${index}` : [];
  });

/** The claim that keeps other nodes from writing to a volume. */
export function claimsOn(id: string, namespace: string, cluster: Cluster, by?: Allocation): Clue[] {
  const volume = lookUp(cluster.probes.volumes ?? {}, jobKey(namespace, id));
  const claim = volume?.writers.find(({ NodeID }) => NodeID !== by?.NodeID);
  if (!claim || volume?.isShared) return [];
  const node = cluster.node(claim.NodeID);
  const isOver = /^(lost|complete|failed)$/.test(claim.ClientStatus);
  const where = `${cluster.nameOf(claim.NodeID)}${node && node.Status !== 'ready' ? `, which is ${node.Status}` : ''}`;
  return [
    {
      text: `The CSI volume ${id} is ${isOver ? 'still ' : ''}claimed by the ${claim.ClientStatus} allocation ${claim.ID.slice(0, 8)} of job ${jobName(claim.Namespace, claim.JobID)}, on ${where}`,
      detail: { volume: id, staleClaim: isOver ? claim.NodeID : undefined },
    },
  ];
}

export function diagnoseWait(
  allocation: Allocation,
  predecessor: Allocation | undefined,
  cluster: Cluster,
): Clue | undefined {
  if (!awaitsItsNode(allocation)) return templateWait(allocation);
  const { Namespace, JobID, TaskGroup, Name, NodeID } = allocation;
  const needs = lookUp(cluster.probes.needs ?? {}, jobKey(Namespace, JobID));
  const group = lookUp(needs?.groups ?? {}, TaskGroup);
  const volumes = csiVolumesOf(group, allocation);
  const claims = volumes.flatMap((id) => claimsOn(id, Namespace, cluster, allocation));
  if (predecessor?.ClientStatus !== 'lost' || predecessor.NodeID === NodeID)
    return together(claims);

  const lost = cluster.nameOf(predecessor.NodeID);
  const isRuledOut =
    group && volumes.every((id) => lookUp(cluster.probes.volumes ?? {}, jobKey(Namespace, id)));
  const guess = `One guess is that it waits for a volume that is still claimed on ${lost}`;
  return together([
    {
      text: `${Name} was lost with ${lost}, and its replacement on ${cluster.nameOf(NodeID)} has not begun to start`,
    },
    ...claims,
    ...(claims.length > 0 || isRuledOut ? [] : [{ text: guess }]),
  ]);
}

function templateWait({ TaskStates }: Allocation): Clue | undefined {
  for (const [name, task] of Object.entries(TaskStates ?? {})) {
    // As in `nomad.var.block(nomad/jobs/web@default.global)`.
    const [, path, namespace] =
      /nomad\.var\.block\(([^@)]+)@([^.)]+)/.exec(missingOf(task) ?? '') ?? [];
    if (path)
      return {
        text: `The template of task ${name} waits for the Nomad variable ${path}`,
        detail: { variable: path, variableNamespace: namespace },
      };
  }
  return undefined;
}
