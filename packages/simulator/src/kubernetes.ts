import { uuidOf } from './jujuModel.ts';
import { KubernetesApi, type List } from './kubernetesApi.ts';
import {
  condition,
  created,
  nodeStatus,
  ownedBy,
  podSpec,
  podStatus,
  type Fields,
  type KubeObject,
} from './kubernetesObjects.ts';

interface Deploy {
  replicas?: number;
  /** The pods go to these in turn. Without it, to all the nodes. */
  nodes?: string[];
  kind?: 'Deployment' | 'StatefulSet';
  /** For the workload and its pods. */
  annotations?: Record<string, string>;
}

const IMAGE = 'images.example/app:1.0';

/** A cluster, and the steps by which its objects come to be and go wrong. A pod is named `NAMESPACE/NAME`. */
export class SimulatedKubernetes extends KubernetesApi {
  /** The workload of each pod, whose counts follow its pods. */
  readonly #workloads = new Map<string, { list: List; key: string; pods: string[] }>();

  addNode(
    name: string,
    { providerID, labels }: { providerID?: string; labels?: Fields } = {},
  ): this {
    const all = { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', ...labels };
    const status = nodeStatus(name, this.time);
    this.create('nodes', { metadata: { name, labels: all }, spec: { providerID }, status });
    return this;
  }

  /** Its kubelet falls silent. Its pods stay `Running`, and only their `Ready` condition turns. */
  loseNode(name: string): this {
    const why = { reason: 'NodeStatusUnknown', message: 'Kubelet stopped posting node status.' };
    this.change('nodes', name, {
      spec: { taints: [{ key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' }] },
      status: { conditions: [condition('Ready', 'Unknown', this.time, why)] },
    });
    for (const pod of this.#podsOn(name))
      this.#setPod(pod, { status: { conditions: [condition('Ready', 'False', this.time)] } });
    return this;
  }

  mendNode(name: string): this {
    this.change('nodes', name, {
      spec: { taints: undefined },
      status: nodeStatus(name, this.time),
    });
    for (const pod of this.#podsOn(name)) this.mend(pod);
    return this;
  }

  /** Adds a workload that has rolled out, and its namespace if that is new. Gives its pods. */
  deploy(namespace: string, name: string, options: Deploy = {}): string[] {
    const { replicas = 1, nodes = [...this.lists.nodes.keys()], kind, annotations } = options;
    if (!this.lists.namespaces.has(namespace))
      this.create('namespaces', { metadata: { name: namespace }, status: { phase: 'Active' } });
    const isSet = kind === 'StatefulSet';
    const hash = uuidOf(`${namespace}/${name}`).slice(0, 8);
    const revision = `${name}-${hash}`;
    const app = { 'app.kubernetes.io/name': name };
    const labels = {
      ...app,
      ...(isSet ? { 'controller-revision-hash': revision } : { 'pod-template-hash': hash }),
    };
    const template = { metadata: { labels: app, annotations }, spec: podSpec(IMAGE) };
    const spec = { replicas, selector: { matchLabels: app }, template };
    const status = {
      ...{ observedGeneration: 1, replicas, updatedReplicas: replicas },
      ...{ readyReplicas: replicas, availableReplicas: replicas },
    };
    const list = isSet ? 'statefulSets' : 'deployments';
    const first = { ...annotations, 'deployment.kubernetes.io/revision': '1' };
    const rolledOut = condition('Progressing', 'True', this.time, {
      reason: 'NewReplicaSetAvailable',
    });
    const workload = this.create(list, {
      metadata: { name, namespace, labels: app, annotations: isSet ? annotations : first },
      spec,
      status: isSet
        ? { ...status, currentRevision: revision, updateRevision: revision }
        : { ...status, conditions: [rolledOut] },
    });
    let ownerReferences = ownedBy(kind ?? 'Deployment', workload);
    if (!isSet) {
      const metadata = { name: revision, namespace, labels, annotations: first, ownerReferences };
      ownerReferences = ownedBy(
        'ReplicaSet',
        this.create('replicaSets', { metadata, spec, status }),
      );
    }
    const pods = Array.from({ length: replicas }, (_, index) => {
      const pod = `${isSet ? name : revision}-${index}`;
      this.create('pods', {
        metadata: { name: pod, namespace, labels, annotations, ownerReferences },
        spec: { ...template.spec, nodeName: nodes[index % nodes.length] },
        status: podStatus(this.time, this.time),
      });
      return `${namespace}/${pod}`;
    });
    for (const pod of pods) this.#workloads.set(pod, { list, key: `${namespace}/${name}`, pods });
    return pods;
  }

  /** Deletes a pod, and gives the one that its workload makes in its place. That is starting, until `mend`. */
  replace(pod: string): string {
    const { metadata: old, spec } = this.get('pods', pod);
    const { namespace = '', labels, annotations, ownerReferences } = old;
    const workload = this.#workloads.get(pod);
    const name =
      workload?.list === 'deployments'
        ? old.name.replace(/\w+$/, uuidOf(pod).slice(0, 8))
        : old.name;
    const key = `${namespace}/${name}`;
    this.remove('pods', pod);
    this.#workloads.delete(pod);
    if (workload) this.#workloads.set(key, workload);
    workload?.pods.splice(workload.pods.indexOf(pod), 1, key);
    const metadata = { name, namespace, labels, annotations, ownerReferences };
    this.create('pods', { metadata, spec, status: { phase: 'Pending' } });
    const state = { waiting: { reason: 'ContainerCreating' } };
    this.#setContainer(key, { ready: false, state }, 'Pending');
    return key;
  }

  /** Puts it in a crash loop. `output` is its log and its termination message. */
  crash(pod: string, { exitCode = 1, reason = 'Error', output = 'fatal: no database' } = {}): this {
    const startedAt = new Date(this.now() - 5000).toISOString();
    const terminated = { exitCode, reason, message: output, startedAt, finishedAt: this.time };
    const [{ restartCount = 0 } = {}] = (this.get('pods', pod).status?.containerStatuses ??
      []) as Fields[];
    this.logs.set(pod, `${output}\n`);
    return this.#setContainer(pod, {
      ready: false,
      restartCount: Math.max(2, Number(restartCount) + 1),
      state: { waiting: { reason: 'CrashLoopBackOff', message: 'back-off 20s restarting' } },
      lastState: { terminated },
    });
  }

  failPull(pod: string, error = `failed to resolve reference "${IMAGE}": not found`): this {
    const message = `Back-off pulling image "${IMAGE}": ErrImagePull: ${error}`;
    const state = { waiting: { reason: 'ImagePullBackOff', message } };
    return this.#setContainer(pod, { ready: false, state }, 'Pending');
  }

  /** Makes it a pod that has never had a node. */
  unschedule(pod: string, message = '0/1 nodes are available: 1 Insufficient cpu.'): this {
    const why = { reason: 'Unschedulable', message };
    const conditions = [condition('PodScheduled', 'False', this.time, why)];
    this.addEvent(pod, 'FailedScheduling', message);
    return this.#setPod(pod, {
      spec: { nodeName: undefined },
      status: { phase: 'Pending', conditions, startTime: undefined, containerStatuses: undefined },
    });
  }

  /** Makes it ready, on the first node if it has none. */
  mend(pod: string): this {
    const [nodeName] = this.lists.nodes.keys();
    if (!this.get('pods', pod).spec?.nodeName) this.change('pods', pod, { spec: { nodeName } });
    return this.#setContainer(pod, {});
  }

  addEvent(pod: string, reason: string, message: string, type = 'Warning'): this {
    const { name, namespace, uid } = this.get('pods', pod).metadata;
    this.create('events', {
      metadata: { name: `${name}.${uuidOf(reason + message).slice(0, 8)}`, namespace },
      involvedObject: { kind: 'Pod', name, namespace, uid, fieldPath: 'spec.containers{app}' },
      ...{ type, reason, message, count: 1, lastTimestamp: this.time, eventTime: null },
    });
    return this;
  }

  /** As `put`, with a uid, a time of creation and managed fields. */
  create(list: List, object: KubeObject): KubeObject {
    return this.put(list, created(object, this.time));
  }

  /** Sets some fields of an object's metadata, spec and status. */
  change(
    list: List,
    key: string,
    parts: { metadata?: Fields; spec?: Fields; status?: Fields },
  ): this {
    const object = { ...this.get(list, key) };
    for (const part of ['metadata', 'spec', 'status'] as const)
      if (parts[part]) Object.assign(object, { [part]: { ...object[part], ...parts[part] } });
    this.put(list, object);
    return this;
  }

  #podsOn(node: string): string[] {
    return [...this.lists.pods].flatMap(([key, { spec }]) => (spec?.nodeName === node ? key : []));
  }

  #setContainer(pod: string, container: Fields, phase = 'Running'): this {
    const startTime = String(this.get('pods', pod).metadata.creationTimestamp);
    // A pod that has never run has been unready since its start.
    const time = phase === 'Pending' ? startTime : this.time;
    return this.#setPod(pod, { status: { ...podStatus(startTime, time, container), phase } });
  }

  #setPod(pod: string, parts: { spec?: Fields; status: Fields }): this {
    this.change('pods', pod, parts);
    const { list, key = '', pods = [] } = this.#workloads.get(pod) ?? {};
    if (!list || !this.lists[list].has(key)) return this;
    const ready = pods.filter((one) =>
      (this.lists.pods.get(one)?.status?.conditions as Fields[] | undefined)?.some(
        ({ type, status }) => type === 'Ready' && status === 'True',
      ),
    ).length;
    return this.change(list, key, { status: { readyReplicas: ready, availableReplicas: ready } });
  }
}
