import type { Condition } from '@stallwatch/core';
import { meaningOf } from '../meaning.ts';
import type { Cluster } from './cluster.ts';
import { finalizersOf, keyOf, nameOf } from './objects.ts';
import type { Claim } from './schema.ts';
import { CLAIM_PHASES } from './statuses.ts';

const provisionerOf = ({ metadata: { annotations } }: Claim): string | null | undefined =>
  annotations?.['volume.kubernetes.io/storage-provisioner'] ??
  annotations?.['volume.beta.kubernetes.io/storage-provisioner'];

/**
 * What keeps a claim from being bound, to follow "Its claim data". One with a class that waits for its first
 * consumer is rightly pending until then, and has neither a warning nor a provisioner.
 */
export function claimFault(claim: Claim, cluster: Cluster): string | undefined {
  const { phase } = claim.status;
  if (claim.metadata.deletionTimestamp) return 'is being deleted';
  if (phase === 'Lost') return 'has lost its volume';
  if (phase !== 'Pending') return undefined;
  const [warning] = cluster.warningsOn('PersistentVolumeClaim', claim.metadata);
  const provisioner = provisionerOf(claim);
  if (warning?.message) return `is not bound: ${warning.message}`;
  if (provisioner) return `is not bound, and waits for the provisioner ${provisioner}`;
  return claim.spec?.storageClassName
    ? undefined
    : 'is not bound: it has no storage class, and no volume fits it';
}

/** `user` is the workload or pod that needs it. Its trouble is then told in that one's alert. */
export function addClaim(claim: Claim, user: string | undefined, cluster: Cluster): void {
  const { metadata } = claim;
  const scope = cluster.scopeOf(metadata);
  const state = claimState(claim, cluster);
  cluster.reading.add({
    id: cluster.reading.id('claim', keyOf(metadata)),
    role: 'attachment',
    kind: 'claim',
    name: nameOf(metadata),
    ref: metadata.name,
    parent: (state.phase !== 'removing' && state.phase !== 'spare' && user) || scope,
    scope,
    ...state,
  });
}

function claimState(claim: Claim, cluster: Cluster): Condition<'attachment'> {
  const {
    metadata,
    status: { phase: status },
  } = claim;
  if (metadata.deletionTimestamp) {
    const held = finalizersOf(metadata);
    const isInUse = metadata.finalizers?.includes('kubernetes.io/pvc-protection');
    return {
      phase: 'removing',
      status: 'Terminating',
      diagnosis: held
        ? { text: isInUse ? `${held}, which lasts while a pod uses it` : held }
        : undefined,
      detail: { suspect: isInUse ? undefined : 'finalizer' },
    };
  }
  const { phase } = meaningOf(CLAIM_PHASES, status);
  const fault = claimFault(claim, cluster);
  if (phase === 'provisioning' && !fault) return { phase: 'spare', status };
  return { phase, status, message: fault && `It ${fault}` };
}
