import { HOUR, MINUTE, type Phase } from '@stallwatch/core';
import type { Machine } from './schema.ts';

export interface Status {
  name: string;
  phase: Phase;
  /** The machine is no longer allocated to anybody. */
  released?: true;
  stallsAfter?: number;
}

/** MAAS should fail these operations after 30 minutes without progress, and sometimes does not. */
const stallsAfter = 35 * MINUTE;

/** By MAAS's status number. */
export const STATUSES: Status[] = [
  { name: 'New', phase: 'offline', released: true },
  { name: 'Commissioning', phase: 'operating', released: true, stallsAfter },
  { name: 'Failed commissioning', phase: 'failed', released: true },
  { name: 'Missing', phase: 'offline' },
  { name: 'Ready', phase: 'spare', released: true },
  { name: 'Reserved', phase: 'offline', released: true },
  { name: 'Deployed', phase: 'running' },
  { name: 'Retired', phase: 'offline', released: true },
  { name: 'Broken', phase: 'offline' },
  { name: 'Deploying', phase: 'provisioning' },
  { name: 'Allocated', phase: 'allocated' },
  { name: 'Failed deployment', phase: 'failed' },
  { name: 'Releasing', phase: 'removing', released: true },
  { name: 'Releasing failed', phase: 'failed', released: true },
  { name: 'Disk erasing', phase: 'operating', released: true, stallsAfter: 24 * HOUR },
  { name: 'Failed disk erasing', phase: 'failed', released: true },
  { name: 'Rescue mode', phase: 'waiting' },
  { name: 'Entering rescue mode', phase: 'operating', stallsAfter },
  { name: 'Failed to enter rescue mode', phase: 'failed' },
  { name: 'Exiting rescue mode', phase: 'operating', stallsAfter },
  { name: 'Failed to exit rescue mode', phase: 'failed' },
  { name: 'Testing', phase: 'operating' },
  { name: 'Failed testing', phase: 'failed' },
];

/** By `node_type`. A machine that has become one of these keeps a status that no longer means anything. */
export const CONTROLLERS = new Map([
  [2, 'Rack controller'],
  [3, 'Region controller'],
  [4, 'Region and rack controller'],
]);

export function statusOf({ status, substatus, status_name: name }: Machine): Status {
  const number = substatus ?? status;
  return (
    STATUSES[number] ?? {
      name: name ?? `status ${number}`,
      phase: name?.startsWith('Failed') ? 'failed' : 'unknown',
    }
  );
}

export const labelsOf = ({ hostname, pool, zone, tag_names: tags }: Machine): string[] => [
  hostname,
  ...(pool ? [`pool:${pool.name}`] : []),
  ...(zone ? [`zone:${zone.name}`] : []),
  ...(tags ?? []).map((tag) => `tag:${tag}`),
];
