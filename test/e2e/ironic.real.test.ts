import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { verdicts } from '../check/support.ts';
import { startIronic } from '../servers/ironic.ts';
import { freePort } from '../servers/process.ts';
import { commandsFor } from '../support/advice.ts';
import { during, Product } from '../support/product.ts';
import { watch } from '../support/watch.ts';

const RULES = ['provider-failed', 'operation-stalled', 'allocated-not-deployed', 'component-down'];

let ironic;
beforeAll(async () => void (ironic = await startIronic()));
afterAll(() => ironic?.stop());

const source = () => ({ name: 'metal', type: 'ironic', url: ironic.url, auth: ironic.auth });

async function managed(name, fields) {
  await ironic.add(name, fields);
  await ironic.move(name, 'manage', 'manageable');
}

test('the error that Ironic has cleared is read from the history, and a conductor on SQLite is well', async () => {
  const image = `http://127.0.0.1:${await freePort()}/image.raw`;
  await managed('fir', {
    deploy_interface: 'direct',
    automated_clean: false,
    instance_info: { image_source: image, image_checksum: '0'.repeat(64), root_gb: '10' },
  });
  await ironic.move('fir', 'provide', 'available');
  await ironic.move('fir', 'active', 'deploy failed');
  await expect.poll(async () => (await ironic.node('fir')).last_error).toBeNull();
  await expect
    .poll(() => ironic.call('GET', 'conductors/conductor-1'))
    .toMatchObject({ alive: false });

  const [poll] = await watch([{ name: 'metal', type: 'ironic' }], ironic.login);
  const { named } = await poll();
  expect(named('fir')).toMatchObject({ phase: 'failed', error: expect.stringContaining(image) });
  expect(named('conductor-1').phase).toBe('running');

  const [refused] = await watch([{ ...source(), auth: { username: 'admin', password: 'other' } }]);
  expect((await refused()).fault.error).toContain('Incorrect username or password');
});

test('each suggested command is accepted in the state that prompted it, and the alerts end', async () => {
  const bmc = { redfish_address: `http://127.0.0.1:${await freePort()}`, redfish_verify_ca: false };
  await ironic.add('ash', { power_interface: 'redfish', driver_info: bmc });
  await ironic.move('ash', 'manage', 'enroll');
  await managed('box', { inspect_interface: 'agent' });
  await ironic.move('box', 'inspect', 'inspect wait');
  await managed('elm', { deploy_interface: 'direct' });
  await ironic.insist('PUT', 'nodes/elm/maintenance', { reason: 'new disks' });
  await ironic.move('elm', 'provide', 'clean wait');
  await managed('oak', { automated_clean: false });
  await ironic.move('oak', 'provide', 'available');
  await ironic.set('oak', 'instance_uuid', randomUUID());

  const product = await during(new Product()).configure({
    sources: [{ ...source(), interval: '1s' }],
    rules: Object.fromEntries(RULES.map((rule) => [rule, { after: '2s' }])),
    resolveAfter: '1s',
  });
  await product.serve();
  const rules = async () =>
    Object.fromEntries((await product.alerts('open')).map((one) => [one.subject.name, one.rule]));
  const looks = new Set();
  /** Runs the changes that its alert suggests and that fit `pattern`, and each kind of look once. */
  async function follow(name, rule, pattern) {
    await expect.poll(rules).toMatchObject({ [name]: rule });
    const alerts = (await product.alerts('open')).filter(({ subject }) => subject.name === name);
    const commands = commandsFor('openstack', alerts);
    const changes = commands.filter((command) => pattern.test(command));
    expect(changes).not.toEqual([]);
    for (const command of commands.filter((one) => / (list|show) /.test(one))) {
      const kind = command.replace(/[\da-f-]{36}/, '');
      if (!looks.has(kind)) await ironic.shell(command);
      looks.add(kind);
    }
    for (const command of changes) await ironic.shell(command);
  }

  await expect.poll(rules).toEqual({
    ash: 'provider-failed',
    box: 'operation-stalled',
    elm: 'operation-stalled',
    fir: 'provider-failed',
    oak: 'allocated-not-deployed',
  });
  const printed = await ironic.shell('openstack baremetal node list --long');
  expect(await verdicts(printed)).toEqual(
    Object.entries(await rules())
      .map(([name, rule]) => `${rule} ${name}`)
      .sort(),
  );

  await ironic.set('ash', 'power_interface', 'fake');
  await follow('ash', 'provider-failed', / manage /);
  await follow('fir', 'provider-failed', / (un)?deploy /);
  await follow('oak', 'allocated-not-deployed', / unset /);
  await follow('box', 'operation-stalled', / abort /);
  await follow('elm', 'operation-stalled', / (maintenance|abort) /);
  // A failed node takes another interface only in maintenance.
  await ironic.insist('PUT', 'nodes/box/maintenance', {});
  await ironic.set('box', 'inspect_interface', 'fake');
  await ironic.insist('DELETE', 'nodes/box/maintenance');
  await follow('box', 'provider-failed', / inspect /);
  await ironic.set('elm', 'automated_clean', false);
  await follow('elm', 'provider-failed', / manage .* provide /);

  await expect.poll(rules).toEqual({});
  const { nodes } = await ironic.call('GET', 'nodes');
  expect(nodes.map(({ name, provision_state }) => `${name} ${provision_state}`).sort()).toEqual([
    'ash manageable',
    'box manageable',
    'elm available',
    'fir available',
    'oak available',
  ]);
});
