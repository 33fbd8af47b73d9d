import type { Condition, Observation } from '@stallwatch/core';
import { safeLabels } from '../labels.ts';
import { meaningOf } from '../meaning.ts';
import type { ReadingBuilder } from '../readingBuilder.ts';
import { instant, lookUp } from '../wire.ts';
import type { Data, Node } from './schema.ts';
import { DRAIN_STATUSES, ELIGIBILITIES, NODE_STATUSES } from './statuses.ts';

type Driver = NonNullable<Node['Drivers']>[string];

export function addNodes(
  reading: ReadingBuilder,
  nodes: Node[],
  { nodesFault: fault, probes }: Data,
): void {
  const cluster = reading.id('cluster');
  reading.add({
    id: cluster,
    role: 'scope',
    kind: 'cluster',
    name: reading.source,
    scope: cluster,
    phase: 'running',
    status: 'running',
  });
  if (fault)
    reading.unread({
      name: 'nodes',
      scope: cluster,
      error: fault.error ?? '',
      hint: fault.hint ?? undefined,
    });
  const upNames = new Set(nodes.filter(({ Status }) => Status !== 'down').map(({ Name }) => Name));
  for (const node of nodes) {
    const id = reading.id('machine', node.ID);
    const labels = labelsOf(node, lookUp(probes?.meta ?? {}, node.ID));
    const replaced = node.Status === 'down' && upNames.has(node.Name);
    reading.add({
      id,
      role: 'machine',
      kind: 'machine',
      layer: 'node',
      name: node.Name,
      ref: node.ID,
      parent: cluster,
      scope: cluster,
      hostname: replaced ? undefined : node.Name,
      cordoned: isSetAside(node) || undefined,
      traits: node.Version ? { version: node.Version } : undefined,
      hardware: node.Datacenter ? { zone: node.Datacenter } : undefined,
      labels,
      message:
        node.StatusDescription || (isIneligible(node) ? 'Ineligible for new work' : undefined),
      ...(replaced ? { phase: 'finished', status: node.Status } : nodeState(node)),
    });
    addDrivers(reading, node, labels);
  }
}

/** A request that Nomad would pass on to one of these nodes could only wait for its timeout. */
export const idsOfAway = (nodes: Node[]): Set<string> =>
  new Set(nodes.flatMap(({ ID, Status }) => (Status === 'ready' ? [] : ID)));

const labelsOf = ({ NodeClass, NodePool }: Node, meta: object | undefined): Observation['labels'] =>
  safeLabels({
    ...meta,
    ...(NodeClass && { class: NodeClass }),
    ...(NodePool && { pool: NodePool }),
  });

const isSetAside = ({ Drain, SchedulingEligibility }: Node): boolean =>
  Boolean(Drain) || SchedulingEligibility === 'ineligible';

const isIneligible = ({ Status, Drain, SchedulingEligibility }: Node): boolean =>
  Status === 'ready' && !Drain && SchedulingEligibility === 'ineligible';

function nodeState(node: Node): Pick<Observation, 'phase' | 'status' | 'since'> {
  const { Status, Drain, LastDrain, SchedulingEligibility } = node;
  const { phase } = meaningOf(NODE_STATUSES, Status);
  if (phase !== 'running') {
    // A node that was drained before it went down was shut down on purpose.
    const wasDrained = LastDrain?.Status === 'complete' && SchedulingEligibility === 'ineligible';
    return { phase: phase === 'lost' && wasDrained ? 'stopped' : phase, status: Status };
  }
  const drain = Drain ? 'draining' : LastDrain?.Status || 'complete';
  const drainPhase = meaningOf(DRAIN_STATUSES, drain).phase;
  if (drainPhase !== 'running')
    return { phase: drainPhase, status: drain, since: instant(LastDrain?.StartedAt) };
  const eligibility = SchedulingEligibility || 'eligible';
  return meaningOf(ELIGIBILITIES, eligibility).phase === 'unknown'
    ? { phase: 'unknown', status: eligibility }
    : { phase, status: Status };
}

function addDrivers(reading: ReadingBuilder, node: Node, labels: Observation['labels']): void {
  for (const [name, driver] of Object.entries(node.Drivers ?? {})) {
    // Every node lists every built-in driver. One that is not installed, or is turned off, has no complaint.
    if (!driver.Detected && /^(disabled)?$/.test(driver.HealthDescription ?? '')) continue;
    reading.add({
      id: reading.id('driver', `${node.ID}/${name}`),
      role: 'component',
      kind: 'driver',
      name: `${name} driver on ${node.Name}`,
      ref: node.ID,
      parent: reading.id('machine', node.ID),
      scope: reading.id('cluster'),
      labels,
      ...driverState(node, driver),
    });
  }
}

function driverState(node: Node, driver: Driver): Condition<'component'> {
  const { Detected, Healthy, HealthDescription } = driver;
  if (Detected && Healthy) return { phase: 'running', status: 'healthy' };
  const state = { phase: 'offline', status: Detected ? 'unhealthy' : 'undetected' } as const;
  // A node that is down has its own alert, and people often stop Docker on one that they have drained.
  if (node.Status !== 'ready' || isSetAside(node)) return state;
  const words = HealthDescription ? `Nomad says: "${HealthDescription.slice(0, 500)}". ` : '';
  const text = `${words}No task that needs it can start on ${node.Name}`;
  return { ...state, flaw: { text, unlessAlways: !Detected || undefined } };
}
