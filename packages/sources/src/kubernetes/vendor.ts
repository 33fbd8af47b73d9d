import { shell, type Resource, type Vendor } from '@stallwatch/core';
import { hasEnded, laterThan } from '../runs.ts';
import { advise, inNamespace, inspect, kubectl, logs, objectOf } from './advice.ts';

const isNode = ({ kind }: Resource): boolean => kind === 'machine';

/** Kubernetes deletes Jobs by itself, at a history limit or a time to live. That mends nothing. */
const whenUnlisted: Vendor['whenUnlisted'] = (record, records, unlisted) => {
  const run = record.kind === 'pod' ? records.get(record.parent) : record;
  if (run?.kind !== 'job' || run.phase !== 'failed' || record.phase !== 'failed') return undefined;
  const cronJob = records.get(run.parent);
  if (cronJob?.kind !== 'cronjob') return record === run ? 'retire' : 'keep';
  const isMadeGood = Number(cronJob.detail?.succeededAt ?? 0) > (run.order ?? 0);
  const isWanted = !unlisted.has(cronJob.id) && cronJob.phase !== 'stopped';
  return isWanted && !isMadeGood && !laterThan(records, run).some(hasEnded) ? 'keep' : undefined;
};

export const vendor: Vendor = {
  name: 'Kubernetes',
  kinds: [
    ...['cluster', 'namespace', 'machine', 'deployment', 'statefulset', 'daemonset', 'replicaset'],
    ...['job', 'cronjob', 'rollout', 'pod', 'claim'],
  ],
  commands: {
    inspect,
    logs,
    diagnose: (target) => {
      const { role, status } = target.record;
      // A budget holds up its drain, and its kubelet is well.
      if (status === 'cordoned') return undefined;
      if (role === 'source') return `${kubectl(target)} get --raw '/readyz?verbose'`;
      if (role === 'machine') return '# On the machine: journalctl -u kubelet -u containerd -n 50';
      return role === 'workload'
        ? `${inNamespace(target)} get events --field-selector type=Warning`
        : undefined;
    },
    quarantine: (target) =>
      isNode(target.record) ? `${kubectl(target)} ${shell`cordon ${target.ref}`}` : undefined,
    uncordon: (target) =>
      isNode(target.record) ? `${kubectl(target)} ${shell`uncordon ${target.ref}`}` : undefined,
    abort: (target) =>
      target.record.status === 'cordoned' ? vendor.commands.uncordon?.(target) : undefined,
    resume: (target) =>
      target.record.role === 'rollout' && target.record.phase === 'suspended'
        ? `${inNamespace(target)} rollout resume ${objectOf(target)}`
        : undefined,
    stop: (target) =>
      target.record.kind === 'job'
        ? `${inNamespace(target)} delete ${objectOf(target)}`
        : undefined,
  },
  advise,
  notes: {
    outage: ({ message = '' }) =>
      /cannot reach etcd/.test(message)
        ? 'its API server cannot reach etcd, so nothing is scheduled or replaced'
        : undefined,
    ending: ({ kind, phase, final, subject, id }) => {
      if (phase !== 'failed' || (kind !== 'job' && !(kind === 'pod' && final && subject === id)))
        return undefined;
      return subject === id
        ? `the ${kind} is deleted, or made again. Kubernetes will not try it again`
        : 'a later run succeeds, or the CronJob is suspended';
    },
  },
  emptiesAtOnce: true,
  whenUnlisted,
};
