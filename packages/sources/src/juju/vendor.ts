import { isWholeMachine, shell, type Command, type Vendor } from '@stallwatch/core';
import { refusals as byMaas } from '../maas/vendor.ts';
import { refusals as byOpenStack } from '../openstack/vendor.ts';

type Target = Parameters<Command>[0];

const applicationOf = ({ ref }: Target): string => ref.split('/')[0] ?? ref;
const controllerModel = ({ context }: Target): string =>
  context ? `${context}:controller` : 'controller';

/** This pipes to `tail`, since in releases before 2025 `--limit` goes on to follow the log. */
function debugLog(target: Target): string {
  const { ref, scope, record } = target;
  const model = record.kind === 'source' ? controllerModel(target) : scope;
  // On Kubernetes, only an application can be picked out.
  const filter =
    record.kind === 'model' || record.kind === 'source'
      ? '--level WARNING'
      : shell`--include ${record.detail?.inPods ? applicationOf(target) : ref}`;
  return `${shell`juju debug-log -m ${model}`} ${filter} --replay --no-tail | tail -n 100`;
}

export const vendor: Vendor = {
  name: 'Juju',
  kinds: ['model', 'application', 'machine', 'container', 'unit'],
  commands: {
    inspect: (target) => {
      const { ref, scope, record } = target;
      if (record.kind === 'source') return shell`juju status -m ${controllerModel(target)}`;
      if (record.kind === 'model') return shell`juju status -m ${ref}`;
      // Some releases of Juju 4 fail on a unit's name here.
      return record.kind === 'unit' || record.kind === 'application'
        ? shell`juju status -m ${scope} ${applicationOf(target)} --relations`
        : shell`juju show-machine -m ${scope} ${ref}`;
    },
    history: ({ ref, scope, record: { kind } }) =>
      kind === 'model' ? undefined : shell`juju show-status-log -m ${scope} --type ${kind} ${ref}`,
    logs: debugLog,
    diagnose: ({ scope, scopeName, record: { kind, detail, phase } }) => {
      if (detail?.task) return shell`kubectl -n ${scopeName} describe pod ${String(detail.task)}`;
      if (detail?.inPods) return shell`kubectl -n ${scopeName} get pods,events`;
      return phase === 'removing' && kind !== 'machine'
        ? shell`juju storage -m ${scope}`
        : undefined;
    },
    retry: ({ ref, scope, record }) => {
      if (record.kind === 'unit') return shell`juju resolved -m ${scope} ${ref}`;
      // Juju skips a machine that has an instance, and does not say so.
      return isWholeMachine(record) && !record.instanceId
        ? shell`juju retry-provisioning -m ${scope} ${ref}`
        : undefined;
    },
    skip: ({ ref, scope, record: { kind } }) =>
      kind === 'unit' ? shell`juju resolved -m ${scope} ${ref} --no-retry` : undefined,
    remove: ({ ref, scope, record: { kind, detail } }) => {
      if (kind === 'model') return shell`juju destroy-model ${ref} --force`;
      if (kind === 'unit' && detail?.inPods) return undefined;
      const noun = kind === 'container' ? 'machine' : kind;
      const remove = shell`juju remove-${noun} -m ${scope} ${ref} --force`;
      // Without this Juju releases the instance, which may by now be someone else's.
      return kind === 'machine' ? `${remove} --keep-instance` : remove;
    },
    recreate: ({ scopeName, record: { detail } }) =>
      detail?.task
        ? shell`kubectl -n ${scopeName} delete pod ${String(detail.task)} --wait=false`
        : undefined,
    restartAgent: ({ ref, scope, record }) => {
      const machine = record.kind === 'unit' ? '*' : ref.replaceAll('/', '-');
      // The service is jujud-machine-N, or in later releases jujuagentd-machine-N.
      return shell`juju ssh -m ${scope} ${ref} sudo systemctl restart ${`juju*d-machine-${machine}.service`}`;
    },
    renewCredential: ({ context }) =>
      shell`juju update-credential CLOUD NAME --controller ${context ?? 'CONTROLLER'}`,
  },
  notes: {
    caution: ({ kind }) =>
      kind === 'unit'
        ? 'Until a hook ends, no other hook or action runs on that machine'
        : undefined,
    shortage: ({ detail }) =>
      detail?.inPods
        ? 'Probably the pods cannot be made or scheduled, which only the cluster’s own events show'
        : undefined,
  },
  refusals: { ...byMaas, ...byOpenStack },
};
