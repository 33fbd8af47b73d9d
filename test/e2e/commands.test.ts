import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Fleet } from '@stallwatch/simulator';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { Inbox } from '../support/inbox.ts';
import { during, Product, quickly } from '../support/product.ts';
import { Scenario } from '../support/scenario.ts';

function failure() {
  const s = new Scenario().deploying('prod/1', 'cedar').poll();
  s.maas.set('cedar', 'Failed deployment', '=HYPERLINK("x") \u001B[2J');
  return s.run('3m');
}

describe('check', () => {
  const s = failure();
  const machines = JSON.stringify(s.maas.data().machines, null, 2);
  const cliStatus = {
    model: { name: 'prod', controller: 'lab' },
    machines: {
      1: {
        'juju-status': { current: 'pending', since: '01 Dec 2026 10:01:00+01:00' },
        'instance-id': s.maas.machine('cedar').system_id,
      },
    },
    applications: {},
  };
  const findings = async (product, ...files) =>
    (await product.json('check', ...files)).map(({ summary, evidence }) => [
      summary,
      evidence.map(({ since }) => since),
    ]);
  const expected = [
    [
      'prod/1 (cedar) has failed: MAAS says Failed deployment, while Juju says pending.',
      ['2026-12-01T09:01:00.000Z', null],
    ],
  ];
  const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');

  test.each([
    ['as they are', (text) => text],
    ['with a BOM and CRLF', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
    ['from PowerShell', utf16],
    ['in big-endian UTF-16', (text) => utf16(text).swap16()],
    [
      'between prompts',
      (text) => `[ops@bastion ~]$ get it\nWARNING: {old} client\n${text}\nops@bastion:~$ `,
    ],
    ["under MAAS's banner", (text) => `Success.\nMachine-readable output follows:\n${text}`],
  ])('joins a Juju status and a MAAS list, saved %s', async (_, save) => {
    const product = during(new Product());
    expect(
      await findings(
        product,
        product.write('a', save(stringify(cliStatus))),
        product.write('b', save(machines)),
      ),
    ).toEqual(expected);
  });

  test('reads a FullStatus reply, and standard input', async () => {
    const product = during(new Product());
    const input = JSON.stringify({ 'request-id': 2, response: s.juju.model('prod').fullStatus() });
    const { code, stdout } = await product.command(['check', '-', product.write('b', machines)], {
      input,
    });
    expect([code, stdout]).toEqual([1, expect.stringContaining(expected[0][0])]);
    expect(stdout).not.toContain('\u001B');
    expect(readdirSync(product.path)).toEqual(['b']);
  });

  test("reads Juju 1 with API 1.0's nodes, Nova's two listings, and Nomad's lists", async () => {
    const product = during(new Product());
    const job = s.nomad.addJob('web');
    s.nomad.block(job, { DimensionExhausted: { cpu: 2 } });
    const files = [
      stringify({
        environment: 'lab',
        machines: { 0: { 'agent-state': 'pending', 'instance-id': '/MAAS/api/1.0/nodes/node-1/' } },
        services: {},
      }),
      [{ system_id: 'node-1', hostname: 'fir.lab', status: 6, substatus: 11 }],
      { servers: [{ id: '1', name: 'built', status: 'BUILD' }] },
      [
        {
          ID: '2',
          Name: 'doomed',
          Status: 'ACTIVE',
          'Task State': 'deleting',
          Networks: '',
          Properties: "a='b'",
        },
      ],
      s.nomad.lists.evaluations,
    ].map((content, n) => product.write(`file-${n}`, content));
    const found = (await product.json('check', ...files)).map(
      ({ rule, subject }) => `${rule} ${subject.name}`,
    );
    expect(found).toEqual([
      'provider-failed lab/0',
      'provisioning-stalled built',
      'removal-stalled doomed',
      'placement-blocked web',
    ]);
  });

  test('gives no all-clear for a table whose row it cannot read', async () => {
    const product = during(new Product());
    const table = 'Model  Controller  Cloud/Region\nprod   lab         maas';
    expect(await product.command(['check', product.write('saved', table)])).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('this is no all-clear'),
      stderr: expect.stringMatching(/not be read: prod lab maas[^]*juju status --format json/),
    });
  });

  test.each([
    ['+----+\n| ID | Name | Status |', 'openstack server list --long -f json'],
    [machines.slice(0, -40), 'cut short'],
    ['{"some": "thing"}', 'maas PROFILE machines read'],
    ['', 'is empty'],
    [s.lines.join('\n'), 'stallwatch replay'],
  ])('says what to do about a file that it cannot use (%#)', async (content, advice) => {
    const product = during(new Product());
    expect(await product.command(['check', product.write('saved', content)])).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(advice),
    });
  });
});

