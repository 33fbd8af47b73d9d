// The requests of each probe but that of the hosts. `KINDS` says which fields of the answers are kept.
import { SECOND } from '@stallwatch/core';
import { tryParseJson, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import { lastLines } from '../logText.ts';
import { bodyOf } from '../probes.ts';
import { instant, isObject, text } from '../wire.ts';
import type { Nova } from './nova.ts';
import { PORT_FIELDS, sizesSchema } from './probeKinds.ts';
import { smallestOf } from './quota.ts';
import type { Server } from './schema.ts';

const actionsSchema = z.array(
  z.object({ action: z.string(), request_id: z.string(), start_time: text }),
);

function fieldOf(reply: Reply | undefined, ...path: string[]): unknown {
  const json = tryParseJson((reply && bodyOf(reply)) ?? '');
  return path.reduce((value, key) => (isObject(value) ? value[key] : undefined), json);
}

export async function readLimits(nova: Nova, signal: AbortSignal): Promise<unknown> {
  return fieldOf(await nova.getFrom('nova', 'limits', signal), 'limits', 'absolute');
}

export async function readFlavors(nova: Nova, signal: AbortSignal): Promise<unknown> {
  const reply = await nova.getFrom('nova', 'flavors/detail', signal);
  return smallestOf(sizesSchema.parse(fieldOf(reply, 'flavors')));
}

export async function readLastAction(
  nova: Nova,
  { id, fault }: Server,
  signal: AbortSignal,
): Promise<unknown> {
  const path = `servers/${encodeURIComponent(id)}/os-instance-actions`;
  const listed = fieldOf(await nova.getFrom('nova', path, signal), 'instanceActions');
  const actions = actionsSchema.safeParse(listed).data ?? [];
  // What was asked after a fault did not cause it, and nor does a lock. A fault's time is cut to the second, and
  // an action's has no zone.
  const until = (instant(fault?.created) ?? Infinity) + SECOND;
  const action = actions
    .filter((one) => !/^(un)?lock$/.test(one.action))
    .find(({ start_time }) => (instant(start_time?.replace(/Z?$/, 'Z')) ?? 0) <= until);
  if (!action) return undefined;
  const reply = await nova.getFrom(
    'nova',
    `${path}/${encodeURIComponent(action.request_id)}`,
    signal,
  );
  return fieldOf(reply, 'instanceAction');
}

export async function readPorts(nova: Nova, { id }: Server, signal: AbortSignal): Promise<unknown> {
  const query = new URLSearchParams({ device_id: id });
  for (const field of PORT_FIELDS) query.append('fields', field);
  return fieldOf(await nova.getFrom('neutron', `v2.0/ports?${query.toString()}`, signal), 'ports');
}

export async function readVolume(nova: Nova, id: string, signal: AbortSignal): Promise<unknown> {
  return fieldOf(
    await nova.getFrom('cinder', `volumes/${encodeURIComponent(id)}`, signal),
    'volume',
  );
}

export async function readConsole(
  nova: Nova,
  { id }: Server,
  signal: AbortSignal,
): Promise<unknown> {
  const output = fieldOf(await nova.consoleOf(id, signal), 'output');
  return typeof output === 'string' ? lastLines(output) : undefined;
}
