import type { Role } from './observation.ts';
import type { Refusal } from './refusal.ts';
import type { Resource } from './resource.ts';

/**
 * What an alert may suggest doing to a resource. `quarantine` keeps new work off it, `skip` passes
 * over a step that failed, and `diagnose` looks at the layer below, where the vendor itself shows no cause.
 */
export type Action =
  | 'inspect'
  | 'history'
  | 'bootLog'
  | 'logs'
  | 'retry'
  | 'release'
  | 'remove'
  | 'abort'
  | 'stop'
  | 'skip'
  | 'uncordon'
  | 'diagnose'
  | 'quarantine'
  | 'evacuate'
  | 'powerOn'
  | 'queryPower'
  | 'restartAgent'
  | 'recreate'
  | 'renewCredential'
  | 'promote'
  | 'resume'
  | 'evaluate';

/**
 * - `caution`: what to know before acting on it, such as a risk to data.
 * - `ending`: for trouble that only a person can end, what they must do. It follows "This alert ends when".
 * - `outage`: for a source that cannot be read, what its error shows to be wrong with its control plane.
 * - `shortage`: the likely reason why a workload lacks replicas, when the vendor gives none.
 * - `placement`: what would let a blocked workload be placed.
 */
export type Topic = 'caution' | 'ending' | 'outage' | 'shortage' | 'placement';

/** A record, as a command names it. `ref` is the vendor's name for it, and `scope` for its model or namespace. */
export interface Target {
  ref: string;
  scope: string;
  /** The model's or namespace's own name, and the source's `context`. */
  scopeName: string;
  context: string | undefined;
  record: Resource;
}

/** Gives a shell command, if the vendor would accept it for a record in that state, and it could help. */
export type Command = (target: Target) => string | undefined;

/** Lines for a shell. One that changes something stays inside a comment, so that pasting them is safe. */
export type Steps = (string | undefined)[];

/** What a step needs of the control plane or the network, which other machines' steps need too. */
export interface Dependency {
  /** It completes "Suspect …": `the message queue or the conductor`. */
  name: string;
  /** How to look at it. */
  steps: Steps;
}

export interface Records {
  get(id: string | undefined): Resource | undefined;
  dependents(id: string, role?: Role): Resource[];
  ancestors(id: string | undefined): Resource[];
}

/** The provider that refused a machine. `check` is a command that shows why, and `remedy` one that mends the cause. */
export interface Refuser {
  provider: string;
  check: string;
  remedy?(refusal: Refusal): string | undefined;
}

/** What the fold and the rules need to know of one vendor. Its functions are pure. */
export interface Vendor {
  /** As alerts call it. */
  name: string;
  /** Its sources are all different systems, so alerts call each by the source's name. */
  goesBySourceName?: boolean;
  commands: Partial<Record<Action, Command>>;
  /** What to do about a record's `diagnosis`, gentlest first. It goes ahead of the rule's own advice. */
  advise?(target: Target): Steps | undefined;
  /** What the step at which a record is stuck, or has failed, depends on. It is suspected if many stop there, and none gets past. */
  dependencyOf?(target: Target): Dependency | undefined;
  /** The kinds of its records, for the API's filters. Zones and hypervisors need no mention. */
  kinds: string[];
  /** Sentences about a record in its present state, which only its vendor can write. */
  notes?: Partial<Record<Topic, (record: Resource) => string | undefined>>;
  /** For each type of refusal that it makes as a provider, or passes on as an orchestrator. */
  refusals?: Partial<Record<Refusal['type'], Refuser>>;
  /** The kinds whose ids its own tools cut short, so that people type only their start. */
  shortIds?: string[];
  /** It empties a scope within seconds, and never lists a part for the whole. So an emptied scope is not doubted while others are listed. */
  emptiesAtOnce?: boolean;
  /**
   * For a vendor that discards finished records by itself: what to do when `record` is no longer
   * listed. `keep` holds it as it was, and `retire` drops it without calling that a recovery.
   * `unlisted` has the ids of all that this poll lacks.
   */
  whenUnlisted?(
    record: Resource,
    records: Records,
    unlisted: ReadonlySet<string>,
  ): 'keep' | 'retire' | undefined;
}

/** By `system`. */
export type Vendors = ReadonlyMap<string, Vendor>;
