// What a node's fields, taken together, say of it.
import type { Observation } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import { lookUp } from '../wire.ts';
import type { Node } from './schema.ts';
import { POWER_FAILURE, POWER_STATES, STATES, type State } from './statuses.ts';

export const wordOf = (node: Node): string => node.provision_state ?? 'available';

export const nameOf = ({ name, uuid }: Node): string => name || uuid;

/** What `include` and `exclude` are compared with. */
export const namesOf = (node: Node): string[] => [
  nameOf(node),
  `group:${node.conductor_group ?? ''}`,
  `class:${node.resource_class ?? ''}`,
  `owner:${node.owner ?? ''}`,
];

/** Why Ironic itself put it in maintenance, if it did. Before 1.42 there is no `fault`, and only the rest can tell. */
export function faultOf(node: Node): string | undefined {
  if (node.fault !== undefined || !node.maintenance) return node.fault ?? undefined;
  if (node.maintenance_reason?.startsWith('During sync_power_state')) return POWER_FAILURE;
  return lookUp(STATES, wordOf(node))?.phase === 'failed' ? 'failure' : undefined;
}

/** A person has put it in maintenance. */
export const isSetAside = (node: Node): boolean => Boolean(node.maintenance) && !faultOf(node);

export const errorIn = (node: Node): string | undefined =>
  node.last_error || (faultOf(node) && node.maintenance_reason) || undefined;

export const stepOf = ({ clean_step, deploy_step, service_step }: Node): Node['clean_step'] =>
  [deploy_step, service_step, clean_step].find((one) => one?.step);

/** Whoever will undo, or be misled by, what is done to the node behind its back. */
export function managerOf(node: Node): 'Nova' | 'Metal3' | undefined {
  if (node.instance_uuid && node.instance_info?.nova_host_id) return 'Nova';
  // Metal3 calls a node NAMESPACE~HOST.
  return /^[^~]+~[^~]+$/.test(node.name ?? '') ? 'Metal3' : undefined;
}

export function bmcOf(node: Node): Observation<'machine'>['bmc'] {
  // A power action that fails leaves only its error, which goes once the BMC has answered again.
  const hasFailed = node.power_state === 'error' || POWER_ERROR.test(node.last_error ?? '');
  if (faultOf(node) === POWER_FAILURE || (hasFailed && isAtRest(node) && !isSetAside(node)))
    return { state: 'unreachable', error: errorIn(node) };
  return wordOf(node) === 'active' && node.power_state === 'power off'
    ? { state: 'off' }
    : undefined;
}

const POWER_ERROR = /^Failed to change power state/;

const isAtRest = (node: Node): boolean =>
  ['manageable', 'available', 'active'].includes(wordOf(node));

/** Its state shows no work, and yet a conductor holds it: for seconds as a rule, and for good if that one has died. */
export const isBusy = (node: Node): boolean =>
  (isAtRest(node) || wordOf(node) === 'enroll') &&
  Boolean(node.reservation || node.target_power_state);

/** `qualifier` tells people what `provision_state` alone does not. */
export function stateOf(node: Node): State & { qualifier?: string } {
  const word = wordOf(node);
  const state = lookUp(STATES, word) ?? { phase: 'unknown' };
  const { phase, released } = state;
  if (isBusy(node))
    return { phase: 'operating', released, qualifier: node.target_power_state ?? 'locked' };
  if (word === 'active') {
    // Maintenance stops nothing that runs on it.
    const power = meaningOf(POWER_STATES, node.power_state ?? 'power on');
    return power.phase === 'running' ? power : { ...power, qualifier: node.power_state ?? '' };
  }
  if (isSetAside(node) && ['offline', 'spare', 'failed'].includes(phase))
    return { phase: 'offline', wanted: 'stopped', released };
  // A node whose BMC does not answer at `manage` goes back to where it was.
  if (word === 'enroll' && node.last_error)
    return { phase: 'failed', released, qualifier: 'not verified' };
  if (word === 'available' && node.instance_uuid) return { phase: 'allocated' };
  // The rules take it that nobody minds the BMC of a machine that is offline.
  return phase === 'offline' && bmcOf(node) ? { phase: 'spare', released } : state;
}

/** Whether it can stay as it is with no alert. */
export const isSettled = (node: Node): boolean =>
  ['offline', 'spare', 'running', 'stopped'].includes(stateOf(node).phase) && !faultOf(node);
