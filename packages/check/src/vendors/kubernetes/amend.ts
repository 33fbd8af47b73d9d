import { groupBy, type Observation } from '@stallwatch/core';
import { keyOf } from '@stallwatch/sources/kubernetes/saved';
import { NO_NAMESPACE, NO_NODE } from './pasted.ts';

const scopeNames = (records: Observation[]): Map<string | undefined, string> =>
  new Map(records.filter(({ role }) => role === 'scope').map(({ id, name }) => [id, name]));

/** `rows` has the STATUS of the pods that are known only from a table. */
export function amend(
  observed: Observation[],
  others: Observation[],
  rows: Map<string, string | undefined>,
): Observation[] {
  const namespaces = scopeNames(observed);
  const identityOf = jujuIdentities(others);
  return observed.map((one) => {
    const namespace = namespaces.get(one.scope) ?? '';
    const name = one.name.replace(`${NO_NAMESPACE}/`, '');
    if (one.role === 'workload') {
      const identity = identityOf(namespace, `application/${one.ref ?? ''}`) ?? one.identity;
      return { ...one, name, identity };
    }
    if (one.role !== 'replica') return { ...one, name };
    const pod = { ...one, identity: identityOf(namespace, `pod/${name}`) ?? one.identity };
    if (pod.permanent) pod.identity = undefined;
    if (pod.host?.endsWith(NO_NODE)) pod.host = undefined;
    // A pod never goes back to `Pending`, so it has been that since it was made.
    if (pod.phase === 'provisioning' && pod.status === 'Pending') pod.since ??= pod.order;
    const status = rows.get(keyOf({ namespace, name }));
    if (status && pod.phase === 'removing')
      return { ...pod, since: undefined, diagnosis: undefined };
    return { ...pod, status: status ?? pod.status };
  });
}

/**
 * A pod names its Juju model by a UUID, which `juju status` does not print. But a model's namespace has its name.
 * If no namespace is shown, only one model may have such a unit or application.
 */
function jujuIdentities(
  others: Observation[],
): (namespace: string, tail: string) => string | undefined {
  const models = scopeNames(others);
  const byTail = groupBy(
    others.flatMap((one) =>
      'identity' in one && one.identity
        ? { identity: one.identity, model: models.get(one.scope) }
        : [],
    ),
    ({ identity }) => identity.split('/').slice(-2).join('/'),
  );
  return (namespace, tail) => {
    const [first, second] = (byTail.get(tail) ?? []).filter(
      ({ model }) => namespace === NO_NAMESPACE || model?.split('/').at(-1) === namespace,
    );
    return second ? undefined : first?.identity;
  };
}
