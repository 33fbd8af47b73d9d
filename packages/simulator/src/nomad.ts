import { uuidOf } from './jujuModel.ts';
import { Simulator, type Answer, type Call } from './server.ts';

type Fields = Record<string, unknown>;
type List = 'nodes' | 'jobs' | 'deployments' | 'allocations' | 'evaluations';

/** Nomad's five lists, and the steps by which a job's records come to be in them. */
export class SimulatedNomad extends Simulator {
  readonly lists: Record<List, Fields[]> = {
    nodes: [],
    jobs: [],
    deployments: [],
    allocations: [],
    evaluations: [],
  };
  /** What `/v1/job/ID` adds to a listed job, by its id, and each allocation's check results by its own. */
  readonly specifications = new Map<unknown, Fields>();
  readonly checks = new Map<unknown, Fields[]>();
  /** The replies to other paths, such as `volume/csi/ID`. */
  readonly replies = new Map<string, unknown>();
  /** By `ALLOCATION/stderr` or `ALLOCATION/stdout`. */
  readonly logs = new Map<string, string>();
  members: Fields[] = [{ Name: 'server-1.global', Status: 'alive', Tags: { region: 'global' } }];
  readonly token = uuidOf('nomad token');
  namespaces = ['default'];
  /** If set, the token is good for these namespaces alone. */
  granted: string[] | undefined;
  pageSize = Infinity;
  #index = 0;
  readonly #tables = new Map<List, { content: string; index: number }>();

