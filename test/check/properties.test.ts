import { UserError } from '@stallwatch/core';
import { Fleet } from '@stallwatch/simulator';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { aligned, boxed, check, NOMAD, NOW, sample, TABLE_MANGLINGS, verdicts } from './support.ts';

const SEEDED = { seed: 20261226, numRuns: 150 };

/** Each makes machine `n` of the model, and says whether it can have units that have begun. */
const MACHINES = {
  running: (fleet, n) => fleet.running(`m/${n}`, `host-${n}`),
  lost: (fleet, n) => fleet.running(`m/${n}`, `host-${n}`).juju.model('m').connected(n, false),
  deploying: (fleet, n) => fleet.deploying(`m/${n}`, `host-${n}`),
  failed: (fleet, n) =>
    fleet.deploying(`m/${n}`, `host-${n}`).maas.set(`host-${n}`, 'Failed deployment'),
  pending: (fleet, n) => fleet.juju.model('m').addMachine(n),
  refused: (fleet, n) =>
    fleet.juju.model('m').addMachine(n).giveUp(n, 'cannot run instance: 2 errors'),
  'on a failed server': (fleet, n) =>
    fleet.openstack.set(fleet.openstack.create(`error-${n}`), 'ERROR') &&
    MACHINES.running(fleet, n),
  'beside a build': (fleet, n) => fleet.openstack.create(`vm-${n}`) && MACHINES.running(fleet, n),
};
const WORKLOADS = [
  ['active', 'Unit is ready (0 errors)'],
  ['active', ''],
  ['blocked', '2 relations are missing'],
  ['waiting', 'active peers: 1'],
  ['error', 'hook failed: "install"'],
  ['maintenance', 'installing', ['executing', 'running install hook']],
];

const fleets = fc
  .array(
    fc.tuple(
      fc.constantFrom(...Object.keys(MACHINES)),
      fc.array(fc.constantFrom(...WORKLOADS), { maxLength: 2 }),
    ),
    { minLength: 1, maxLength: 5 },
  )
  .map((machines) => {
    const fleet = new Fleet();
    for (const one of fleet.all) one.now = () => NOW - 30_000;
    for (const [index, [kind, workloads]] of machines.entries()) {
      const n = String(index);
      MACHINES[kind](fleet, n);
      const model = fleet.juju.model('m');
      const state = model.machine(n)['agent-status'].status;
      const isUp = model.machine(n)['instance-status'].status === 'running';
      for (const [depth, workload] of workloads.slice(0, isUp ? 2 : 1).entries()) {
        const name = `${depth ? 'sub' : 'app'}/${n}`;
        model.addUnit(name, depth ? `app/${n}` : n);
        if (isUp)
          model.workload(
            name,
            ...(state === 'down' ? ['unknown', 'agent lost', ['lost', '']] : workload),
          );
      }
    }
    return fleet;
  });

function jujuTable(fleet) {
  const { machines, applications } = fleet.juju.model('m').fullStatus();
  const hostOf = (id) =>
    [...fleet.maas.machines.values()].find(({ system_id }) => system_id === id)?.hostname ?? id;
  const address = (n) => (machines[n]['instance-id'] === 'pending' ? '' : `192.0.2.${n}1`);
  const unitRows = ([name, unit], on = unit.machine) => [
    [
      `${unit.machine ? '' : '  '}${name}*`,
      unit['workload-status'].status,
      unit['agent-status'].status,
      unit.machine,
      address(on),
      unit.machine && address(on) && '80,443/tcp',
      `${unit['agent-status'].status === 'executing' ? '(install) ' : ''}${unit['workload-status'].info}`,
    ],
    ...Object.entries(unit.subordinates ?? {}).flatMap((entry) => unitRows(entry, on)),
  ];
  const allUnits = Object.values(applications).flatMap(({ units }) =>
    Object.entries(units ?? {}).flatMap((entry) => unitRows(entry)),
  );
  const scaleOf = (name) => allUnits.filter(([unit]) => unit.includes(`${name}/`)).length;
  return [
    [
      ['Model', 'Controller', 'Cloud/Region', 'Version', 'SLA', 'Timestamp'],
      ['m', 'lab', 'metal/default', '3.6.8', 'unsupported', '09:00:30Z'],
    ],
    [
      ['App', 'Version', 'Status', 'Scale', 'Charm'],
      ...Object.keys(applications).map((name) => [name, '', 'active', `${scaleOf(name)}`, name]),
    ],
    [['Unit', 'Workload', 'Agent', 'Machine', 'Public address', 'Ports', 'Message'], ...allUnits],
    [
      ['Machine', 'State', 'Address', 'Inst id', 'Base', 'AZ', 'Message'],
      ...Object.entries(machines).map(([n, one]) => [
        n,
        one['agent-status'].status,
        address(n),
        hostOf(one['instance-id']),
        'ubuntu@22.04',
        address(n) && 'default',
        one['instance-status'].info,
      ]),
    ],
  ]
    .map(aligned)
    .join('\n\n');
}

