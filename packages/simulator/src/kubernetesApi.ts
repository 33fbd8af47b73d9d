import type { ServerResponse } from 'node:http';
import type { KubeObject } from './kubernetesObjects.ts';
import { Simulator, type Answer, type Call } from './server.ts';

const GROUPS = {
  nodes: 'api/v1',
  namespaces: 'api/v1',
  deployments: 'apis/apps/v1',
  statefulSets: 'apis/apps/v1',
  daemonSets: 'apis/apps/v1',
  replicaSets: 'apis/apps/v1',
  cronJobs: 'apis/batch/v1',
  jobs: 'apis/batch/v1',
  pods: 'api/v1',
  persistentVolumeClaims: 'api/v1',
  podDisruptionBudgets: 'apis/policy/v1',
  events: 'api/v1',
};
export type List = keyof typeof GROUPS;
const LISTS = Object.keys(GROUPS) as List[];
const PATH = /^\/(api\/v1|apis\/\w+\/v1)\/(?:namespaces\/([^/]+)\/)?(\w+)(?:\/([^/]+)\/log)?$/;
const CHANGES_KEPT = 5000;

interface Change {
  list: List;
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: KubeObject;
}

interface Watch {
  wants(change: Change): boolean;
  send(type: string, object: object): void;
  bookmark(): void;
  end(): void;
  cut(): void;
}

const keyOf = ({ metadata: { namespace, name } }: KubeObject): string =>
  namespace ? `${namespace}/${name}` : name;

const failure = (code: number, reason: string, message = reason) => ({
  status: code,
  body: {
    kind: 'Status',
    apiVersion: 'v1',
    metadata: {},
    status: 'Failure',
    message,
    reason,
    code,
  },
});

function selector(query: URLSearchParams, namespace?: string): (object: KubeObject) => boolean {
  const terms = query.get('fieldSelector')?.split(',') ?? [];
  const valueAt = (object: unknown, path: string): unknown =>
    path.split('.').reduce((at, key) => (at as Record<string, unknown> | undefined)?.[key], object);
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) &&
    terms.every((term) => valueAt(object, term.split('=')[0] ?? '') === term.split('=')[1]);
}

/** An API server: it stores objects, and serves lists and watches of them. */
export class KubernetesApi extends Simulator {
  /** By `NAMESPACE/NAME`, or by name. Change them with `put` and `remove`, so that watches hear of it. */
  readonly lists = Object.fromEntries(LISTS.map((list) => [list, new Map()])) as Record<
    List,
    Map<string, KubeObject>
  >;
  /** By a pod's `NAMESPACE/NAME`. */
  readonly logs = new Map<string, string>();
  token = 'simulated-kubernetes-token';
  /** What the role lacks: a resource such as `nodes`, or one verb such as `watch pods`. */
  readonly forbidden = new Set<string>();
  /** If set, the role is bound in these namespaces alone. */
  granted: string[] | undefined;
  isEtcdDown = false;
  pageSize = Infinity;
  /** How long a second of a watch's `timeoutSeconds` lasts. */
  secondMs = 1000;
  readonly #watches = new Set<Watch>();
  #version = 1;
  /** The newest of them has the current version. */
  readonly #changes: Change[] = [];
  /** What is left of each paged list, by its continue token. */
  readonly #pages = new Map<string, { rest: KubeObject[]; resourceVersion: string }>();

  /** Adds or replaces an object, and gives it as it is stored. */
  put(list: List, object: KubeObject): KubeObject {
    const type = this.lists[list].has(keyOf(object)) ? 'MODIFIED' : 'ADDED';
    const stored = this.#announce({ list, type, object });
    this.lists[list].set(keyOf(object), stored);
    return stored;
  }

  remove(list: List, key: string): void {
    const object = this.get(list, key);
    this.lists[list].delete(key);
    this.#announce({ list, type: 'DELETED', object });
  }

  get(list: List, key: string): KubeObject {
    const object = this.lists[list].get(key);
    if (!object) throw new Error(`The simulated cluster's ${list} lack ${key}.`);
    return object;
  }

  /** Forgets the changes so far, so that a watch or a paged list from before now gets 410. */
  compact(): void {
    this.#changes.length = 0;
    this.#pages.clear();
  }

