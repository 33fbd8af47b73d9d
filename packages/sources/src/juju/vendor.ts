import { shell, type Command, type Vendor } from '@stallwatch/core';
import { refusals as byMaas } from '../maas/vendor.ts';
import { refusals as byOpenStack } from '../openstack/vendor.ts';

type Target = Parameters<Command>[0];

const applicationOf = ({ ref }: Target): string => ref.split('/')[0] ?? ref;
const controllerModel = ({ context }: Target): string =>
  context ? `${context}:controller` : 'controller';

/** Before 2025, `--limit` went on to follow the log. */
function debugLog(target: Target): string {
  const { ref, scope, record } = target;
  const model = record.kind === 'source' ? controllerModel(target) : scope;
  // On Kubernetes, only an application can be picked out.
  const filter =
    record.kind === 'model' || record.kind === 'source'
      ? '--level WARNING'
      : shell`--include ${record.inPods ? applicationOf(target) : ref}`;
  return `${shell`juju debug-log -m ${model}`} ${filter} --replay --no-tail | tail -n 100`;
}

export const vendor: Vendor = {
  name: 'Juju',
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
    diagnose: ({ scope, scopeName, record: { kind, inPods, task, phase } }) => {
      if (task) return shell`kubectl -n ${scopeName} describe pod ${task}`;
      if (inPods) return shell`kubectl -n ${scopeName} get pods,events`;
      return phase === 'removing' && kind !== 'machine'
        ? shell`juju storage -m ${scope}`
        : undefined;
    },
    retry: ({ ref, scope, record: { kind, instanceId } }) => {
      if (kind === 'unit') return shell`juju resolved -m ${scope} ${ref}`;
      // Juju skips a machine that has an instance, and does not say so.
      return kind === 'machine' && !instanceId
        ? shell`juju retry-provisioning -m ${scope} ${ref}`
        : undefined;
    },
    skip: ({ ref, scope, record: { kind } }) =>
      kind === 'unit' ? shell`juju resolved -m ${scope} ${ref} --no-retry` : undefined,
    remove: ({ ref, scope, record: { kind, inPods } }) => {
      if (kind === 'model') return shell`juju destroy-model ${ref} --force`;
      if (kind === 'unit' && inPods) return undefined;
      const noun = kind === 'container' ? 'machine' : kind;
      const remove = shell`juju remove-${noun} -m ${scope} ${ref} --force`;
      // Without this Juju releases the instance, which may by now be someone else's.
      return kind === 'machine' ? `${remove} --keep-instance` : remove;
    },
    restartAgent: ({ ref, scope, scopeName, record }) => {
      if (record.task) return shell`kubectl -n ${scopeName} delete pod ${record.task} --wait=false`;
      const machine = record.kind === 'unit' ? '*' : ref.replaceAll('/', '-');
      // The service is jujud-machine-N, or in later releases jujuagentd-machine-N.
      return shell`juju ssh -m ${scope} ${ref} sudo systemctl restart ${`juju*d-machine-${machine}.service`}`;
    },
    renewCredential: ({ context }) =>
      shell`juju update-credential CLOUD NAME --controller ${context ?? 'CONTROLLER'}`,
  },
  refusals: { ...byMaas, ...byOpenStack },
};