  addNode(name: string, datacenter = 'dc1'): Fields {
    return this.#add('nodes', {
      ID: uuidOf(name),
      Name: name,
      Datacenter: datacenter,
      Status: 'ready',
      Drain: false,
      SchedulingEligibility: 'eligible',
    });
  }

  addJob(id: string, fields: Fields = {}): Fields {
    return this.#add('jobs', {
      ID: id,
      Namespace: 'default',
      Type: 'service',
      Status: 'running',
      Stop: false,
      JobModifyIndex: 1,
      JobSummary: {},
      ...fields,
    });
  }

  /** Starts a deployment, and gives it with its one task group. */
  deploy(job: Fields, wanted: number, fields: Fields = {}): { deployment: Fields; group: Fields } {
    const group = { DesiredTotal: wanted, PlacedAllocs: 0, HealthyAllocs: 0, ...fields };
    const state = {
      Status: 'running',
      StatusDescription: 'Deployment is running',
      JobVersion: 0,
      JobSpecModifyIndex: 1,
    };
    return {
      deployment: this.#addTo(job, 'deployments', { ...state, TaskGroups: { app: group } }),
      group,
    };
  }

  /** Places an allocation on the first node. */
  place(job: Fields, slot: number, fields: Fields = {}): Fields {
    const state = {
      DesiredStatus: 'run',
      ClientStatus: 'running',
      TaskGroup: 'app',
      JobVersion: 0,
      NodeID: this.lists.nodes[0]?.ID,
    };
    return this.#addTo(job, 'allocations', {
      Name: `${String(job.ID)}.app[${slot}]`,
      ...state,
      ...fields,
    });
  }

  /** Adds a task event to an allocation, as of now. */
  taskEvent(allocation: Fields, state: string, event: Fields): void {
    const before =
      (allocation.TaskStates as { app: { Events: Fields[] } } | undefined)?.app.Events ?? [];
    const events = [...before, { ...event, Time: this.now() * 1e6 }].slice(-10);
    allocation.TaskStates = { app: { State: state, Failed: state === 'dead', Events: events } };
  }

  /** Fails an allocation for good, and gives the one that replaces it. */
  reschedule(job: Fields, failed: Fields): Fields {
    const next = this.place(job, 0, { Name: failed.Name, RescheduleTracker: { Events: [{}] } });
    Object.assign(failed, {
      ClientStatus: 'failed',
      DesiredStatus: 'stop',
      NextAllocation: next.ID,
    });
    return next;
  }

  block(job: Fields, failure: Fields): Fields {
    const failures = { app: { NodesEvaluated: this.lists.nodes.length, ...failure } };
    return this.#addTo(job, 'evaluations', {
      Status: 'blocked',
      TriggeredBy: 'queued-allocs',
      FailedTGAllocs: failures,
    });
  }

  source(name = 'nomad'): { type: string; [key: string]: unknown } {
    return { name, type: 'nomad', url: this.origin, token: this.token };
  }

  /** What a poll would find, as a recording holds it. */
  data(): object {
    return structuredClone(this.lists);
  }

  protected answer({ url, headers }: Call): Answer {
    const denied = { status: 403, body: 'Permission denied' };
    if (headers['x-nomad-token'] !== this.token) return denied;
    const path = url.pathname.replace('/v1/', '');
    const may = (namespace: unknown): boolean => this.granted?.includes(String(namespace)) ?? true;
    if (path === 'acl/token/self')
      return { body: { Type: this.granted ? 'client' : 'management' } };
    if (path === 'namespaces')
      return { body: this.namespaces.filter(may).map((name) => ({ Name: name })) };
    if (path === 'agent/members')
      return { body: { ServerRegion: 'global', Members: this.members } };
    const [, allocation] = /^client\/allocation\/(.+)\/checks$/.exec(path) ?? [];
    if (allocation)
      return { body: Object.fromEntries((this.checks.get(allocation) ?? []).entries()) };
    const [, logged] = /^client\/fs\/logs\/(.+)$/.exec(path) ?? [];
    if (logged) {
      const log = this.logs.get(`${logged}/${url.searchParams.get('type') ?? ''}`) ?? '';
      return { body: log.slice(Math.max(0, log.length - Number(url.searchParams.get('offset')))) };
    }
    if (this.replies.has(path)) return { body: this.replies.get(path) };
    const node = this.lists.nodes.find(({ ID }) => path === `node/${String(ID)}`);
    if (node) return { body: node };
    const host = this.lists.nodes.find(({ ID }) => path === `node/${String(ID)}/allocations`);
    if (host) return { body: this.lists.allocations.filter(({ NodeID }) => NodeID === host.ID) };
    const specification = this.specifications.get(decodeURIComponent(path.replace(/^job\//, '')));
    if (specification) return { body: { Version: 0, ...specification } };
    if (!(path in this.lists)) return { status: 404, body: 'Not Found' };

    const namespace = url.searchParams.get('namespace') ?? 'default';
    if (path !== 'nodes' && namespace !== '*' && !may(namespace)) return denied;
    const all = this.lists[path as List].filter(
      (one) =>
        path === 'nodes' ||
        (may(one.Namespace) && (namespace === '*' || namespace === one.Namespace)),
    );
    const from = Number(url.searchParams.get('next_token') ?? 0);
    const to = from + Math.min(this.pageSize, Number(url.searchParams.get('per_page') ?? Infinity));
    return {
      headers: {
        'x-nomad-knownleader': 'true',
        'x-nomad-index': String(this.#indexOf(path as List)),
        ...(to < all.length && { 'x-nomad-nexttoken': String(to) }),
      },
      body: all.slice(from, to),
    };
  }

  /** Callers edit records in place, so a list's index moves when its content is found to differ. */
  #indexOf(list: List): number {
    const content = JSON.stringify(this.lists[list]);
    const last = this.#tables.get(list);
    const index = (last?.index ?? 0) + (last?.content === content ? 0 : 1);
    this.#tables.set(list, { content, index });
    return index;
  }

  #addTo(job: Fields, list: List, fields: Fields): Fields {
    return this.#add(list, {
      ID: uuidOf(`${list} ${this.#index}`),
      JobID: job.ID,
      Namespace: job.Namespace,
      CreateTime: this.now() * 1e6,
      ...fields,
    });
  }

  #add(list: List, fields: Fields): Fields {
    const record = { CreateIndex: ++this.#index, ...fields };
    this.lists[list].push(record);
    return record;
  }
}