test('a fleet printed as tables, however mangled, gives the verdicts of its JSON', async () => {
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(
      fleets,
      fc.constantFrom(...Object.keys(TABLE_MANGLINGS)),
      async (fleet, how) => {
        const [{ machines }, { servers }] = [fleet.maas.data(), fleet.openstack.data()];
        const expected = await verdicts(fleet.juju.model('m').fullStatus(), machines, { servers });
        const tables = [
          jujuTable(fleet),
          machines.length > 0 &&
            aligned([
              ['HOSTNAME', 'POWER', 'STATUS', 'OWNER'],
              ['--------', '-----', '------', '-----'],
              ...machines.map((one) => [
                one.hostname,
                one.power_state,
                one.status_name,
                one.owner ?? '-',
              ]),
            ]),
          boxed([
            ['ID', 'Name', 'Status', 'Networks'],
            ...servers.map(({ id, name, status }) => [id, name, status, 'private=192.0.2.9']),
          ]),
        ];
        expect(await verdicts(TABLE_MANGLINGS[how](tables.filter(Boolean).join('\n\n')))).toEqual(
          expected,
        );
        for (const one of expected) seen.add(one.split(' ')[0]);
      },
    ),
    SEEDED,
  );
  expect(seen.size).toBeGreaterThanOrEqual(7);
});

test('no damage to a paste crashes the readers', async () => {
  const texts = [
    ...Object.values(NOMAD),
    ...['openstack-list-long-narrow', 'openstack-show-narrow', 'nova-show'].map(sample),
    ...fc.sample(fleets, { ...SEEDED, numRuns: 10 }).map(jujuTable),
  ];
  const junk = fc.constantFrom(
    '',
    ' ',
    '\n',
    '|',
    '+--+\n',
    '{"',
    '[{',
    '__proto__',
    'constructor:\n',
    '\n...\n',
    '\u001B[',
    'ID = x\n',
    '\0',
    '0',
    'units:\n  a/0:\n    agent-state: [\n',
  );
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(40), junk), { maxLength: 12 });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...texts), edits, async (text, some) => {
      const damaged = some.reduce(
        (all, [at, length, put]) =>
          all.slice(0, at % all.length) + put + all.slice((at % all.length) + length),
        text,
      );
      const outcome = await check(damaged).catch((error) => error);
      expect(outcome.result ?? outcome).toSatisfy(
        (one) => typeof one === 'string' || one instanceof UserError,
      );
    }),
    { ...SEEDED, numRuns: 600 },
  );
});

// Each of these would take hours if a reader took time by the square of its input.
test.each([
  ' ',
  'a',
  '> ',
  '| ',
  '+-',
  '{"\n',
  'a: ',
  'a:\n ',
  '1.',
  'a/0 active idle ',
  'ID = x\n',
  'Task "a" is "b"\n',
  'hostname ',
  '. ',
  '$ juju status\n',
  '\u001B[',
])('a flood of %j after each heading ends', async (unit) => {
  const heading = [
    'Unit  Workload  Agent  Message\n',
    'App  Version  Status  Charm\nx ',
    'ID = a\nClient Status = running\n',
    '| fault | ',
  ].join(unit.repeat(50_000) + '\n');
  const outcome = await check(heading + unit.repeat(200_000)).catch((error) => error);
  expect(outcome.result ?? outcome).toSatisfy(
    (one) => typeof one === 'string' || one instanceof UserError,
  );
});