describe('replay', () => {
  const s = failure();
  const recording = s.lines.join('\n');

  test('prints the alerts, tells nobody, and touches no disk and no database', async () => {
    const inbox = during(await new Inbox().listen());
    const product = await during(new Product()).configure({ receivers: [inbox.receiver()] });
    product.write(
      'spy.cjs',
      "process.dlopen = () => { throw new Error('native code was loaded'); };",
    );
    const { stdout } = await product.command(
      ['replay', product.write('r.gz', gzipSync(recording)), '--json'],
      { env: { NODE_OPTIONS: '--require ./spy.cjs' } },
    );
    expect(JSON.parse(stdout)).toEqual(s.alerts);
    expect(readdirSync(product.path)).toEqual(['r.gz', 'spy.cjs', 'stallwatch.yaml']);

    await product.command(['replay', 'r.gz', '--data-dir', 'kept']);
    await product.command(['backtest', '--data-dir', 'kept', '--config', 'stallwatch.yaml']);
    expect(await product.json('alerts', '--data-dir', 'kept')).toEqual(s.alerts);
    expect(inbox.calls).toEqual([]);
    expect(await product.command(['replay', 'r.gz', '--data-dir', 'kept'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('already holds history'),
    });
  });

  test('counts and reports malformed lines and records, and uses the rest', async () => {
    const product = during(new Product());
    const damaged = [
      '{"cut',
      ...s.lines.map((line) => line.replace('"machines":[{', '"machines":[7,{')),
      '{"at":"yesterday"}',
    ];
    const { code, stdout, stderr } = await product.command([
      'replay',
      product.write('r', damaged.join('\r\n')),
      '--json',
    ]);
    expect([code, JSON.parse(stdout)]).toEqual([0, s.alerts]);
    expect(stderr).toMatch(
      /Skipped 2 malformed lines[^]*line 1: it is not JSON[^]*1 malformed record in a poll of maas/,
    );
  });

  test('its history keeps vendor text as text in tables, CSV and Markdown', async () => {
    const product = during(new Product());
    await product.command([
      'replay',
      product.write('r', recording),
      '--data-dir',
      'stallwatch-data',
    ]);
    expect((await product.command(['status', '--search', 'cedar', '--csv'])).stdout).toContain(
      `,"'=HYPERLINK(""x"") \uFFFD[2J",unwell\n`,
    );
    for (const command of [['status'], ['timeline', 'cedar'], ['report', s.alert.id]]) {
      const { code, stdout } = await product.command(command);
      expect([code, stdout]).toEqual([0, expect.stringContaining('HYPERLINK')]);
      expect(stdout).not.toContain('\u001B');
    }
  });
});

describe('with live sources', () => {
  async function live() {
    const fleet = during(await new Fleet().listen()).deploying('prod/1', 'cedar');
    fleet.maas.set('cedar', 'Failed deployment');
    fleet.maas.machine('cedar').power_parameters = { power_pass: 'bmc-password' };
    fleet.openstack.set(
      fleet.openstack.create('vm', { db_password: 'metadata-password' }),
      'ACTIVE',
    );
    const product = await during(new Product()).configure({
      sources: fleet.all.map((one) => quickly(one)),
      rules: { 'provider-failed': { after: '0s' } },
    });
    return { fleet, product };
  }

  test('record writes a recording that holds no secrets, and that replays', async () => {
    const { fleet, product } = await live();
    const recorder = product.spawn(['record', 'out.ndjson.gz']);
    const text = () => gunzipSync(readFileSync(join(product.path, 'out.ndjson.gz'))).toString();
    await recorder.until(() =>
      ['juju', 'maas', 'openstack', 'nomad'].every(
        (type) => text().split(`"type":"${type}"`).length > 2,
      ),
    );
    expect(await recorder.stop('SIGINT')).toBe(0);
    for (const secret of ['password', fleet.nomad.token, fleet.openstack.secret, 'simulated-token'])
      expect(text()).not.toContain(secret);
    expect((await product.json('replay', 'out.ndjson.gz')).at(-1)).toMatchObject({
      rule: 'provider-failed',
      preexisting: true,
      evidence: [{}, {}],
    });
  });

  test('a dry run prints what would fire and keeps nothing', async () => {
    const { product } = await live();
    expect(await product.json('run', '--dry-run')).toMatchObject([
      { rule: 'provider-failed', subject: { name: 'prod/1' } },
    ]);
    expect(readdirSync(product.path)).toEqual(['stallwatch.yaml']);
  });

  test('doctor names credentials that hide things, and sources that fail', async () => {
    const { fleet, product } = await live();
    fleet.maas.admin = fleet.juju.superuser = false;
    await fleet.nomad.close();
    const { code, stdout } = await product.command(['doctor']);
    expect(stdout).toMatch(
      /note +juju: The user is not a superuser[^]*note +maas: The key is not an admin[^]*problem +nomad: .*ECONNREFUSED.*Nothing listens there/,
    );
    expect(code).toBe(1);
  });

  test("with no file, sources come from the vendors' variables, and with none `run` points to the demo", async () => {
    const { maas } = (await live()).fleet;
    const product = during(new Product());
    const env = { MAAS_API_URL: `${maas.origin}/MAAS/api/2.0/`, MAAS_API_KEY: maas.apiKey };
    expect((await product.command(['run', '--dry-run'], { env })).stdout).toContain(
      'cedar has failed',
    );
    expect(await product.command(['run'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('stallwatch demo'),
    });
  });
});

test.each([
  [
    'resolveAfter: 1m\nresolveAftr: 2m',
    'line 2: resolveAftr: unknown key. Did you mean "resolveAfter"?',
  ],
  [
    'rules:\n  agent-lost: {}\n  provider-fail: { after: 1m }',
    'line 3: rules.provider-fail: unknown key. Did you mean "provider-failed"?',
  ],
  [
    'rules:\n  agent-lost:\n    after: 5',
    'line 3: rules.agent-lost.after: write a duration with its unit',
  ],
  [
    'sources:\n  - name: m\n    type: maas\n    url: http://m\n    apikey: top:secret:key',
    'line 5: sources[0].apikey: unknown key. Did you mean "apiKey"?',
  ],
  [
    'sources:\n  - { name: m, type: maas, url: "http://m", apiKey: top-secret }',
    'line 2: sources[0].apiKey: a MAAS key has three parts',
  ],
  ['sources:\n  - { name: m, type: mass }', "line 2: sources[0].type: Expected 'juju' | 'maas'"],
  [
    'sources:\n  - { name: a, type: nomad }\n  - { name: a, type: nomad }',
    'line 3: sources[1].name: this name is already taken',
  ],
  [
    'receivers:\n  - { name: ops, type: slack, url: "${NO_SUCH}" }',
    'line 2: the environment variable NO_SUCH is not set',
  ],
  ['receivers:\n  - name: ops\n    type: teams', 'line 2: receivers[0].url: this key is missing'],
  ['receivers:\n  - { name: a, type: webhook, ulr: x }', 'unknown key. Did you mean "url"?'],
  [
    'rules:\n  agent-lost: { deadline: 1m }',
    'The keys here are after, severity, enabled, runbook and overrides.',
  ],
  ['tokens:\n  admin: "top-secret\n read: x', 'not valid YAML'],
])(
  'a wrong configuration exits 2, naming the key and the line and no secret (%#)',
  async (text, complaint) => {
    const product = during(new Product());
    const { code, stderr } = await product.command([
      'run',
      '--config',
      product.write('my.yaml', text),
    ]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(complaint)]);
    expect(stderr).not.toMatch(/top.secret/);
  },
);

test('the demo says that it is simulated, raises an alert, and stops cleanly on Ctrl-C', async () => {
  const product = during(new Product());
  const demo = product.spawn(['demo', '--listen', '127.0.0.1:0'], { TMPDIR: product.path });
  await demo.until(() => demo.stdout.includes('CRITICAL provider-failed prod/3'));
  expect(await demo.stop('SIGINT')).toBe(0);
  expect(demo.stdout).toContain('this fleet is simulated');
  expect([demo.stderr, readdirSync(product.path)]).toEqual(['', []]);
});

test('a mistake in a discovered source names its variable, and a missing token is called missing', async () => {
  const product = during(new Product());
  const { nomad } = during(await new Fleet().listen());
  const doctor = (address) => product.command(['doctor'], { env: { NOMAD_ADDR: address } });
  expect((await doctor('127.0.0.1:1')).stderr).toMatch(
    /start it with http:.* Mend or unset NOMAD_ADDR\./,
  );
  expect((await doctor(nomad.origin)).stdout).toContain('No token was sent');
});
