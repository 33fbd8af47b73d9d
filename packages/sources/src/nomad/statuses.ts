// Every word that Nomad has for a state, and what it means here. A record often has several, and the worst decides.
import type { Meaning } from '../meaning.ts';

type Table = Record<string, Meaning>;

export const NODE_STATUSES: Table = {
  initializing: { phase: 'provisioning' },
  ready: { phase: 'running', asWanted: 'It sends its heartbeats' },
  down: { phase: 'lost' },
  disconnected: { phase: 'lost' },
};

export const ELIGIBILITIES: Table = {
  eligible: { phase: 'running', asWanted: 'It takes work' },
  ineligible: { phase: 'running', asWanted: 'Somebody set it aside, and its work goes on' },
};

/** Of a node's last drain. */
export const DRAIN_STATUSES: Table = {
  draining: { phase: 'removing' },
  complete: { phase: 'running', asWanted: 'Its work has moved, as somebody asked' },
  canceled: { phase: 'running', asWanted: 'Somebody called the drain off' },
};

export const JOB_STATUSES: Table = {
  pending: { phase: 'provisioning' },
  running: { phase: 'running', asWanted: 'Its groups and allocations are judged by themselves' },
  // Only its allocations tell whether it succeeded, failed or was scaled to nothing.
  dead: { phase: 'finished' },
};

/** The phase in which a job of each type has done what it is for. */
export const JOB_TYPES: Table = {
  service: { phase: 'running', asWanted: 'It keeps a number of replicas running' },
  system: { phase: 'running', asWanted: 'It keeps a replica running on each node that fits' },
  batch: { phase: 'finished', asWanted: 'It may run for as long as its work takes' },
  sysbatch: { phase: 'finished', asWanted: 'It runs once on each node that fits' },
  _core: { phase: 'finished', asWanted: 'It is Nomad’s own garbage collector' },
};

export const DEPLOYMENT_STATUSES: Table = {
  initializing: { phase: 'provisioning' },
  running: { phase: 'provisioning' },
  unblocking: { phase: 'provisioning' },
  // These two wait for another region.
  pending: { phase: 'operating' },
  blocked: { phase: 'operating' },
  paused: { phase: 'suspended' },
  successful: { phase: 'finished', asWanted: 'Every replica became healthy' },
  failed: { phase: 'failed' },
  cancelled: { phase: 'stopped', asWanted: 'A newer version, or a stop, took its place' },
};

export const EVALUATION_STATUSES: Table = {
  pending: { phase: 'provisioning' },
  blocked: { phase: 'blocked' },
  complete: { phase: 'finished', asWanted: 'What it could not place is left to a blocked one' },
  failed: { phase: 'finished', asWanted: 'Nomad follows it with another, which is judged instead' },
  canceled: { phase: 'finished', asWanted: 'A later one does its work' },
};

/** An allocation that has ended is not judged itself. Its group is short if nothing takes its place. */
export const CLIENT_STATUSES: Table = {
  pending: { phase: 'provisioning' },
  running: { phase: 'running', asWanted: 'Its tasks and checks are judged by themselves' },
  complete: { phase: 'finished' },
  failed: { phase: 'failed' },
  lost: { phase: 'finished' },
  unknown: { phase: 'lost' },
};

/** For an allocation that has yet to end. */
export const DESIRED_STATUSES: Table = {
  run: { phase: 'running', asWanted: 'The scheduler wants it where it is' },
  stop: { phase: 'removing' },
  evict: { phase: 'removing' },
};

/** For a task that should run for as long as its allocation does. */
export const TASK_STATES: Table = {
  pending: { phase: 'provisioning' },
  running: { phase: 'running', asWanted: 'It runs' },
  dead: { phase: 'failed' },
};

export const CHECK_STATUSES: Table = {
  pending: { phase: 'provisioning' },
  success: { phase: 'running', asWanted: 'It passes' },
  failure: { phase: 'failed' },
};

/** Of a server, in the servers' gossip. Whether enough of them are left is judged by their number. */
export const MEMBER_STATUSES: Table = {
  none: { phase: 'unknown' },
  alive: { phase: 'running', asWanted: 'It answers the other servers' },
  leaving: { phase: 'stopped', asWanted: 'It said that it is going, and enough others remain' },
  left: { phase: 'stopped', asWanted: 'It is out of the cluster, and enough others remain' },
  failed: { phase: 'lost' },
};