  /** Ends every watch as at its `timeoutSeconds`. */
  endWatches(): void {
    for (const watch of this.#watches) watch.end();
  }

  cutWatches(): void {
    for (const watch of this.#watches) watch.cut();
  }

  /** The connections stay open, and nothing more comes on them, as when a firewall has forgotten them. */
  silenceWatches(): void {
    this.#watches.clear();
  }

  source(name = 'kubernetes'): { type: string; [key: string]: unknown } {
    return { name, type: 'kubernetes', url: this.origin, token: this.token };
  }

  /** What a poll would find, as a recording holds it. */
  data(): Record<List, KubeObject[]> {
    const entries = LISTS.map((list) => [list, [...this.lists[list].values()]]);
    return Object.fromEntries(entries) as Record<List, KubeObject[]>;
  }

  protected answer({ url: { pathname, searchParams: query }, headers }: Call): Answer {
    if (headers.authorization !== `Bearer ${this.token}`) return failure(401, 'Unauthorized');
    if (pathname === '/readyz')
      return this.isEtcdDown
        ? { status: 500, body: '[+]ping ok\n[-]etcd failed: reason withheld\nreadyz check failed' }
        : { body: 'ok' };
    const [, group, namespace, resource = '', pod] = PATH.exec(pathname) ?? [];
    const list = LISTS.find((one) => one.toLowerCase() === resource && GROUPS[one] === group);
    if (!list) return failure(404, 'NotFound', 'the server could not find the requested resource');
    const verb = pod ? 'get' : query.has('watch') ? 'watch' : 'list';
    const asked = pod ? 'pods/log' : resource;
    const isOutside = this.granted && !this.granted.includes(namespace ?? '');
    if (isOutside || this.forbidden.has(asked) || this.forbidden.has(`${verb} ${asked}`))
      return failure(403, 'Forbidden', `User "stallwatch" cannot ${verb} resource "${asked}"`);
    const selects = selector(query, namespace);
    if (verb === 'watch')
      return { body: '', stream: (response) => this.#watch(list, selects, query, response) };
    if (this.isEtcdDown) return failure(500, 'InternalError', 'etcdserver: request timed out');
    return pod
      ? { body: this.logs.get(`${namespace ?? ''}/${pod}`) ?? '' }
      : this.#page(list, selects, query);
  }

  #page(list: List, selects: (object: KubeObject) => boolean, query: URLSearchParams): Answer {
    const token = query.get('continue');
    const { rest, resourceVersion = '' } = token
      ? (this.#pages.get(token) ?? {})
      : {
          rest: [...this.lists[list].values()].filter(selects),
          resourceVersion: `${this.#version}`,
        };
    if (!rest) return failure(410, 'Expired', 'The provided continue parameter is too old');
    const size = Math.min(Number(query.get('limit') ?? Infinity), this.pageSize);
    const next = rest.length > size ? crypto.randomUUID() : undefined;
    this.#pages.delete(token ?? '');
    if (next) this.#pages.set(next, { rest: rest.slice(size), resourceVersion });
    return { body: { metadata: { resourceVersion, continue: next }, items: rest.slice(0, size) } };
  }

  #watch(
    list: List,
    selects: (object: KubeObject) => boolean,
    query: URLSearchParams,
    response: ServerResponse,
  ): void {
    const timers: NodeJS.Timeout[] = [];
    const drop = (): boolean => this.#watches.delete(watch);
    const watch: Watch = {
      wants: (change) => change.list === list && selects(change.object),
      send: (type, object) => {
        const line = `${JSON.stringify({ type, object })}\n`;
        this.sentBytes += line.length;
        response.write(line);
      },
      bookmark: () => {
        // Events are not served from the watch cache, which is what sends bookmarks.
        if (this.#watches.has(watch) && query.has('allowWatchBookmarks') && list !== 'events')
          watch.send('BOOKMARK', { metadata: { resourceVersion: `${this.#version}` } });
      },
      end: () => {
        watch.bookmark();
        if (drop()) response.end();
      },
      cut: () => drop() && response.destroy(),
    };
    const missed = this.#version - Number(query.get('resourceVersion'));
    if (missed > this.#changes.length) {
      watch.send('ERROR', failure(410, 'Expired', 'too old resource version').body);
      response.end();
      return;
    }
    for (const change of this.#changes.slice(this.#changes.length - missed))
      if (watch.wants(change)) watch.send(change.type, change.object);
    this.#watches.add(watch);
    timers.push(
      setInterval(() => watch.bookmark(), 60 * this.secondMs),
      setTimeout(() => watch.end(), Number(query.get('timeoutSeconds') ?? 1800) * this.secondMs),
    );
    response.on('close', () => {
      drop();
      timers.forEach(clearTimeout);
    });
  }

  #announce({ list, type, object: given }: Change): KubeObject {
    const resourceVersion = `${++this.#version}`;
    const object = { ...given, metadata: { ...given.metadata, resourceVersion } };
    const change = { list, type, object };
    if (this.#changes.push(change) > 2 * CHANGES_KEPT) this.#changes.splice(0, CHANGES_KEPT);
    for (const watch of this.#watches) if (watch.wants(change)) watch.send(type, object);
    return object;
  }
}
