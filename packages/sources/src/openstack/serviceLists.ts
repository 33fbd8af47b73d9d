import { HOUR, MINUTE, SECOND } from '@stallwatch/core';
import { faultOf, monotonic, RemoteError, withDeadline, type Reply } from '@stallwatch/runtime';
import { z } from 'zod';
import { jsonOf } from '../rest.ts';
import { lenient } from '../wire.ts';
import { isRefusal, nextMarker, linksSchema, type Nova } from './nova.ts';
import { LIST_NAMES, serviceSchema, type Api, type ServiceList } from './schema.ts';
import { agentState } from './statuses.ts';

/** A service is called down after a minute's silence, and alerts after five more. */
const READ_EVERY = 100 * SECOND;
const WAIT_AFTER_REFUSAL = HOUR;
/** A firewall may swallow requests to Neutron or Cinder, which must not hold up the poll for long or often. */
const TIMEOUT = 20 * SECOND;
const WAIT_IF_NEVER_READ = 10 * MINUTE;
const MAX_PAGES = 100;

const PRIVILEGES: Record<Api, string> = {
  nova: 'The admin role (policy `os_compute_api:os-services:list`) would add alerts for a scheduler, conductor or compute service that is down, and for a cloud with no enabled host.',
  neutron:
    'Where there are agents, the admin role (policy `get_agent`) would add alerts for one that is down.',
  cinder:
    'The admin role (policy `volume_extension:services:index`) would add alerts for a scheduler, backend or backup service that is down.',
};

const agentSchema = z.object({
  id: z.string(),
  binary: z.string(),
  host: z.string(),
  admin_state_up: z.boolean(),
  alive: z.boolean(),
});
const agentAsService = agentSchema.transform(({ id, binary, host, admin_state_up, alive }) => ({
  id,
  binary,
  host,
  ...agentState(admin_state_up, alive),
}));
const pageSchema = z.union([
  z.object({ services: z.array(lenient(serviceSchema)) }),
  z.object({ agents: z.array(lenient(agentAsService)), agents_links: linksSchema }),
]);

type Services = NonNullable<ServiceList['services']>;

/** Keeps one API's list of its services, as far as the account may see it. */
export class ServiceListReader {
  #list: ServiceList | undefined;
  #dueAt = 0;
  /** Whether the last request got an answer that the API is broken. A firewall gives none. */
  #isBroken = false;
  /** For `doctor`: why the list is missing, and what would add it. */
  unseen: string | undefined;
  isRefused = false;

  constructor(
    readonly api: Api,
    private readonly nova: Nova,
    /** It outlasts a restart, which would otherwise end the alert for a list that can no longer be read. */
    public wasRead: boolean,
  ) {}

  /**
   * Gives nothing if the cloud has no such list for this account. It never fails. A list that has never been read
   * is missed only if its API is broken, and the account `isAdmin`.
   */
  async read(isAdmin: boolean, signal: AbortSignal): Promise<ServiceList | undefined> {
    if (monotonic() < this.#dueAt) return this.#list;
    const name = LIST_NAMES[this.api];
    this.unseen = undefined;
    try {
      const answer = await withDeadline(
        { host: 'the API', timeout: TIMEOUT, hint: 'Check its endpoint in the catalog.', signal },
        (inTime) => this.#fetch(inTime),
      );
      this.isRefused = answer === 'refused';
      if (typeof answer === 'object') {
        this.wasRead = true;
        return this.#hold({ services: answer }, READ_EVERY);
      }
      // A proxy that has lost its backend says 404 too, so one refusal is not believed at once.
      if (this.#list?.services) return this.#hold({}, READ_EVERY);
      if (answer === 'refused') this.unseen = `${name} are not seen. ${PRIVILEGES[this.api]}`;
      this.wasRead = false;
      return this.#hold(undefined, WAIT_AFTER_REFUSAL);
    } catch (error) {
      const fault = faultOf(error);
      if (this.wasRead || (isAdmin && this.#isBroken)) return this.#hold(fault, READ_EVERY);
      this.unseen = `${name} are not seen: ${fault.error}`;
      return this.#hold({}, WAIT_IF_NEVER_READ);
    }
  }

  /** Has the next `read` ask again, if the list can be read at all. */
  expire(): void {
    if (this.#list?.services) this.#dueAt = 0;
  }

  #hold(list: ServiceList | undefined, ms: number): ServiceList | undefined {
    this.#dueAt = monotonic() + ms;
    return (this.#list = list);
  }

  async #fetch(signal: AbortSignal): Promise<Services | 'refused' | 'not in the catalog'> {
    this.#isBroken = false;
    const all: Services = [];
    let marker: string | null = null;
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const reply = await this.#page(marker, signal);
      if (!reply) return 'not in the catalog';
      if (isRefusal(reply) || reply.status === 404) return 'refused';
      this.#isBroken = reply.status >= 500 && reply.status !== 501;
      const page = pageSchema.safeParse(jsonOf(reply, 'the API', { phrases: [], hints: {} })).data;
      if (!page) break;
      all.push(...('agents' in page ? page.agents : page.services));
      marker = 'agents' in page ? nextMarker(page.agents_links) : null;
      // Neutron refuses by listing nothing.
      if (!marker) return all.length > 0 ? all : 'refused';
    }
    throw new RemoteError('the list could not be understood', 'Check its endpoint in the catalog.');
  }

  #page(marker: string | null, signal: AbortSignal): Promise<Reply | undefined> {
    if (this.api !== 'neutron') return this.nova.getFrom(this.api, 'os-services', signal);
    // An agent's `configurations` is most of its size.
    const query = new URLSearchParams(marker ? { marker } : {});
    for (const field of Object.keys(agentSchema.shape)) query.append('fields', field);
    return this.nova.getFrom('neutron', `v2.0/agents?${query.toString()}`, signal);
  }
}
