import { isWholeMachine, shell, type Target, type Resource, type Vendor } from '@stallwatch/core';
import { refusals as byMaas } from '../maas/vendor.ts';
import { refusals as byOpenStack } from '../openstack/vendor.ts';

/** For a relation, the application at this model's end. */
const applicationOf = ({ ref, record }: Target): string =>
  String(record.detail?.application ?? ref.split('/')[0]);
/** Without its owner, Juju would look for the model among those of whoever runs the command. */
const controllerModel = ({ context }: Target): string =>
  `${context ? `${context}:` : ''}admin/controller`;

/** On Kubernetes a model's namespace has its name, except for the controller's own. */
const namespaceOf = ({ scopeName, context }: Target): string =>
  scopeName === 'controller' ? `controller-${context ?? 'CONTROLLER'}` : scopeName;

/** `juju resolved` runs a hook again. Any other error, such as a pod's, is not one that it can end. */
const hasFailedHook = ({ record }: Target): boolean =>
  record.role === 'replica' && record.phase === 'failed' && record.attempt !== undefined;

/** The model that makes an offer. Its URL is `[controller:]owner/model.offer`. */
function offeringModel({ context, record }: Target): string | undefined {
  const model = /^(.+)\.[^.]+$/.exec(String(record.detail?.url ?? ''))?.[1];
  return model && context && !model.includes(':') ? `${context}:${model}` : model;
}

/** Juju resumes a relation only in the model that makes the offer, where it has another id. */
function resume(target: Target): string | undefined {
  const { ref, scope, record } = target;
  if (record.kind !== 'relation' || record.phase !== 'suspended') return undefined;
  const model = offeringModel(target);
  return model
    ? shell`juju resume-relation -m ${model} RELATION_ID`
    : shell`juju resume-relation -m ${scope} ${ref}`;
}

function caution({ kind, phase, status, detail }: Resource): string | undefined {
  const offer = String(detail?.url ?? 'the offer');
  if (kind === 'unit') return 'Until a hook ends, no other hook or action runs on that machine';
  if (kind === 'relation' && phase === 'suspended')
    return `Only somebody who can write to the model of ${offer} can resume it, and only while its consumer has access. \`juju offers\` shows its id there to that model’s administrators`;
  if (kind !== 'offer' || phase !== 'failed') return undefined;
  return status === 'terminated'
    ? `Its model no longer has ${offer}`
    : `Either the application behind ${offer} is in error, or its controller cannot be reached`;
}

function ending(record: Resource): string | undefined {
  const { kind, phase, status, waitsFor, name } = record;
  if (record.role === 'machine' && phase === 'failed' && !record.cameUp)
    return 'the machine comes up or is removed. Juju will not try again by itself';
  if (kind === 'relation' && phase === 'suspended') return 'the relation is resumed or removed';
  if (kind === 'offer' && status === 'terminated')
    return `the offer is removed from this model, with ${shell`juju remove-saas ${name}`}`;
  return waitsFor === 'a person'
    ? `somebody gives the charm what it asks for, or removes the ${kind}`
    : undefined;
}

/** This pipes to `tail`, since in releases before 2025 `--limit` goes on to follow the log. */
function debugLog(target: Target): string {
  const { ref, scope, record } = target;
  const model = record.kind === 'source' ? controllerModel(target) : scope;
  // On Kubernetes, only an application can be picked out.
  const filter = ['model', 'source', 'offer', 'storage'].includes(record.kind)
    ? '--level WARNING'
    : shell`--include ${record.detail?.inPods || record.kind === 'relation' ? applicationOf(target) : ref}`;
  return `${shell`juju debug-log -m ${model}`} ${filter} --replay --no-tail | tail -n 100`;
}

