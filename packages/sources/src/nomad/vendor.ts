import { shell, type Command, type Vendor } from '@stallwatch/core';
import { whenUnlisted } from './garbageCollection.ts';

/** A job may have any name, even one that looks like a flag. */
const namespaced =
  (verb: string): Command =>
  ({ ref, scope }) =>
    `nomad ${verb} ${scope && shell`-namespace=${scope} `}${ref.startsWith('-') ? '-- ' : ''}${shell`${ref}`}`;

export const vendor: Vendor = {
  name: 'Nomad',
  commands: {
    inspect: (target) => {
      const { kind } = target.record;
      if (kind === 'zone') return 'nomad node status -verbose';
      if (kind === 'cluster' || kind === 'source')
        return 'nomad server members && nomad node status';
      if (kind === 'machine') return shell`nomad node status -verbose ${target.ref}`;
      return namespaced(`${kind === 'allocation' ? 'alloc' : kind} status`)(target);
    },
    logs: (target) =>
      target.record.kind === 'allocation' ? namespaced('alloc logs -stderr')(target) : undefined,
    abort: ({ ref }) => shell`nomad node drain -disable ${ref}`,
    quarantine: ({ ref, record }) =>
      record.kind === 'machine' ? shell`nomad node eligibility -disable ${ref}` : undefined,
    stop: namespaced('job stop'),
    promote: namespaced('deployment promote'),
    resume: namespaced('deployment resume'),
    evaluate: namespaced('job eval'),
  },
  shortIds: ['allocation', 'deployment', 'machine'],
  whenUnlisted,
};
