import { shell, type Command, type Target, type Vendor } from '@stallwatch/core';
import { ending } from './endings.ts';
import { whenUnlisted } from './garbageCollection.ts';

const regionOf = ({ context }: Target): string => (context ? shell` -region=${context}` : '');

/** A job may have any name, even one that looks like a flag. */
const namespaced =
  (verb: string): Command =>
  (target) => {
    const { ref, scope } = target;
    const flags = `${regionOf(target)}${scope && shell` -namespace=${scope}`}`;
    return `nomad ${verb}${flags} ${ref.startsWith('-') ? '-- ' : ''}${shell`${ref}`}`;
  };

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
      return namespaced(`${kind === 'allocation' ? 'alloc' : kind} status`)(target);
    },
    logs: (target) => {
      const task = target.record.detail?.task;
      return task ? namespaced(shell`alloc logs -stderr -task=${String(task)}`)(target) : undefined;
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
    stop: namespaced('job stop -detach'),
    promote: namespaced('deployment promote -detach'),
    resume: (target) =>
      target.record.kind === 'deployment' && target.record.phase === 'suspended'
        ? namespaced('deployment resume -detach')(target)
        : undefined,
    evaluate: namespaced('job eval -detach'),
  },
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
    placement: ({ detail }) =>
      detail?.lacksRoom
        ? 'Add capacity, or lower what the job asks for and submit it again'
        : 'No node that takes work fits it. Bring one back, or change the job’s constraints, datacenters or pool',
  },
  shortIds: ['allocation', 'deployment', 'machine'],
  whenUnlisted,
};
