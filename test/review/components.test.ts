import { DEFAULT_POLICY, MINUTE, parseInput } from '@stallwatch/core';
import { ROUTES } from '@stallwatch/gateway';
import { Gate } from '@stallwatch/review/gate';
import { read, sourceType } from '@stallwatch/sources';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { storeOf } from '../grafana/demoData.ts';
import { scratchDirectory } from '../servers/process.ts';
import { Scenario } from '../support/scenario.ts';

const FLAW = 'its check "alive" fails with 503';

/** Gives each node a Java driver that is down, and makes the job `api` fail its check. */
function spoil(observed) {
  for (const one of observed) if (one.name.startsWith('api.')) one.flaw = { text: FLAW };
  const nodes = observed.filter(({ role }) => role === 'machine');
  for (const { id, name, scope } of nodes)
    observed.push({
      id: `nomad/driver/${name}`,
      role: 'component',
      kind: 'driver',
      name: `java on ${name}`,
      parent: id,
      scope,
      phase: 'failed',
      status: 'unhealthy',
    });
}

class Spoilt extends Scenario {
  apply(event) {
    spoil(event.observed ?? []);
    super.apply(event);
  }
}

const s = new Spoilt();
s.nomad.addNode('c1');
for (const name of ['web', 'api']) {
  const job = s.nomad.addJob(name);
  s.nomad.deploy(job, 1, { HealthyAllocs: 1 }).deployment.Status = 'successful';
  s.nomad.place(job, 0);
}
s.run('1m');

const scratch = scratchDirectory();
let db;
beforeAll(async () => {
  db = await storeOf(s, { dataDir: scratch.path });
});
afterAll(() => db.close().then(scratch.remove));
const ask = (name, input) => ROUTES[name].handle(parseInput(ROUTES[name].input, input), { db });
const why = (name) => ask('why', { name, at: new Date(s.now).toISOString() });

test.each(['nomad/source', 'nomad/cluster', 'c1'])(
  'why %s shows the component that is down',
  async (name) => {
    const { well, nodes } = await why(name);
    expect(well).toBe(false);
    expect(nodes.map(({ subject }) => subject.name)).toContain('java on c1');
  },
);

test('a job that does not need that component is well', async () => {
  expect(await why('web')).toMatchObject({ well: true });
});

test('a replica that runs and fails its check says so in why, status and the fleet', async () => {
  const flawed = { health: 'unwell', status: 'running', message: expect.stringContaining(FLAW) };
  expect((await why('api')).nodes[0].witnesses.at(-1)).toMatchObject(flawed);
  expect((await ask('status', { kind: 'allocation', health: 'unwell' })).items).toMatchObject([
    flawed,
  ]);
  expect((await ask('fleet', { kind: 'job' })).items[0]).toMatchObject({
    name: 'api',
    failing: flawed,
  });
});

test("wait passes in spite of the component, and patience does not shorten a team's own rule", () => {
  const type = sourceType('nomad');
  const pollAt = (at) => {
    const reading = read(type, s.nomad.data(), { name: 'nomad', at });
    spoil(reading.observed);
    const timing = { at, clock: { id: '00000000', uptime: at }, tookMs: 0, nextInMs: MINUTE };
    return { source: { name: 'nomad', site: 'default', type }, poll: { reading, timing } };
  };
  const customRules = [
    { name: 'overrun', match: { name: 'web', phase: 'running' }, after: 60 * MINUTE },
  ];
  const gate = new Gate(
    { match: { name: 'web' }, patience: MINUTE },
    { ...DEFAULT_POLICY, customRules },
    [pollAt(s.now)],
  );
  gate.progress();
  for (let n = 1; n <= 6; n++) gate.take(pollAt(s.now + n * MINUTE));
  expect(gate.progress()).toMatchObject({ settled: true, alerts: [] });
});
