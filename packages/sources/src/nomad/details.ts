import { count, listOf, MINUTE, SECOND, unique } from '@stallwatch/core';
import { withDeadline, type Reply } from '@stallwatch/runtime';
import { admits } from '../readingBuilder.ts';
import type { ClientContext } from '../source.ts';
import { isMalformed, isObject } from '../wire.ts';
import { isLive } from './allocations.ts';
import { CheckReader } from './checkReader.ts';
import type { Config } from './config.ts';
import { LaunchCounter } from './launchCounter.ts';
import { idsOfAway } from './nodes.ts';
import type { Get } from './probes/kinds.ts';
import { ProbeReader } from './probes/probeReader.ts';
import { isService, jobKey, keyOf } from './schema.ts';
import type { Allocation, Data, Deployment, Evaluation, Job, Node } from './schema.ts';
import { ServerReader } from './serverReader.ts';
import { Specifications } from './specifications.ts';
import { Submissions } from './submissions.ts';

/** Each kind of detail gets this long at each poll, so that a node that hangs does not hold up the lists. */
const TIME_ALLOWED = 5 * SECOND;
const TIME_FOR_ONE_NODE = 3 * SECOND;

type Lists = Pick<Data, 'jobs' | 'deployments' | 'allocations' | 'evaluations' | 'nodes'>;
type Found = Pick<
  Data,
  'schedules' | 'specifications' | 'submissions' | 'checks' | 'launchedAt' | 'servers' | 'probes'
>;

/** What a poll reads beyond the lists. A read that fails costs only its own detail. */
export class Details {
  readonly #specifications: Specifications;
  readonly #submissions: Submissions | undefined;
  readonly #checks: CheckReader;
  readonly #launches: LaunchCounter;
  readonly #servers: ServerReader;
  readonly #probes: ProbeReader;
  readonly #awaited: string[];
  #last: Found = {};

  constructor(
    private readonly config: Config,
    get: Get,
    { saved, focus, purpose }: ClientContext,
  ) {
    const { checks, launches, meta } = isObject(saved) ? saved : ({} as Record<string, unknown>);
    this.#specifications = new Specifications(
      ({ ID, Namespace }, signal) =>
        get(`job/${encodeURIComponent(ID)}`, { namespace: Namespace }, signal),
      purpose,
    );
    this.#submissions = purpose === 'waiting' ? new Submissions(get) : undefined;
    this.#checks = new CheckReader(
      ({ ID, Namespace }, signal) =>
        within(TIME_FOR_ONE_NODE, signal, (soon) =>
          get(`client/allocation/${encodeURIComponent(ID)}/checks`, { namespace: Namespace }, soon),
        ),
      checks,
      config.quoteLogs,
    );
    this.#probes = new ProbeReader(
      get,
      {
        quoteLogs: config.quoteLogs,
        purpose,
        isAwaited: (job) => this.#isAwaited(job.Namespace, job.ID),
      },
      meta,
    );
    this.#launches = new LaunchCounter(launches);
    this.#servers = new ServerReader((path, signal) => get(path, {}, signal), config.region);
    this.#awaited = [...(focus?.names ?? []), ...(focus?.ids ?? [])].map((name) =>
      name.toLowerCase(),
    );
  }

  /** `now` is by Nomad's clock. */
  async read(lists: Lists, now: number, signal: AbortSignal): Promise<Found> {
    const jobs = wellFormed<Job>(lists.jobs).filter((job) => admits(this.config, [job.Namespace]));
    const [nodes, allocations] = [
      wellFormed<Node>(lists.nodes),
      wellFormed<Allocation>(lists.allocations),
    ];
    const servers = await within(TIME_ALLOWED, signal, (soon) => this.#servers.read(soon));
    const { schedules, specifications } = await this.#specifications.read(
      jobs,
      ({ Namespace, ID }) => this.#isAwaited(Namespace, ID),
      signal,
    );
    const submissions = await this.#submissions?.read(
      jobs.filter(
        ({ Namespace, ID }) => this.#awaited.length === 0 || this.#isAwaited(Namespace, ID),
      ),
      wellFormed<Deployment>(lists.deployments),
      signal,
    );

    const services = new Set(jobs.filter((job) => isService(job) && !job.Stop).map(keyOf));
    const away = idsOfAway(nodes);
    const targets = {
      allocations: allocations.filter(
        (one) => isLive(one) && services.has(jobKey(one.Namespace, one.JobID)),
      ),
      specifications,
      isReachable: ({ NodeID }: Allocation) => !away.has(NodeID ?? ''),
      isAwaited: ({ Namespace, JobID }: Allocation) => this.#isAwaited(Namespace, JobID),
    };
    const checks = await within(TIME_ALLOWED, signal, (soon) => this.#checks.read(targets, soon));
    const launchedAt = this.#launches.read(jobs, now);
    const evaluations = wellFormed<Evaluation>(lists.evaluations);
    const probes = await this.#probes.read({ jobs, allocations, evaluations, nodes }, now, signal);
    return (this.#last = {
      schedules,
      specifications,
      submissions,
      checks,
      launchedAt,
      servers,
      probes,
    });
  }

  /** For when the token's rights change. */
  forget(): void {
    this.#specifications.prober.forget();
    this.#probes.prober.forget();
    this.#servers.isAutopilotForbidden = false;
  }

  save(): object {
    return {
      checks: this.#checks.save(),
      launches: this.#launches.save(),
      meta: this.#probes.meta.save(),
    };
  }

  /** What the last poll could not see. */
  unseen(): string[] {
    const { specifications, checks, servers } = this.#last;
    const inConsul = Object.entries(specifications ?? {}).flatMap(([key, { groups }]) =>
      Object.values(groups).some(({ consulChecks }) => consulChecks) ? key : [],
    );
    const unread = Object.values(checks ?? {}).flatMap((one) => one.unread ?? []);
    return [
      inConsul.length > 0 &&
        `Checks that Consul runs are not seen, so a replica that fails one still counts as working. These jobs have some: ${listOf(inConsul, 5)}.`,
      unread.length > 0 &&
        `The checks of ${count(unread.length, 'allocation')} could not be read (${unread[0]}). The token needs read-job, and the servers must be able to reach the node.`,
      servers === null &&
        'The list of servers could not be read, so a lost one goes unseen. The token needs `node { policy = "read" }`.',
      this.#servers.isAutopilotForbidden &&
        'With `operator { policy = "read" }` in the token’s policy, a server that answers but lags behind the leader would be seen too.',
      ...unique(this.#probes.prober.unseen()),
    ].filter((note) => typeof note === 'string');
  }

  #isAwaited(namespace: string, job: string): boolean {
    const names = [job, jobKey(namespace, job)].map((name) => name.toLowerCase());
    // An id may begin with its source and kind.
    return this.#awaited.some(
      (one) => names.includes(one) || one.endsWith(`/job/${names[1] ?? ''}`),
    );
  }
}

/** How far Nomad's clock is ahead of ours, in whole minutes, going by a reply's `Date`. */
export function clockAheadMs(reply: Reply): number | undefined {
  const ahead = Date.parse(reply.header('date') ?? '') - Date.now();
  return Math.round(ahead / MINUTE) * MINUTE || undefined;
}

const wellFormed = <T extends object>(records: object[]): T[] =>
  records.filter((one): one is T => !isMalformed(one));

const within = <T>(
  timeout: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> => withDeadline({ host: 'Nomad', timeout, hint: '', signal }, work);