export const vendor: Vendor = {
  name: 'Juju',
  kinds: ['model', 'application', 'machine', 'container', 'unit', 'relation', 'offer', 'storage'],
  commands: {
    inspect: (target) => {
      const { ref, scope, record } = target;
      if (record.kind === 'source') return shell`juju status -m ${controllerModel(target)}`;
      if (record.kind === 'model') return shell`juju status -m ${ref}`;
      if (record.kind === 'storage') return shell`juju show-storage -m ${scope} ${ref}`;
      // Juju 4.0 takes no name of an application or a unit here.
      return record.role === 'machine'
        ? shell`juju show-machine -m ${scope} ${ref}`
        : shell`juju status -m ${scope} --relations`;
    },
    history: ({ ref, scope, record: { kind, role } }) =>
      kind === 'model' || role === 'attachment'
        ? undefined
        : shell`juju show-status-log -m ${scope} --type ${kind} ${ref}`,
    logs: debugLog,
    diagnose: (target) => {
      const { scope, record } = target;
      const { kind, detail, phase } = record;
      const namespace = namespaceOf(target);
      if (record.role === 'attachment') {
        const model = offeringModel(target);
        return model && shell`juju offers -m ${model}`;
      }
      if (detail?.task) return shell`kubectl -n ${namespace} describe pod ${String(detail.task)}`;
      if (detail?.inPods) return shell`kubectl -n ${namespace} get pods,events`;
      return phase === 'removing' && kind !== 'machine'
        ? shell`juju storage -m ${scope}`
        : undefined;
    },
    retry: (target) => {
      const { ref, scope, record } = target;
      if (hasFailedHook(target)) return shell`juju resolved -m ${scope} ${ref}`;
      // Juju skips a machine that has an instance, and does not say so.
      return isWholeMachine(record) && !record.instanceId
        ? shell`juju retry-provisioning -m ${scope} ${ref}`
        : undefined;
    },
    resume,
    skip: (target) =>
      hasFailedHook(target)
        ? shell`juju resolved -m ${target.scope} ${target.ref} --no-retry`
        : undefined,
    remove: ({ ref, scope, record: { kind, role, detail } }) => {
      if (kind === 'model') return shell`juju destroy-model ${ref} --force`;
      if (role === 'attachment' || (kind === 'unit' && detail?.inPods)) return undefined;
      const noun = kind === 'container' ? 'machine' : kind;
      const remove = shell`juju remove-${noun} -m ${scope} ${ref} --force`;
      // Without this Juju releases the instance, which may by now be someone else's.
      return kind === 'machine' ? `${remove} --keep-instance` : remove;
    },
    recreate: (target) => {
      const pod = target.record.detail?.task;
      return pod
        ? shell`kubectl -n ${namespaceOf(target)} delete pod ${String(pod)} --wait=false`
        : undefined;
    },
    restartAgent: ({ ref, scope, record }) => {
      const machine = record.kind === 'unit' ? '*' : ref.replaceAll('/', '-');
      // The service is jujud-machine-N, or in later releases jujuagentd-machine-N. Without --all, a pattern
      // passes over a service that is stopped.
      const service = `juju*d-machine-${machine}.service`;
      return `${shell`juju ssh -m ${scope} ${ref} sudo systemctl restart --all ${service}`}  # On Juju 4, first: juju add-ssh-key`;
    },
    renewCredential: ({ context }) =>
      shell`juju update-credential CLOUD NAME --controller ${context ?? 'CONTROLLER'}`,
  },
  advise: (target) => {
    const { scope, record } = target;
    return [
      record.detail?.suspect === 'storage' ? shell`juju storage -m ${scope}` : undefined,
      record.detail?.inPods ? vendor.commands.diagnose?.(target) : undefined,
    ];
  },
  notes: {
    caution,
    ending,
    shortage: ({ detail }) =>
      detail?.inPods
        ? 'Probably the pods cannot be made or scheduled, which only the cluster’s own events show'
        : undefined,
  },
  refusals: { ...byMaas, ...byOpenStack },
};
