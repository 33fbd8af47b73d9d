// Kubernetes's words for a state, and what each means here. A word that is not here is never well.
import type { Meaning } from '../meaning.ts';

type Table = Record<string, Meaning>;

/** The status of a node's `Ready` condition. Its pods are evicted after five minutes of either failure. */
export const NODE_READINESS: Table = {
  True: { phase: 'running', asWanted: 'Its kubelet reports, and can run pods' },
  False: { phase: 'lost' },
  Unknown: { phase: 'lost' },
};

/** The conditions that are bad when true. Others, such as k3s's `EtcdIsVoter`, may be good. */
export const NODE_FLAWS = [
  ...['MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable'],
  // From node-problem-detector.
  ...['KernelDeadlock', 'ReadonlyFilesystem', 'KubeletUnhealthy', 'ContainerRuntimeUnhealthy'],
];

export const NAMESPACE_PHASES: Table = {
  Active: { phase: 'running', asWanted: 'It can be used' },
  Terminating: { phase: 'removing' },
};

export const POD_PHASES: Table = {
  Pending: { phase: 'provisioning' },
  Running: { phase: 'running', asWanted: 'Its containers and its readiness are judged too' },
  Succeeded: { phase: 'finished', asWanted: 'Every container has exited with 0' },
  Failed: { phase: 'failed' },
  Unknown: { phase: 'lost' },
};

/** The reasons for which a container waits on its normal way. Any other is a failure. */
export const STARTING = ['ContainerCreating', 'PodInitializing'];

export const CLAIM_PHASES: Table = {
  Bound: { phase: 'running', asWanted: 'It has its volume' },
  Pending: { phase: 'provisioning' },
  Lost: { phase: 'failed' },
};
