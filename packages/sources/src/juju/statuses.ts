// Juju's words, and what each says of the thing that has it.
import { meaningOf, type Meaning } from '../meaning.ts';

const fine = (asWanted: string): Meaning => ({ phase: 'running', asWanted });

/** Of a model, machine, unit or application. */
export const LIVES: Record<string, Meaning> = {
  '': fine('FullStatus leaves `alive` out'),
  alive: fine('Nobody has asked for its removal'),
  dying: { phase: 'removing' },
  dead: { phase: 'removing' },
};

export const MODELS: Record<string, Meaning> = {
  available: fine('It can be used'),
  busy: { phase: 'operating' },
  suspended: { phase: 'suspended' },
  destroying: { phase: 'removing' },
  error: { phase: 'failed' },
};

export const MACHINE_AGENTS: Record<string, Meaning> = {
  pending: { phase: 'provisioning' },
  started: fine('Its agent is connected'),
  // Nobody can stop a machine through Juju. An agent says this as its machine is removed.
  stopped: { phase: 'stopped', wanted: 'up' },
  down: { phase: 'lost' },
  error: { phase: 'failed' },
};

const AGENT_KNOWS_BETTER = 'Its agent is connected, and Juju seldom asks the cloud again';

/** Of a machine whose agent has started. */
export const INSTANCES: Record<string, Meaning> = {
  running: fine('The cloud agrees with its agent'),
  pending: fine(AGENT_KNOWS_BETTER),
  allocating: fine(AGENT_KNOWS_BETTER),
  unknown: fine(AGENT_KNOWS_BETTER),
  '': fine('Its agent is connected, and Juju has no word for what the cloud says'),
  'provisioning error': { phase: 'failed' },
  error: { phase: 'failed' },
};

/** Whether the charms' LXD profiles could be applied to a machine. */
export const MODIFICATIONS: Record<string, Meaning> = {
  idle: fine('There is no profile to apply'),
  applied: fine('Its profiles are applied'),
  unknown: fine('No profile has failed'),
  '': fine('Juju before 2.6 does not say'),
  error: { phase: 'failed' },
};

/** A controller machine's part in the database, as `juju status` words `has-vote` and `wants-vote`. */
export const VOTES: Record<string, Meaning> = {
  'has-vote': fine('It votes, as it should'),
  'no-vote': fine('It is not meant to vote'),
  'adding-vote': { phase: 'operating' },
  'removing-vote': { phase: 'operating' },
};

/** Where the phase is `running`, the workload's status decides. */
export const UNIT_AGENTS: Record<string, Meaning> = {
  allocating: { phase: 'provisioning' },
  idle: fine('It has nothing to do'),
  executing: fine('An action that somebody started may take hours. Only hooks are timed'),
  running: fine('Its pod runs'),
  rebooting: { phase: 'operating' },
  failed: { phase: 'failed' },
  error: { phase: 'failed' },
  lost: { phase: 'lost' },
};

/** Of a unit or an application. */
export const WORKLOADS: Record<string, Meaning> = {
  active: fine('Its charm says that it works'),
  unknown: fine('Many charms never set a status'),
  unset: fine('Its charm has set no status for the application, so its units speak for it'),
  running: fine('Its pod runs, and its charm has set no status'),
  // On Kubernetes, the pod's status can displace the charm's.
  allocating: { phase: 'waiting' },
  waiting: { phase: 'waiting' },
  blocked: { phase: 'waiting', waitsFor: 'a person' },
  maintenance: { phase: 'waiting', waitsFor: 'itself' },
  error: { phase: 'failed' },
  // It says that it is gone, and Juju still lists it as alive.
  terminated: { phase: 'finished', wanted: 'up' },
};

export const RELATIONS: Record<string, Meaning> = {
  joined: fine('A leader has entered it'),
  '': fine('Early releases give a relation no status'),
  joining: { phase: 'provisioning' },
  // The other model's owner does this, or it follows from a revoked grant. This model still wants the relation.
  suspending: { phase: 'suspended' },
  suspended: { phase: 'suspended' },
  broken: { phase: 'failed' },
  error: { phase: 'failed' },
};

/** Of a storage instance: a volume or a filesystem. */
export const STORAGE: Record<string, Meaning> = {
  attached: fine('Its unit can use it'),
  detached: fine('Its unit was removed, and it was kept'),
  pending: { phase: 'provisioning' },
  attaching: { phase: 'provisioning' },
  detaching: { phase: 'removing' },
  destroying: { phase: 'removing' },
  error: { phase: 'failed' },
};

const ELSEWHERE = 'It is the status of an application in another model, and is judged there';

/** An offer that the model consumes, which Juju also calls a remote application or SAAS. */
export const OFFERS: Record<string, Meaning> = {
  active: fine('The offered application works'),
  unknown: fine('Many charms never set a status'),
  unset: fine('Many charms never set a status'),
  '': fine('Its status has yet to be passed on'),
  running: fine(ELSEWHERE),
  allocating: fine(ELSEWHERE),
  waiting: fine(ELSEWHERE),
  blocked: fine(ELSEWHERE),
  maintenance: fine(ELSEWHERE),
  error: { phase: 'failed' },
  terminated: { phase: 'failed' },
};

type Life = string | null | undefined;

export const isLeaving = (life: Life): boolean => meaningOf(LIVES, life ?? '').phase === 'removing';

/** The state of something that is being removed, or whose life we do not know. */
export function unlessAlive(life: Life): (Pick<Meaning, 'phase'> & { status: string }) | undefined {
  const { phase } = meaningOf(LIVES, life ?? '');
  return phase === 'running' ? undefined : { phase, status: life ?? '' };
}
