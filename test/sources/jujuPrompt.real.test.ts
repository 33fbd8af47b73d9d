import { expect, test } from 'vitest';
import { registered } from '../support/jujuClient.ts';

/** Python is the one program that the tests already need which can make a terminal. */
const IN_A_TERMINAL = [
  'python3',
  '-c',
  'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))',
];

async function atTerminal(args, env) {
  const { juju, product } = await registered(() => []);
  product.wrapper = IN_A_TERMINAL;
  const command = product.spawn(args, env);
  const type = async (text) => {
    await command.until(() => command.stdout.includes('Type the password'));
    command.child.stdin.write(text);
  };
  return { juju, command, type };
}

test('with no cookie, wait asks once for the password, and does not show it', async () => {
  const { juju, command, type } = await atTerminal(['wait', 'model=prod']);
  await type(`${juju.password}\r`);
  await command.until(() => juju.calls.filter((one) => /FullStatus/.test(one.method)).length > 2);
  command.child.stdin.write('\u0003');
  await command.exited;
  expect(command.stdout.match(/Type the password/g)).toHaveLength(1);
  expect(command.output).not.toContain(juju.password);
});

test('Ctrl-C at the question ends the command', async () => {
  const { command, type } = await atTerminal(['run', '--dry-run']);
  await type('half\u0003');
  expect(await command.exited).toBe(2);
});

test('a CI job that has a terminal is not asked', async () => {
  const { command } = await atTerminal(['run', '--dry-run'], { CI: 'true' });
  expect(await command.exited).toBe(2);
  expect(command.stdout).not.toContain('Type the password');
});
