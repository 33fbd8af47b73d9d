// What all of Kubernetes's objects have in common.
import { listOf } from '@stallwatch/core';
import { lookUp } from '../wire.ts';
import type { Container, Metadata, Pod, Requirement, StatusCondition } from './schema.ts';

export const keyOf = ({ namespace, name }: { namespace?: string | null; name?: string }): string =>
  namespace ? `${namespace}/${name ?? ''}` : (name ?? '');

/** As people know a workload or a claim: with its namespace, unless that is `default`. */
export const nameOf = (metadata: Metadata): string =>
  metadata.namespace === 'default' ? metadata.name : keyOf(metadata);

export const conditionOf = (
  { status }: { status?: { conditions?: StatusCondition[] | null } | null },
  type: string,
): StatusCondition | undefined => status?.conditions?.find((one) => one.type === type);

export const isTrue = (condition: StatusCondition | undefined): boolean =>
  condition?.status === 'True';

export const controllerOf = ({
  ownerReferences,
}: Metadata): { kind: string; name: string } | undefined =>
  ownerReferences?.find(({ controller }) => controller);

export const specOf = ({ spec }: Pod, { name }: { name: string }): Container | undefined =>
  [...(spec.containers ?? []), ...(spec.initContainers ?? [])].find((one) => one.name === name);

export const finalizersOf = ({ finalizers }: Metadata): string | undefined =>
  finalizers?.length
    ? `It is held by the ${finalizers.length > 1 ? 'finalizers' : 'finalizer'} ${listOf(finalizers, 3)}`
    : undefined;

type Labels = Record<string, string> | null | undefined;

/** A `matchLabels` or a `nodeSelector`, in the form that can say more. */
export const requirementsOf = (labels: Labels): Requirement[] =>
  Object.entries(labels ?? {}).map(([key, value]) => ({ key, operator: 'In', values: [value] }));

export function meets(labels: Labels, { key, operator, values }: Requirement): boolean {
  const value = lookUp(labels ?? {}, key);
  const isAmong = value !== undefined && (values?.includes(value) ?? false);
  if (operator === 'Exists' || operator === 'DoesNotExist')
    return (value !== undefined) === (operator === 'Exists');
  if (operator === 'Gt') return Number(value) > Number(values?.[0]);
  if (operator === 'Lt') return Number(value) < Number(values?.[0]);
  return isAmong !== (operator === 'NotIn');
}

/** As `kubectl` writes it: `disk=nvme`, `zone in (a,b)`, `!gpu`. */
export function describeRequirement({ key, operator, values }: Requirement): string {
  const all = values?.join() ?? '';
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  if (operator === 'In' && values?.length === 1) return `${key}=${all}`;
  return `${key} ${operator.toLowerCase()} (${all})`;
}

const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** A quantity such as `250m`, `2Gi` or `1e3`. */
export function amountOf(quantity = '0'): number {
  const [, figure, suffix = ''] = /^(.*?[\d.])([a-zA-Z]*)$/.exec(quantity) ?? [];
  const scale = BINARY.includes(suffix)
    ? 1024 ** (BINARY.indexOf(suffix) + 1)
    : 1000 ** (DECIMAL.indexOf(suffix) - DECIMAL.indexOf(''));
  return Number(figure) * scale;
}
