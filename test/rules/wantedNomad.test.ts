import { describe, expect, test } from 'vitest';
import * as tables from '../../packages/sources/src/nomad/statuses.ts';
import { check, NomadFleet } from '../support/nomadFleet.ts';
import { holdEachChange } from '../support/wanted.ts';

/** The constants of Nomad 1.11.3, with the file in `nomad/structs` that has them. */
const WORDS = {
  NODE_STATUSES: 'initializing ready down disconnected', // structs.go, NodeStatus*
  ELIGIBILITIES: 'eligible ineligible', // structs.go, NodeScheduling*
  DRAIN_STATUSES: 'draining complete canceled', // structs.go, DrainStatus*
  JOB_STATUSES: 'pending running dead', // structs.go, JobStatus*
  JOB_TYPES: '_core service batch system sysbatch', // structs.go, JobType*
  // deployment.go, DeploymentStatus*
  DEPLOYMENT_STATUSES:
    'running paused failed successful cancelled initializing pending blocked unblocking',
  EVALUATION_STATUSES: 'blocked pending complete failed canceled', // eval.go, EvalStatus*
  CLIENT_STATUSES: 'pending running complete failed lost unknown', // alloc.go, AllocClientStatus*
  DESIRED_STATUSES: 'run stop evict', // alloc.go, AllocDesiredStatus*
  TASK_STATES: 'pending running dead', // structs.go, TaskState*
  CHECK_STATUSES: 'success failure pending', // checks.go, CheckStatus
  MEMBER_STATUSES: 'none alive leaving left failed', // hashicorp/serf, MemberStatus
};

test('the tables have every word that Nomad has', () => {
  const sorted = (all, wordsOf) =>
    Object.fromEntries(Object.entries(all).map(([name, one]) => [name, wordsOf(one).sort()]));
  expect(sorted(tables, Object.keys)).toEqual(sorted(WORDS, (words) => words.split(' ')));
});

function healthy(size) {
  const s = new NomadFleet();
  s.services = ['shop', 'api'].map((id) => s.service(id, size));
  // One more than is wanted, as while a server is replaced.
  s.details.servers.push({ Name: 's4', Status: 'alive', expect: 3 });
  return s;
}

const set = (list, key) => (s, pick, word) => (pick(s.nomad.lists[list])[key] = word);

const SETTERS = {
  NODE_STATUSES: set('nodes', 'Status'),
  ELIGIBILITIES: set('nodes', 'SchedulingEligibility'),
  DRAIN_STATUSES: (s, pick, Status) =>
    Object.assign(pick(s.nomad.lists.nodes), {
      Drain: Status === 'draining',
      LastDrain: { Status },
    }),
  JOB_STATUSES: set('jobs', 'Status'),
  JOB_TYPES: set('jobs', 'Type'),
  DEPLOYMENT_STATUSES: set('deployments', 'Status'),
  EVALUATION_STATUSES: (s, pick, word) =>
    (s.nomad.block(pick(s.nomad.lists.jobs), {}).Status = word),
  CLIENT_STATUSES: set('allocations', 'ClientStatus'),
  DESIRED_STATUSES: set('allocations', 'DesiredStatus'),
  TASK_STATES: (s, pick, word) => (pick(s.nomad.lists.allocations).TaskStates.app.State = word),
  CHECK_STATUSES: (s, pick, word) =>
    (pick(Object.values(s.details.checks)).results = [check(word)]),
  MEMBER_STATUSES: (s, pick, word) => (pick(s.details.servers).Status = word),
};

describe('in a healthy Nomad cluster', () =>
  holdEachChange(healthy, [
    ...Object.entries(tables).flatMap(([name, table]) =>
      [...Object.keys(table), 'unheard-of'].map((word) => ({
        name: `${name} ${word}`,
        asWanted: table[word]?.asWanted,
        apply: (s, pick) => SETTERS[name](s, pick, word),
      })),
    ),
    { name: 'one more replica wanted', apply: (s, pick) => pick(s.services).wanted.count++ },
    {
      name: 'one replica fewer listed',
      apply: ({ nomad: { lists } }, pick) =>
        lists.allocations.splice(lists.allocations.indexOf(pick(lists.allocations)), 1),
    },
    { name: 'two servers fewer', apply: (s) => s.details.servers.splice(2) },
    {
      name: 'a replica marked unhealthy, whose checks are not seen',
      apply(s, pick) {
        const allocation = pick(s.nomad.lists.allocations);
        allocation.DeploymentStatus.Healthy = false;
        s.details.checks[allocation.ID] = { unread: 'no answer' };
      },
    },
    ...['Healthy', 'Detected'].map((key) => ({
      name: `a driver that is not ${key}`,
      apply: (s, pick) => (pick(s.nomad.lists.nodes).Drivers.docker[key] = false),
    })),
  ]));
