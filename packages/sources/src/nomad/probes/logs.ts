// The probes that only a source with `quoteLogs` makes.
import { lastLines } from '../../logText.ts';
import { bodyOf, type Probe } from '../../probes.ts';
import { failingTask } from '../allocations.ts';
import { idsOfAway } from '../nodes.ts';
import type { Allocation, Node } from '../schema.ts';
import type { Get } from './kinds.ts';
import type { Lists, Trouble } from './troubles.ts';

const LOG_BYTES = 16_384;

export function logProbes(get: Get, troubles: Trouble[], nodes: Node[], now: number): Probe[] {
  const away = idsOfAway(nodes);
  return troubles
    .flatMap(({ crashed }) => crashed)
    .flatMap((allocation) => {
      const task = failingTask(allocation, now);
      if (!task || away.has(allocation.NodeID ?? '')) return [];
      return {
        key: allocation.ID,
        version: task.crashedAt,
        read: (signal) => lastLinesOf(get, allocation, task.name, signal),
      };
    });
}

export function accessProbes(get: Get, { jobs, allocations }: Lists): Probe[] {
  const watched = new Set(jobs.map(({ Namespace }) => Namespace));
  const any = allocations.find(
    (one) => one.ClientStatus === 'running' && watched.has(one.Namespace),
  );
  const [task] = Object.keys(any?.TaskStates ?? {});
  const log = { task: task ?? '', type: 'stderr', offset: '0' };
  return any && task ? [{ key: 'any', read: (signal) => endOf(get, any, log, signal) }] : [];
}

async function endOf(
  get: Get,
  { ID, Namespace }: Allocation,
  log: Record<string, string>,
  signal: AbortSignal,
): Promise<string> {
  const query = { namespace: Namespace, origin: 'end', plain: 'true', ...log };
  return bodyOf(await get(`client/fs/logs/${encodeURIComponent(ID)}`, query, signal)) ?? '';
}

async function lastLinesOf(
  get: Get,
  allocation: Allocation,
  task: string,
  signal: AbortSignal,
): Promise<unknown> {
  for (const stream of ['stderr', 'stdout']) {
    const body = await endOf(
      get,
      allocation,
      { task, type: stream, offset: String(LOG_BYTES) },
      signal,
    );
    // A line that was cut may have lost the name which shows that the rest is a secret.
    const text = lastLines(Buffer.byteLength(body) < LOG_BYTES ? body : body.replace(/^.*/, ''));
    if (text) return { task, stream, text };
  }
  return undefined;
}
