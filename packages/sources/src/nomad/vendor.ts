import { shell, type Command, type Vendor } from '@stallwatch/core';
import { advise, namespaced, placement, regionOf } from './advice.ts';
import { ending } from './endings.ts';
import { whenUnlisted } from './garbageCollection.ts';

const scoped =
  (verb: string): Command =>
  (target) =>
    namespaced(verb, target);

const onNode =
  (verb: string): Command =>
  (target) =>
    target.record.kind === 'machine' || target.record.kind === 'driver'
      ? `nomad node ${verb}${regionOf(target)} ${shell`${target.ref}`}`
      : undefined;

// Without -detach, a command that changes something watches the outcome for as long as it takes.
export const vendor: Vendor = {
  name: 'Nomad',
  kinds: ['cluster', 'namespace', 'machine', 'job', 'deployment', 'allocation', 'quorum', 'driver'],
  commands: {
    inspect: (target) => {
      const { kind } = target.record;
      const region = regionOf(target);
      if (kind === 'zone') return `nomad node status -verbose${region}`;
      if (kind === 'cluster' || kind === 'source')
        return `nomad server members${region} && nomad node status${region}`;
      if (kind === 'quorum') return `nomad server members${region}`;
      if (kind === 'machine' || kind === 'driver') return onNode('status -verbose')(target);
      return namespaced(`${kind === 'allocation' ? 'alloc' : kind} status`, target);
    },
    logs: (target) => {
      const task = target.record.detail?.task;
      return task ? namespaced(shell`alloc logs -stderr -task=${String(task)}`, target) : undefined;
    },
    // Without a leader, only a stale read is answered.
    diagnose: (target) =>
      target.record.role === 'source'
        ? `nomad operator raft list-peers -stale${regionOf(target)}`
        : undefined,
    abort: onNode('drain -disable'),
    quarantine: onNode('eligibility -disable'),
    uncordon: (target) =>
      onNode(target.record.phase === 'removing' ? 'drain -disable' : 'eligibility -enable')(target),
    stop: scoped('job stop -detach'),
    promote: scoped('deployment promote -detach'),
    resume: (target) =>
      target.record.kind === 'deployment' && target.record.phase === 'suspended'
        ? namespaced('deployment resume -detach', target)
        : undefined,
    evaluate: scoped('job eval -detach'),
  },
  advise,
  notes: {
    ending,
    outage: ({ message = '' }) =>
      /no (cluster )?leader/i.test(message)
        ? 'its servers have no leader, so nothing is scheduled or replaced'
        : undefined,
    shortage: (record) =>
      record.role === 'workload' && record.onEveryNode
        ? 'Probably no node fits its constraints, datacenters or pool'
        : undefined,
    placement,
  },
  shortIds: ['allocation', 'deployment', 'machine'],
  whenUnlisted,
};
