// Why a pod that has its node does not start.
import { MINUTE, SECOND, truncate } from '@stallwatch/core';
import type { Cluster } from '../cluster.ts';
import type { State } from '../podState.ts';
import { conditionOf, specOf } from '../objects.ts';
import type { ContainerStatus, Event, Pod } from '../schema.ts';

/** By then the kubelet has tried to pull or make a container three times. An image or a Secret that came just after its pod is there. */
export const THIRD_TRY = 45 * SECOND;
/** A busy node can fail a mount or two on its way. */
const SETS_UP_WITHIN = 2 * MINUTE;

/** The first that fits the runtime's error. Docker Hub answers alike for a private image and for none. */
const PULL_FAULTS = [
  { suspect: 'name', error: /invalid reference|couldn't parse|InvalidImageName/i },
  { suspect: 'policy', error: /pull policy of Never/ },
  { suspect: 'limit', error: /toomanyrequests|too many requests|rate limit/i },
  { suspect: 'login', error: /denied|unauthori[sz]ed|forbidden|authoriz|no basic auth/i },
  { suspect: 'platform', error: /no match for platform|no matching manifest/i },
  { suspect: 'certificate', error: /x509|HTTP response to HTTPS/ },
  { suspect: 'network', error: /dial tcp|no such host|timeout|deadline exceeded|refused/i },
  { suspect: 'image', error: /not ?found|manifest unknown/i },
] as const;

function describePull(
  suspect: (typeof PULL_FAULTS)[number]['suspect'],
  image: string,
): State['diagnosis'] {
  const registry = /^([^/]*[.:][^/]*|localhost)\//.exec(image)?.[1] ?? 'docker.io';
  const ofAll = (text: string): State['diagnosis'] => ({
    text,
    shared: { key: `registry ${registry} ${suspect}`, title: text },
  });
  switch (suspect) {
    case 'name':
      return { text: `${image} is not a valid name for an image` };
    case 'policy':
      return { text: `Its node does not have ${image}, and its imagePullPolicy is Never` };
    case 'limit':
      return ofAll(`The registry ${registry} is limiting pulls`);
    case 'login':
      return { text: `The registry refuses ${image}: it needs a login, or has no such repository` };
    case 'platform':
      return { text: `${image} is not built for the architecture of its node` };
    case 'certificate':
      return ofAll(`The certificate of the registry ${registry} is not trusted`);
    case 'network':
      return ofAll(`The registry ${registry} cannot be reached`);
    case 'image':
      return { text: `The registry has no image ${image}` };
  }
}

/** The reason and the words change between a pull and the wait after it, and this does not. */
export function failedPull(pod: Pod, container: ContainerStatus, cluster: Cluster): State {
  const image = specOf(pod, container)?.image ?? 'its image';
  const { reason, message } = container.state?.waiting ?? {};
  // Before 1.32, the wait after a pull does not repeat its error.
  const warning = cluster
    .warningsOn('Pod', pod.metadata)
    .find((one) => one.message?.startsWith(`Failed to pull image "${image}"`));
  const isBare = !message || /^Back-off pulling image "[^"]*"$/.test(message);
  const said = (isBare ? warning?.message : message) ?? reason ?? '';
  // Without its name, in which a word such as `auth` means nothing.
  const words = said.replaceAll(image, '').replace(/"[^"]*"/g, '');
  const { suspect } = PULL_FAULTS.find(({ error }) => error.test(words)) ?? {};
  const error = `cannot pull ${image}${/: /.test(said) ? `: ${said.split(': ').at(-1) ?? ''}` : ''}`;
  const hasTried = cluster.ageOf(pod.status.startTime) >= THIRD_TRY;
  return {
    phase: 'failed',
    status: !reason || reason === 'ErrImagePull' ? 'ImagePullBackOff' : reason,
    message: error,
    error,
    diagnosis: suspect && describePull(suspect, image),
    inVain: suspect === 'name' || hasTried || undefined,
    detail: { suspect, image, container: container.name },
  };
}

/** For an error that names a Secret or a ConfigMap, or a key of one. */
export function missingConfig({ metadata }: Pod, error: string): Partial<State> | undefined {
  const [, key, holder, name] = /couldn't find key (\S+) in (\w+) \S+\/(\S+)/.exec(error) ?? [];
  const [, noun = holder, object = name] =
    /\b(secret|configmap) "(.+?)" not found/.exec(error) ?? [];
  if (!noun || !object) return undefined;
  const kind = noun.toLowerCase();
  const thing = `${kind === 'secret' ? 'Secret' : 'ConfigMap'} ${object}`;
  const lack = key
    ? `${thing} in namespace ${metadata.namespace} has no key ${key}`
    : `Namespace ${metadata.namespace} has no ${thing}`;
  return {
    diagnosis: {
      text: `${lack}. The pod starts by itself once that is there`,
      shared: { key: `${kind} ${metadata.namespace}/${object}`, title: lack },
    },
    detail: { suspect: key ? 'key' : 'config', config: kind, configName: object },
  };
}

/** Warnings about a pod's own token come of a busy start, and a timeout only repeats that a mount has failed. */
const isVague = ({ message }: Event): boolean =>
  /kube-api-access-|^Unable to attach or mount volumes/.test(message ?? '');

/** A pod that only says `ContainerCreating`, while its events tell of a mount or a network that fails. */
export function failedSetUp(pod: Pod, cluster: Cluster): Partial<State> | undefined {
  const warnings = cluster
    .warningsOn('Pod', pod.metadata)
    .filter(({ reason }) => /Mount|Volume|SandBox|Network/.test(reason ?? ''));
  const warning = warnings.find((one) => !isVague(one)) ?? warnings[0];
  const hasSandbox = conditionOf(pod, 'PodReadyToStartContainers')?.status === 'True';
  // With a sandbox its volumes are mounted, so it is only pulling a large image.
  if (!warning?.message || hasSandbox) return undefined;
  const error = truncate(warning.message.replace(/ (sandbox )"[\da-f]{64}"/g, ' sandbox'), 500);
  const isStuck = cluster.ageOf(pod.status.startTime) >= SETS_UP_WITHIN;
  const hasGoneOn = isStuck && (!isVague(warning) || (warning.count ?? 1) > 2);
  return {
    message: error,
    ...(hasGoneOn && { phase: 'failed', error, inVain: true, ...missingConfig(pod, error) }),
  };
}
