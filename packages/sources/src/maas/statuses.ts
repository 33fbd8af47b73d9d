import { HOUR, MINUTE } from '@stallwatch/core';
import type { Meaning } from '../meaning.ts';
import type { Machine } from './schema.ts';

export interface Status extends Meaning {
  name: string;
  /** The machine is no longer allocated to anybody. */
  released?: true;
  stallsAfter?: number;
}

/** MAAS should fail these operations after 30 minutes without progress, and sometimes does not. */
const stallsAfter = 35 * MINUTE;

/** By MAAS's status number. */
export const STATUSES: Status[] = [
  { name: 'New', phase: 'offline', released: true, asWanted: 'Nobody has put it to use yet' },
  { name: 'Commissioning', phase: 'operating', released: true, stallsAfter },
  { name: 'Failed commissioning', phase: 'failed', released: true },
  // MAAS cannot reach it, which nobody chose.
  { name: 'Missing', phase: 'offline', wanted: 'up' },
  { name: 'Ready', phase: 'spare', released: true, asWanted: 'It is free to be used' },
  { name: 'Reserved', phase: 'offline', released: true, asWanted: 'Somebody set it aside' },
  { name: 'Deployed', phase: 'running', asWanted: 'It is in use' },
  { name: 'Retired', phase: 'offline', released: true, asWanted: 'Somebody retired it' },
  { name: 'Broken', phase: 'offline', asWanted: 'Somebody took it out of service' },
  { name: 'Deploying', phase: 'provisioning' },
  { name: 'Allocated', phase: 'allocated' },
  { name: 'Failed deployment', phase: 'failed' },
  { name: 'Releasing', phase: 'removing', released: true },
  { name: 'Releasing failed', phase: 'failed', released: true },
  { name: 'Disk erasing', phase: 'operating', released: true, stallsAfter: 24 * HOUR },
  { name: 'Failed disk erasing', phase: 'failed', released: true },
  {
    name: 'Rescue mode',
    phase: 'waiting',
    wanted: 'stopped',
    asWanted: 'Somebody is working on it',
  },
  { name: 'Entering rescue mode', phase: 'operating', stallsAfter },
  { name: 'Failed to enter rescue mode', phase: 'failed' },
  { name: 'Exiting rescue mode', phase: 'operating', stallsAfter },
  { name: 'Failed to exit rescue mode', phase: 'failed' },
  { name: 'Testing', phase: 'operating' },
  { name: 'Failed testing', phase: 'failed' },
];

/** What each says of a Deployed machine. */
export const POWER_STATES: Record<string, Meaning> = {
  on: { phase: 'running', asWanted: 'It is on' },
  off: {
    phase: 'stopped',
    asWanted: 'Its owner may turn it off, unless an orchestrator counts on it',
  },
  unknown: { phase: 'running', asWanted: 'MAAS cannot ask, as with the power type `manual`' },
  // The machine may well run. `power-control-lost` tells of its BMC.
  error: { phase: 'running' },
};

/** Of a controller's services. */
export const SERVICES: Record<string, Meaning> = {
  running: { phase: 'running', asWanted: 'It runs' },
  off: {
    phase: 'stopped',
    asWanted: 'MAAS does not use it there, as with DHCP on a rack that serves no VLAN',
  },
  unknown: {
    phase: 'stopped',
    asWanted: 'MAAS does not track it there, as with a proxy that the region runs',
  },
  degraded: { phase: 'failed' },
  dead: { phase: 'failed' },
};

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

export const isUnderWay = (phase: string | undefined): boolean =>
  phase === 'provisioning' || phase === 'operating' || phase === 'removing';

/** The script set that holds the results of what failed, by status. */
export const SCRIPT_SETS: Record<string, string> = {
  'Failed commissioning': 'current-commissioning',
  'Failed testing': 'current-testing',
};

export const labelsOf = ({ hostname, pool, zone, tag_names: tags }: Machine): string[] => [
  hostname,
  ...(pool ? [`pool:${pool.name}`] : []),
  ...(zone ? [`zone:${zone.name}`] : []),
  ...(tags ?? []).map((tag) => `tag:${tag}`),
];
