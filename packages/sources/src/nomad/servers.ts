import { listOf, type Condition } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import type { Data, Server } from './schema.ts';
import { MEMBER_STATUSES } from './statuses.ts';

/** All the servers are one record, since what matters is how many are left. */
export function addServers(reading: ReadingBuilder, servers: Data['servers']): void {
  const id = reading.id('quorum');
  if (servers === null) reading.unknown(id);
  const state = servers && stateOf(servers);
  if (state)
    reading.add({ id, role: 'component', kind: 'quorum', name: 'the server cluster', ...state });
}

/** Unset for a cluster that is meant to have one server. If that is lost, the source cannot be read. */
function stateOf(servers: Server[]): Condition<'component'> | undefined {
  const inPhase = (phase: string): Server[] =>
    servers.filter(({ Status }) => meaningOf(MEMBER_STATUSES, Status).phase === phase);
  const [alive, failed, unknown] = [inPhase('running'), inPhase('lost'), inPhase('unknown')];
  const members = alive.length + failed.length + unknown.length;
  // Within seconds autopilot marks a failed server as having left, just like one that left on purpose. Only
  // `bootstrap_expect` then says that it is missed.
  const wanted = Math.max(members, ...alive.map(({ expect }) => expect ?? 0));
  if (wanted <= 1) return undefined;

  const lagging = alive.filter(({ unhealthy }) => unhealthy);
  const working = alive.length - lagging.length;
  const spare = working - (Math.floor(members / 2) + 1);
  if (working === wanted && spare > 0) return { phase: 'running', status: 'complete' };

  const missed = members < wanted ? inPhase('stopped') : [];
  const say = (some: Server[], what: string): string[] =>
    some.length > 0 ? [`${what}: ${listOf(some.map(({ Name }) => Name))}`] : [];
  const text = [
    `${working} of ${wanted} servers ${working === 1 ? 'works' : 'work'}`,
    ...say(failed, 'Failed'),
    ...say(missed, 'Lost, or left'),
    ...say(lagging, 'Unhealthy, says autopilot'),
    ...unknown.map(({ Name, Status }) => `${Name} has the status ${Status}`),
    ...(spare > 0 ? [] : ['If one more is lost, the cluster has no leader and schedules nothing']),
  ].join('. ');
  return {
    phase: 'running',
    status: spare > 0 ? 'short of a server' : 'unable to lose another server',
    flaw: { text },
  };
}
