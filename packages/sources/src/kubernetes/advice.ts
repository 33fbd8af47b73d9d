import { shell, type Steps, type Target } from '@stallwatch/core';

export const kubectl = ({ context }: Target): string =>
  context ? shell`kubectl --context ${context}` : 'kubectl';

export const inNamespace = (target: Target): string =>
  `${kubectl(target)} ${shell`-n ${target.scope}`}`;

const RESOURCES: Partial<Record<string, string>> = { machine: 'node', claim: 'pvc' };

/** `deployment/web`. A rollout goes by its workload. */
export const objectOf = ({ ref, record: { kind } }: Target): string =>
  shell`${kind === 'rollout' ? ref : `${RESOURCES[kind] ?? kind}/${ref}`}`;

export function inspect(target: Target): string {
  const { kind, role, name } = target.record;
  if (kind === 'zone')
    return `${kubectl(target)} get nodes -l ${shell`${`topology.kubernetes.io/zone=${name}`}`}`;
  if (kind === 'cluster' || kind === 'source') return `${kubectl(target)} get nodes -o wide`;
  const isInNamespace = role !== 'machine' && role !== 'scope';
  return `${(isInNamespace ? inNamespace : kubectl)(target)} describe ${objectOf(target)}`;
}

export function logs(target: Target): string | undefined {
  const { kind, detail } = target.record;
  // One that has never started has no log.
  if (kind !== 'pod' || !detail?.container || detail.image) return undefined;
  const container = String(detail.container);
  return `${inNamespace(target)} ${shell`logs ${target.ref} -c ${container} --tail=50`}${detail.previous ? ' --previous' : ''}`;
}

/** What to do about a diagnosis, by the `suspect` that it names. */
export function advise(target: Target): Steps {
  const { owner, undo } = target.record.detail ?? {};
  const steps = [
    ...stepsFor(target),
    undo
      ? `# To go back to the revision before: ${inNamespace(target)} ${shell`rollout undo ${String(owner)}`}`
      : undefined,
  ];
  // These go ahead of the rule's own steps, and nobody should be told to change a thing before looking at it.
  const isChangeFirst = steps.find(Boolean)?.startsWith('#');
  return isChangeFirst ? [logs(target), inspect(target), ...steps] : steps;
}

function stepsFor(target: Target): Steps {
  const { detail = {}, role } = target.record;
  const given = (key: string): string => shell`${String(detail[key] ?? '')}`;
  const [anywhere, here] = [kubectl(target), inNamespace(target)];
  const ofOwner = (why: string, change: string): string | undefined =>
    detail.owner ? `# ${why}: ${here} set ${change}` : undefined;
  switch (detail.suspect) {
    case 'image':
    case 'name':
    case 'platform':
      return [
        ofOwner('To use another image', `image ${given('owner')} ${given('container')}=IMAGE`),
      ];
    case 'login':
      return [`${here} get ${objectOf(target)} -o jsonpath='{.spec.imagePullSecrets}'`];
    case 'config':
      return [
        `${here} get ${given('config')}`,
        `# If it should be there: ${here} create ${detail.config === 'secret' ? 'secret generic' : 'configmap'} ${given('configName')} --from-literal=KEY=VALUE`,
      ];
    // The object exists, so `create` would be refused.
    case 'key':
      return [
        `${here} describe ${given('config')} ${given('configName')}`,
        `# If it should have that key: ${here} edit ${given('config')} ${given('configName')}`,
      ];
    case 'memory':
      return [
        ofOwner(
          'If it needs more',
          `resources ${given('owner')} -c ${given('container')} --limits=memory=SIZE`,
        ),
      ];
    case 'selector':
    case 'nodes':
      return [`${anywhere} get nodes --show-labels`];
    case 'taint':
      return [`${anywhere} get nodes -o custom-columns='NAME:.metadata.name,TAINTS:.spec.taints'`];
    case 'size':
    case 'room':
      return [`${anywhere} describe nodes | grep -E -A 8 '^(Name|Allocated resources):'`];
    case 'claim':
      return [`${here} describe pvc ${given('claim')}`, `${anywhere} get storageclass`];
    case 'quota':
      return [
        `${here} describe quota ${given('quota')}`,
        `# If it should have more: ${here} edit quota ${given('quota')}`,
      ];
    case 'stale pod':
      return [`# To have it made from the new revision: ${here} delete ${objectOf(target)}`];
    case 'control plane':
      return [`${anywhere} -n kube-system get leases,pods`];
    case 'budget':
      return [
        `${anywhere} -n ${given('namespace')} describe pdb ${given('budget')}`,
        '# The drain goes on once that workload has a healthy replica to spare, or the budget asks for fewer',
      ];
    case 'finalizer':
      return [
        `# Only if the controller that set it is gone for good, since its clean-up is then skipped: ${role === 'machine' ? anywhere : here} patch ${objectOf(target)} --type=merge -p '{"metadata":{"finalizers":null}}'`,
      ];
    case 'api service':
      return [`${anywhere} get apiservices | grep False`];
    case 'content':
      return [
        `${anywhere} api-resources --verbs=list --namespaced -o name | xargs -n 1 ${here} get --show-kind --ignore-not-found`,
        `# For each that is left, only if the controller of its finalizer is gone for good: ${here} patch KIND/NAME --type=merge -p '{"metadata":{"finalizers":null}}'`,
      ];
    default:
      return [];
  }
}
