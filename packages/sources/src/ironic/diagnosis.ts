// Why a node that is on its way may not get there, and how long to give it.
import { HOUR, MINUTE, type Observation } from '@stallwatch/core';
import { instant } from '../wire.ts';
import type { Conductors, Culprit } from './conductors.ts';
import { isBusy, stateOf, stepOf, wordOf } from './nodes.ts';
import type { Node } from './schema.ts';

/** An agent calls every few minutes at the least. Ironic itself gives up on one after 30. */
const AGENT_SILENT_AFTER = 35 * MINUTE;
/** With the default retries, a BMC that hangs keeps a lock held for over six minutes. */
const HELD_TOO_LONG = 15 * MINUTE;
const ERASING_TAKES = 24 * HOUR;

export type Cause = 'conductor' | 'dead lock' | 'lock' | 'maintenance' | 'no agent' | 'slow step';

export interface Hindrance {
  cause?: Cause;
  diagnosis?: Observation['diagnosis'];
  stallsAfter?: number;
}

/** The time is in UTC, and does not say so. */
export const heartbeatOf = ({ driver_internal_info: info }: Node): number | undefined =>
  instant(info?.agent_last_heartbeat?.replace(/(\d\d:\d\d:[\d.]+)$/, '$1Z'));

/** `now` is by Ironic's clock. */
export function hindranceOf(node: Node, conductors: Conductors, now: number): Hindrance {
  const { phase, isWait } = stateOf(node);
  if (phase !== 'provisioning' && phase !== 'operating' && phase !== 'removing') return {};
  const holder = conductors.deadHolderOf(node);
  if (holder)
    return blamed('dead lock', holder, `It is locked by conductor ${holder.name}, which is down`);
  const lacked = conductors.lackedBy(node);
  if (lacked) return blamed('conductor', lacked, 'No conductor serves it, so its state is frozen');
  if (isBusy(node)) return told('lock', lockText(node), HELD_TOO_LONG);
  if (isWait && node.maintenance) {
    const text = `It is in maintenance, where Ironic neither heeds its agent nor times out, so it will stay in ${wordOf(node)}`;
    return told('maintenance', text, HELD_TOO_LONG);
  }
  const waiting = ofAgent(node, now);
  // In a wait state, the lock is taken only for the moment of each heartbeat.
  return node.reservation && !isWait ? told('lock', lockText(node), waiting.stallsAfter) : waiting;
}

function ofAgent(node: Node, now: number): Hindrance {
  const step = stepOf(node)?.step;
  const heartbeat = heartbeatOf(node);
  const isAlive = heartbeat !== undefined && now - heartbeat < AGENT_SILENT_AFTER;
  const isErasing = Boolean(step?.startsWith('erase_'));
  // A pasted table may not show the step or the heartbeat.
  if (node.driver_internal_info === undefined)
    return { stallsAfter: isErasing ? ERASING_TAKES : undefined };
  // A step with no agent may be one that the BMC does, such as a firmware update, which can take an hour.
  const stallsAfter = step ? undefined : AGENT_SILENT_AFTER;
  if (isAlive) {
    const text = `Its agent still calls, so Ironic's timeout will not end ${step ? `the step ${step}` : 'this'}`;
    return told('slow step', text, isErasing ? ERASING_TAKES : stallsAfter);
  }
  if (!stateOf(node).isWait) return { stallsAfter };
  const text = heartbeat
    ? 'Its agent has stopped calling'
    : 'No agent has called. Unless this step needs none, the node did not boot the ramdisk, or cannot reach Ironic';
  return told('no agent', text, stallsAfter);
}

function lockText({ reservation, target_power_state: power }: Node): string {
  const holder = reservation ? `Conductor ${reservation} holds its lock` : 'It is not locked';
  return power
    ? `${holder}, and “${power}” has not been carried out. Probably its BMC hangs`
    : `${holder}, so Ironic refuses every change to it`;
}

const told = (cause: Cause, text: string, stallsAfter?: number): Hindrance => ({
  cause,
  diagnosis: { text },
  stallsAfter,
});

const blamed = (cause: Cause, { id, name }: Culprit, text: string): Hindrance => ({
  cause,
  diagnosis: { text, shared: { key: id, title: `Ironic lacks ${name}` } },
  stallsAfter: HELD_TOO_LONG,
});
