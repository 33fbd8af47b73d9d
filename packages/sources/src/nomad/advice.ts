// What to do about a diagnosis, from the `detail` that came with it.
import { plain, shell, type Resource, type Steps, type Target } from '@stallwatch/core';
import { lookUp } from '../wire.ts';

export const regionOf = ({ context }: Target): string =>
  context ? shell` -region=${context}` : '';

/** A job may have any name, even one that looks like a flag. */
export function namespaced(
  verb: string,
  target: Target,
  ref = target.ref,
  scope = target.scope,
): string {
  const flags = `${regionOf(target)}${scope && shell` -namespace=${scope}`}`;
  return `nomad ${verb}${flags} ${ref.startsWith('-') ? '-- ' : ''}${shell`${ref}`}`;
}

export function advise(target: Target): Steps {
  const fact = (key: string): string | undefined => target.record.detail?.[key]?.toString();
  const given = (key: string, steps: (value: string) => Steps): Steps => {
    const value = fact(key);
    return value ? steps(value) : [];
  };
  const region = regionOf(target);
  return [
    ...given('node', (node) => [`nomad node status -verbose${region} ${shell`${node}`}`]),
    ...given('meta', (pair) => [
      `# If that is true of ${plain(fact('metaNodeName') ?? '')}, and it has room: nomad node meta apply${region} ${shell`-node-id=${fact('metaNode') ?? ''} ${pair}`}`,
    ]),
    ...given('rival', (job) => [
      namespaced('job status', target, job, fact('rivalNamespace')),
      `# If ${plain(job)} can make way: ${namespaced('job stop -detach', target, job, fact('rivalNamespace'))}`,
    ]),
    ...given('volume', (volume) => [
      namespaced('volume status -type=csi', target, volume),
      ...given('staleClaim', (node) => [
        `# Once you are sure that nothing there still writes to it: ${namespaced('volume detach', target, volume)} ${shell`${node}`}`,
      ]),
    ]),
    ...given('variable', (path) => [
      namespaced('var list', target, path, fact('variableNamespace')),
      `# If it is not listed, create it with the items that the template reads: ${namespaced('var put', target, path, fact('variableNamespace'))} KEY=VALUE`,
    ]),
  ];
}

const REMEDIES: Record<string, string> = {
  room: 'Add capacity, or lower what the job asks for and submit it again',
  quota: 'Raise the namespace’s quota, or lower what its jobs ask for',
  port: 'Free the port, or give the job another or a dynamic one and submit it again',
  hosts: 'Its replicas cannot share a node. Lower its count, or add a node that fits it',
  csi: 'The CSI volume must be registered and free to claim, and its plugin healthy on a node that fits',
  volume:
    'Bring back a node that has the host volume, or create it on one that fits, or correct its `source` in the job',
  driver: 'Make the driver work on a node that fits, or correct `driver` in the job',
  node: 'Let a node that fits it take work again',
  place: 'Correct the job’s datacenters or node pool, or add a node there',
};

/** What would let a blocked job be placed. */
export function placement({ detail }: Resource): string {
  if (detail?.isTooBig)
    return 'Lower what the job asks for and submit it again, or add a larger node';
  return (
    lookUp(REMEDIES, String(detail?.lacksRoom ? 'room' : detail?.lacks)) ??
    'No node that takes work fits it. Change the job’s constraints, datacenters or pool, or add a node that fits'
  );
}
